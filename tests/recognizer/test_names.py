"""The names that a channel remembers."""

import random

import shengci
from shengci.lexicon import names
from shengci.lexicon.folding import Batch
from shengci.lexicon.names import Names, Reading


def test_a_name_is_no_term():
    lexicon = shengci.Snapshot()
    lexicon.names = Names({"不错": Reading("brand", 3)})
    assert "不错" not in lexicon
    assert shengci.Recognizer.load("general", lexicon=lexicon).tag("今天天气不错") == []


def test_the_latest_verdict_stands_and_the_oldest_names_go(monkeypatch):
    monkeypatch.setattr(names, "MAX_NAMES", 5)
    rng, held, order = random.Random(0), Names({}), {}
    for revision in range(1, 60):
        latest = {f"名{n}": rng.choice([None, Reading("work", 1), Reading("org", 2)]) for n in rng.sample(range(9), 3)}
        held = held.after(latest, revision)
        order = dict([*(pair for pair in order.items() if pair[0] not in latest), *latest.items()][-5:])
        keys = [f"名{n}" for n in range(9)]
        numbers = held.table.get(Batch.of(keys))
        assert [[None, *held.readings][number] for number in numbers] == list(map(order.get, keys))
