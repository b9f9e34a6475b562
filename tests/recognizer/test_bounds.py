"""One long or repetitive text costs no more than its length."""

import tracemalloc

import pytest

from shengci import Entry, Recognizer, Snapshot
from shengci.lexicon.folding import Batch
from shengci.lexicon.names import Names, Reading
from shengci.recognizer.model import load_model
from shengci.recognizer.usage.judging import judge_usage
from shengci.recognizer.usage.measuring import measure_usage
from tests.caps import cpu_cap

MODELS = ("general", "commerce", "org", "music")
RUNS = ["a.", "x7-", "b ", "龘", "(", "&a", "南京大学", "有限公司", "阿·"]
SENTENCE = "记者从清华大学获悉，该项目由国家电网公司资助。"


def names_in(texts):
    general = load_model("general")
    return judge_usage(measure_usage(texts, (), (), general), {}, general).readings()


@pytest.fixture(scope="module")
def models():
    """With their kernels compiled."""
    loaded = list(map(load_model, MODELS))
    Recognizer(loaded).tag(SENTENCE)
    names_in([SENTENCE])
    return loaded


@pytest.mark.parametrize("unit", RUNS)
def test_a_run_gives_no_long_entity_or_name(models, unit):
    text = unit * (3000 // len(unit))
    assert [entity for entity in Recognizer(models).tag(text) if len(entity.text) > 64] == []
    assert [name for name in names_in([text, text + "。"]) if len(name) > 64] == []


def test_names_are_found_beside_a_very_long_run(models):
    with cpu_cap(20):
        found = names_in([SENTENCE, SENTENCE[2:], "a." * 60_000])
    assert found["清华大学"].type == "org"


def test_a_long_name_that_was_stored_earlier_is_not_searched_for():
    names = ["a." * 5000, "成都"]
    table = Names(dict.fromkeys(names, Reading("place", 3))).table
    assert table.get(Batch.of(names)).tolist() == [0, 1]


@pytest.mark.parametrize("ending", ["\n", "。"])
def test_a_long_text_is_tagged_in_little_memory(ending):
    recognizer = Recognizer.load("org", lexicon=["哈" * size for size in range(2, 65)])
    unit = SENTENCE.replace("。", ending) + "哈" * 400
    recognizer.tag(unit)
    tracemalloc.start()
    try:
        short, long = recognizer.tag_many([SENTENCE, unit * 500])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert short == recognizer.tag(SENTENCE)
    assert [each.start for each in long if each.text == "清华大学"] == list(range(3, len(unit) * 500, len(unit)))
    assert peak < 300 * 10**6


def test_a_lexicon_may_have_as_many_types_as_terms():
    Snapshot(["岚"])
    entries = [Entry(f"岚{number}", "active", f"kind{number}", True) for number in range(60_000)]
    with cpu_cap(10):
        snapshot = Snapshot([*entries, Entry("岚7", "active", "kind8", True)])
    assert (snapshot.typed_by_people["kind7"], snapshot.typed_by_people["kind8"]) == (set(), {"岚7", "岚8"})
