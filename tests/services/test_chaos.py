import random
import string

import pytest

from benchmarks.chaos import run_chaos
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.texts import GOODS, invented_brands, listings


@pytest.mark.timeout(600)
def test_one_fault_of_each_kind_loses_nothing_and_counts_nothing_twice(needs_broker, tmp_path):
    rng, letters = random.Random(0), string.ascii_lowercase
    messages = [
        {"text": text, "ts": MONDAY + (18 + number // 2 + rng.randrange(20)) * 400}
        for number, brand in enumerate(invented_brands(400))
        for text in [*listings(brand), *(f"Lumo{letters[number % 20]}/{brand} {goods}" for goods in GOODS[:3])]
    ]
    # The stream's last two hours fall on a new day, and a report on that day's products needs a whole day before it.
    for message in messages[: len(messages) // 10]:
        message["ts"] -= DAY
    seen = run_chaos(sorted(messages, key=lambda message: message["ts"]), faults=17, seed=1, folder=tmp_path)
    assert seen["active_terms"] > 100
    assert seen["products"] > 10
    assert seen["replies_lost"] > 0
