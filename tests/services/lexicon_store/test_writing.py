"""Writers' turns, the change log, and going back to a release."""

import random

import pytest

from shengci.lexicon.terms import Term
from shengci.services.lexicon_store import writing
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.follower import ActiveEntries, Follower
from shengci.services.lexicon_store.lexicon import VersionGoneError
from shengci.services.lexicon_store.releases import Releases
from tests.services.windows.test_applying import apply_window


def test_a_writer_that_outlasts_its_lease_is_taken_over_and_starts_again(stream, monkeypatch):
    monkeypatch.setattr(writing, "_LEASE_MS", 50)
    lexicon, seen = stream().miner.lexicon, []

    def fill(turn):
        seen.append(len(dict(lexicon.terms())))
        turn.commands["RPUSH", "seen"] = [seen[-1]]
        if len(seen) == 1:
            Curator(stream().miner.lexicon, by="乙").add(["岚朵薇"])

    lexicon.write(fill)
    assert (seen, lexicon.redis.lrange(lexicon.key("seen"), 0, -1)) == ([0, 1], [b"1"])


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_reader_that_falls_off_the_trimmed_log_loads_again(stream, from_the_start):
    lexicon = stream(max_changes=5).miner.lexicon
    curator, reader = Curator(lexicon, by="甲"), Follower(lexicon, ActiveEntries)
    curator.add([] if from_the_start else ["旧词"])
    reader.step(wait=0)
    held = reader.copy.version
    curator.reject(["旧词"])
    curator.add(terms := [f"新{number}" for number in range(20)])
    assert [change.entry.text for change in lexicon.changes()] == terms[-5:]
    with pytest.raises(VersionGoneError):
        lexicon.changes_after(held)
    reader.step(wait=0)
    assert (sorted(reader.copy.by_key), reader.copy.version) == (sorted(terms), lexicon.version())


@pytest.mark.parametrize("seed", range(6))
def test_a_rollback_is_exact_whatever_came_between_and_can_be_undone(stream, seed):
    rng, ours = random.Random(seed), stream()
    lexicon, days = ours.miner.lexicon, iter(range(1000))
    curator, releases = Curator(lexicon, by="甲"), Releases(lexicon)

    def spelling():
        return f"{rng.choice('Aa')}{rng.choice('Ｂb')}{rng.choice('显顯')}{rng.choice('甲乙丙丁戊己')}"

    def mine():
        text, support = spelling(), rng.choice([3, 300])
        found = Term(text=text, spellings=(text,), score=0.9, support=support, fresh_support=support, promoted=True)
        found.type = rng.choice([None, "brand", "product"])
        apply_window(ours, next(days), [found])

    def change(times):
        for _ in range(times):
            kind = rng.choice([None, "brand", "slang"])
            rng.choice(
                [
                    *[mine] * 3,
                    lambda kind=kind: curator.add([spelling()], kind=kind),
                    lambda kind=kind: curator.retype([spelling()], kind=kind),
                    lambda: curator.reject([spelling()]),
                ]
            )()

    for name in ("spring", "summer"):
        change(20)
        releases.cut(name, by="甲")
    for name in ("spring", "summer", "spring"):
        change(20)
        before = list(releases.entries(None))
        outcome = releases.roll_back(name, by="甲")
        assert (releases.difference(name), list(releases.entries(None))) == ([], list(releases.entries(name)))
        assert releases.roll_back(name, by="甲").changed == []
        assert sum(lexicon.types().values()) == sum(bool(stored.type) for _, stored in lexicon.terms())
    curator.undo_action(outcome.at)
    assert list(releases.entries(None)) == before
