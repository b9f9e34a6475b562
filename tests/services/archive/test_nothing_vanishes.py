"""Random input, restarts and restores: what was stored is in the archive, or was dropped by a limit that says so."""

import random
import time
import uuid
from collections import Counter

import pytest

from shengci.services.archive import loading
from shengci.services.backup.restoring import restore_backup
from shengci.services.backup.saving import write_backup
from shengci.services.records.decoder import Record
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.texts import invented_brands, listings

LIMITS = [{}, {"history": "6d"}, {"history_cap": "12KB"}]


class Model:
    """Drives a channel, and notes what it should hold."""

    def __init__(self, stream, jsonl, backup, rng, limits):
        self.start = lambda: stream(max_message="2KB", **limits)
        self.ours, self.jsonl, self.backup, self.rng = self.start(), jsonl, backup, rng
        self.day, self.files, self.saved = 0, [], None
        self.stored, self.oversized, self.past_ten_years = set(), set(), set()

    def rows(self, ts, count):
        """Every text is new, so each is one line of the archive."""
        brand = self.rng.choice(invented_brands(5))
        return [(f"{text} {self.rng.getrandbits(20):05x}", ts) for text in listings(brand, count, self.rng.random())]

    def read(self, rows):
        self.files.append((self.jsonl(rows), [text for text, _ in rows]))
        self.read_again(self.files[-1])

    def read_again(self, file=None):
        if file := file or (self.files and self.rng.choice(self.files)):
            self.ours.read(file[0])
            for text in file[1]:
                (self.oversized if len(text) > 2000 else self.stored).add(text)

    def post(self, rows):
        self.ours.inbox.post([Record(*row) for row in rows], uuid.uuid4().hex)
        self.stored.update(text for text, _ in rows)

    def send(self, ts, count):
        self.rng.choice([self.read, self.post])(self.rows(ts, count))

    def next_day(self):
        self.day += 1
        self.send(MONDAY + self.day * DAY, 20)

    def undated(self):
        self.send(None, self.rng.choice([1, 150]))

    def stray(self):
        [(text, ts)] = rows = self.rows(self.rng.choice([0, 10**9, time.time() - 60, time.time() + 99 * DAY]), 1)
        self.past_ten_years.update([text] if ts == 10**9 else [])
        self.read(rows)

    def too_long(self):
        self.read([(uuid.uuid4().hex * 99, None), *self.rows(MONDAY + self.day * DAY, 1)])

    def work_a_little(self):
        self.ours.sealer.seal_live()
        self.ours.work()

    def restart(self):
        loading._copies.clear()
        self.ours = self.start()

    def back_up(self):
        self.ours.runtime.store.register("product")
        write_backup([self.ours.miner.lexicon], self.backup)
        self.saved = set(self.stored), set(self.oversized)

    def restore(self):
        if self.saved:
            if self.rng.random() < 0.5:
                self.ours.keys.redis.flushall()
            restore_backup(self.backup, self.ours.runtime.store, self.ours.runtime.settings, replace=True, by="甲")
            self.stored, self.oversized = map(set, self.saved)

    def settled(self):
        self.ours.post_and_mine([], None)
        return Counter(text for text, _ in self.ours.archived().elements()), self.ours.status()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limits", LIMITS, ids=["defaults", "history", "history_cap"])
def test_nothing_stored_vanishes_except_by_a_limit_that_reports_it(stream, jsonl, tmp_path, limits, seed):
    model = Model(stream, jsonl, tmp_path / "backup.gz", rng := random.Random(seed), limits)
    steps = [model.next_day] * 4 + [model.undated, model.stray, model.too_long, model.read_again] + [model.restart]
    steps += [model.work_a_little] * 2 + [model.back_up, model.restore]
    for _ in range(4):
        for step in rng.choices(steps, k=12):
            step()
        archived, status = model.settled()
        assert set(archived.values()) <= {1}
        assert archived.keys() <= model.stored
        assert (status["stored"] + status["late"], status["dead_letters"]) == (len(model.stored), len(model.oversized))
        # A text that is read again after it was dropped may be dropped, and counted, again.
        assert len(model.stored - archived.keys()) <= status["dropped_texts"]
        assert status["dropped_candidates"] == 0
        if not limits:
            assert model.stored - archived.keys() <= model.past_ten_years
        for key, term in model.ours.terms().items():
            held = sum(key in text for text in archived)
            assert term.state != "active" or key not in invented_brands(5) or term.counts.support >= held
