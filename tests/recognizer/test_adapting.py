import random
from collections import Counter
from pathlib import Path

import pytest

from shengci import Entry, Recognizer, Snapshot
from shengci.core.corpora import Label
from shengci.core.trials import fold_of
from shengci.lexicon.corrections import CorrectedText, Corrections
from shengci.lexicon.personal import masked
from shengci.recognizer.doubt import most_doubtful
from tests.texts import courier_texts

SOCIAL = ("general", "org", "music", "commerce")


def taught(texts, *models, lexicon=()):
    recognizer = Recognizer.load(*models, lexicon=lexicon)
    recognizer.lexicon.corrections = Corrections(texts)
    return recognizer, recognizer.trial(wait=True)


def pairs(entities):
    return [(each.text, each.type) for each in entities]


def correction(text, types=None, **names):
    labels = sorted(Label(text.index(name), text.index(name) + len(name), kind) for kind, name in names.items())
    return CorrectedText(text, tuple(labels), types)


def couriers(count, seed=0, types=("courier",)):
    return [correction(text, types, courier=name) for text, name in courier_texts(count, seed)]


@pytest.mark.parametrize("models", [("commerce",), SOCIAL])
def test_a_new_type_is_learned_and_the_types_left_out_stay(models):
    recognizer, trial = taught(couriers(40), *models)
    assert trial.passed
    assert (trial.examples, trial.held_out, trial.before) == (40, 40, 0)
    unseen = courier_texts(20, seed=1)
    found = recognizer.tag_many(text for text, _ in unseen)
    assert sum((name, "courier") in pairs(each) for (_, name), each in zip(unseen, found, strict=True)) >= 17
    others = ["美的电饭煲4升家用不锈钢内胆", "华为Mate60手机壳透明防摔"]
    assert recognizer.tag_many(others) == Recognizer.load(*models).tag_many(others)


def test_the_order_of_the_corrections_changes_nothing():
    texts, unseen = couriers(30), [text for text, _ in courier_texts(30, seed=2)]
    (first, first_trial), (second, second_trial) = (taught(each, "commerce") for each in (texts, texts[::-1]))
    assert (first.tag_many(unseen), first_trial) == (second.tag_many(unseen), second_trial)


def test_one_correction_reaches_the_same_name_in_another_text():
    other = "周末加班好看吗"
    assert ("周末加班", "work") not in pairs(Recognizer.load(*SOCIAL).tag(other))
    recognizer, _ = taught([correction("我被周末加班感动哭了", work="周末加班")], *SOCIAL)
    assert pairs(recognizer.tag(other)) == [("周末加班", "work")]


def test_what_does_worse_when_held_out_is_not_used_but_its_texts_are_tagged_as_corrected():
    # Each text is right as the model has it, but those of one fold call every kind of goods a colour.
    plain, rng, texts = Recognizer.load("commerce"), random.Random(0), []
    while len(texts) < 30:
        text = (
            f"{rng.choice(['美的', '苏泊尔', '九阳'])}{rng.choice(['电饭煲', '炒锅', '豆浆机'])} {rng.randrange(999)}元"
        )
        if (fold := fold_of(text)) < 2:
            renamed = {"product": "colour"} if fold else {}
            labels = (Label(each.start, each.end, renamed.get(each.type, each.type)) for each in plain.tag(text))
            texts.append(CorrectedText(text, tuple(labels)))
    recognizer, trial = taught(texts, "commerce")
    assert trial.after < trial.before
    assert recognizer.tag("美的电饭煲4升") == plain.tag("美的电饭煲4升")
    for each in texts:
        assert tuple(Label(e.start, e.end, e.type) for e in recognizer.tag(each.text)) == each.entities


def test_a_text_is_known_again_before_it_is_masked_and_with_invisible_characters():
    text = "电话13812345678找\u200b🙂阿岚买电饭煲"
    [stored] = masked([text])
    recognizer, _ = taught([correction(stored, ("person",), person="阿岚")], "commerce")
    assert stored != text
    assert pairs(recognizer.tag(text))[-2:] == [("阿岚", "person"), ("电饭煲", "product")]


def test_a_persons_terms_outrank_what_was_learned():
    (first, name), (second, rejected) = courier_texts(2, seed=1)
    lexicon = Snapshot([Entry(name, type="shop", typed_by_person=True), Entry(rejected, "rejected")])
    plain, recognizer = (taught(couriers(40), "commerce", lexicon=each)[0] for each in ((), lexicon))
    assert {(name, "courier"), (rejected, "courier")} <= {*pairs(plain.tag(first)), *pairs(plain.tag(second))}
    assert (name, "shop") in pairs(recognizer.tag(first))
    assert rejected not in dict(pairs(recognizer.tag(second)))


def test_taking_the_corrections_back_gives_the_models_tags_again():
    recognizer, _ = taught(couriers(20), "commerce")
    texts = [text for text, _ in courier_texts(5)]
    recognizer.lexicon.corrections = Corrections()
    assert recognizer.tag_many(texts) == Recognizer.load("commerce").tag_many(texts)


def test_without_a_model_or_a_label_only_the_text_itself_changes():
    recognizer, trial = taught([correction("岚朵薇面膜", brand="岚朵薇")])
    assert (pairs(recognizer.tag("岚朵薇面膜")), recognizer.tag("岚朵薇口红"), trial.passed) == (
        [("岚朵薇", "brand")],
        [],
        False,
    )
    recognizer, _ = taught([CorrectedText("美的电饭煲"), CorrectedText("🙂")], "commerce")
    assert recognizer.tag("美的电饭煲") == []


def test_doubtful_texts_come_first_and_near_copies_are_passed_over():
    doubtful = ["岚朵薇缎光雾屿礼遇套组", "岚朵薇缎光雾屿礼遇套组2"]
    chosen = most_doubtful(Recognizer.load("commerce"), ["苏泊尔电饭煲", *doubtful, ""], 5)
    assert (chosen[0] in doubtful, chosen[1:]) == (True, ["苏泊尔电饭煲"])


def test_the_types_that_people_mostly_left_alone_do_not_block_the_one_that_they_changed():
    plain, rng = Recognizer.load("commerce"), random.Random(0)
    titles = (Path(__file__).parents[2] / "samples/product.txt").read_text("utf-8").splitlines()
    rng.shuffle(titles)
    # They remove every audience, and one other tag in twenty for no reason.
    texts = [
        CorrectedText(
            text, tuple(Label(e.start, e.end, e.type) for e in found if e.type != "audience" and rng.random() > 0.05)
        )
        for text, found in zip(titles[:100], plain.tag_many(titles), strict=False)
    ]
    before, after = (
        Counter(entity.type for found in each.tag_many(titles[100:]) for entity in found)
        for each in (plain, taught(texts, "commerce")[0])
    )
    assert after["audience"] < before["audience"] / 2
    assert after["product"] > 0.9 * before["product"]


def test_a_later_correction_reaches_its_name_beside_many_that_changed_nothing():
    plain, other = Recognizer.load(*SOCIAL), "周末加班好看吗"
    posts = (Path(__file__).parents[2] / "samples/social.txt").read_text("utf-8").splitlines()[:40]
    confirmed = [CorrectedText(text, tuple(Label(e.start, e.end, e.type) for e in plain.tag(text))) for text in posts]
    recognizer, _ = taught([*confirmed, correction("我被周末加班感动哭了", work="周末加班")], *SOCIAL)
    assert pairs(recognizer.tag(other)) == [("周末加班", "work")]
