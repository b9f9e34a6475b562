import random
from datetime import date, timedelta

import pytest

from tests.texts import QUALITIES, listings, posts

FIRST_DAY = date(2026, 1, 5)
STEADY = ["珂缇娅", "沐莱茜", "雅璐蒂", "瑟菲妮", "翎萱诺", "黛蔻漾"]


def dated(texts, week):
    """Spread over the week's days."""
    return [(text, str(FIRST_DAY + timedelta(7 * week + number % 7))) for number, text in enumerate(texts)]


def usual_week(week, copies=1):
    """The same goods every week, in other words."""
    goods = [text.split()[0] for brand in STEADY for text in listings(brand, 20)]
    return dated(
        [f"{text} {QUALITIES[(at + 3 * week + copy) % 20]}" for copy in range(copies) for at, text in enumerate(goods)],
        week,
    )


def weeks_of_listings():
    """In the last, one brand is new, one rises and one falls, and a dictionary's word rises."""
    rows = [row for week in range(3) for row in usual_week(week)]
    for week, (rising, falling, known) in enumerate([(4, 30, 2), (5, 40, 3), (40, 6, 28)]):
        rows += dated(listings("琦芙栖", rising, week) + listings("蔻澜娅", falling, week), week)
        rows += dated(posts("月饼", known, week), week)
    rows += dated(listings("岚朵薇", 1, seed=9), 0) + dated(listings("岚朵薇", 14), 2)
    return random.Random(0).sample(rows, len(rows))


def appliances(new_models=3):
    """Three weeks of a catalogue. In the last, 美的 has new models, and the brand 岚朵薇 is new."""
    kinds = ["电饭煲", "电风扇", "吸尘器", "洗衣机", "热水器"]
    goods = [(brand, f"KD-{100 + at}", kind) for brand in ("美的", "海尔", "格力") for at, kind in enumerate(kinds)]
    listed = [(*each, week) for week in range(3) for each in goods * 3]
    listed += [("美的", f"MB-{700 + at}", "电饭煲", 2) for at in range(new_models)] + [
        ("岚朵薇", "LD-900", "吸尘器", 2)
    ]
    return [
        {
            "title": f"{brand} {model} {kind} {QUALITIES[at % 20]}",
            "brand": brand,
            "category": "厨房" if kind == "电饭煲" else "生活",
            "ts": str(FIRST_DAY + timedelta(7 * week + at % 7)),
        }
        for at, (brand, model, kind, week) in enumerate(listed)
    ]


@pytest.fixture(scope="session")
def three_weeks():
    return weeks_of_listings()
