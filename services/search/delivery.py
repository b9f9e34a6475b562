"""Delivering a lexicon to IK by itself: check the changes, publish the harmless ones, and reindex.

One server leads at a time. All that it has done is in Redis, so any step may be cut off and is then done again.
"""

import logging
import re
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import msgspec

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.follower import ActiveEntries
from shengci.services.lexicon_store.lexicon import Lexicon, NotFoundError
from shengci.services.lexicon_store.releases import ReleaseConflictError, Releases
from shengci.services.lexicon_store.stored import Release
from shengci.services.runtime import Runtime
from shengci.services.search.check import Check
from shengci.services.search.delivery_store import DeliveryProgress, DeliveryStore, HeldWord
from shengci.services.search.engine import SearchEngine
from shengci.services.search.ik_words import marker_of, words_in, words_of
from shengci.services.search.layout import IndexLayout, read_layout
from shengci.services.search.reindexing import IndexKeeper
from shengci.services.search.reloads import Reloads
from shengci.services.search.seen_queries import SeenQueries
from shengci.services.search.trial_write import require_reindexable
from shengci.services.store.client import RedisOutageError
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.progress import Progress

_STEP_SECONDS, _WATCH_SECONDS = 1.0, 5.0
_POLL_SECONDS = 65
"""IK polls each minute, so a node that lacks the words for longer has missed them."""
_MINING_PATIENCE = 60
_REST_FACTOR = 3
"""A check reads the whole index, so the next waits for this many times as long as the last took."""
_HELD_SECONDS = 86400
_UNSAVED_QUERIES = 50_000

log = logging.getLogger("shengci")


class _InterruptedError(Exception):
    """The process is stopping, another leads, or the IK file has changed."""


class Deliverer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, settings = runtime, runtime.settings
        self.channel = settings.channel
        self.rewritten: deque[str] = deque(maxlen=_UNSAVED_QUERIES)
        """Queries that this server has seen, and not stored yet."""
        self._lexicon = Lexicon(runtime.store, settings.for_channel(self.channel))
        self._releases, self._store = Releases(self._lexicon), DeliveryStore(runtime.store, self.channel)
        self._seen, self._reloads = SeenQueries(runtime.store, self.channel), Reloads(runtime.store, self.channel)
        self._leads, self._progress = False, DeliveryProgress()
        self._served: Release | None = None
        self._words, self._marker = set[str](), ""
        self._watch_due = self._check_due = self._review_due = self._tick_due = 0.0
        self._reload_due = self._mining_since = 0.0
        self._reindexed = runtime.metrics.reindexed.labels(self.channel)
        runtime.metrics.delivery_stalled.labels(self.channel).set_function(self._stalled_seconds)

    @cached_property
    def _engine(self) -> SearchEngine:
        """Made on first use, so that a bad setting is reported like an outage and the service goes on."""
        return SearchEngine(self._runtime.settings)

    def run(self) -> None:
        self._runtime.keep_going("deliver", self.step, pause=_STEP_SECONDS)
        with suppress(RedisOutageError):
            self._store.lease.release()

    def step(self) -> None:
        self._seen.add([self.rewritten.popleft() for _ in range(len(self.rewritten))])
        led, self._leads = self._leads, bool(self._store.lease.take())
        if not (led and self._leads):
            self._progress = self._store.progress()
        if self._leads and not self._lexicon.lineage().is_lost():
            with suppress(_InterruptedError, NotFoundError):
                self._lead()
        for state, count in ("delivered", len(self._words)), ("held", self._store.count_held()):
            self._runtime.metrics.delivery_words.labels(self.channel, state).set(count)

    def _lead(self) -> None:
        self._releases.keep_live_words()
        if (served := self._releases.for_ik()) != self._served:
            self._words = words_in(self._releases, served)
            self._served, self._marker, self._watch_due = served, marker_of(self._words) if served else "", 0.0
            self._progress.checked_version = None
        if time.monotonic() < self._watch_due:
            return
        progress = self._progress
        try:
            self._seen.read_stream(self._tick)
            with self._engine.reading_replies():
                self._work(read_layout(self._engine))
        except ShengciError as error:
            # The engine's reasons hold sizes and times, which differ at each try.
            if re.sub(r"[\d.]+", "", str(error)) != re.sub(r"[\d.]+", "", progress.error or ""):
                log.error("%s", error)
            progress.note_error(error)
        self._watch_due = time.monotonic() + _WATCH_SECONDS * (progress.phase != "waiting" or bool(progress.error))
        self._store.report(progress)

    def _work(self, layout: IndexLayout) -> None:
        progress, rate = self._progress, self._runtime.settings.search_rate
        keeper = IndexKeeper(self._engine, self._store, progress, rate=rate, wait=self._tick, count=self._reindexed.inc)
        if not keeper.settle(layout, self._words, self._marker):
            self._await_nodes()
            return
        progress.phase, self._reload_due = "idle", 0.0
        progress.has_check_failed = progress.has_check_failed and not self._is_held_by_person()
        if not progress.has_check_failed:
            progress.clear_error()
        if self._is_check_due():
            self._run_check(layout)

    def _run_check(self, layout: IndexLayout) -> None:
        progress, started = self._progress, time.monotonic()
        progress.phase = "checking"
        self._store.report(progress)
        try:
            with self._engine.reading_replies():
                is_published = self._check_and_publish(layout)
        except ShengciError:
            progress.phase, progress.has_check_failed = "idle", True
            raise
        finally:
            self._check_due = time.monotonic() + _REST_FACTOR * (time.monotonic() - started)
        progress.phase, progress.has_check_failed = "waiting" if is_published else "idle", False
        progress.clear_error()

    def _await_nodes(self) -> None:
        progress, now = self._progress, time.monotonic()
        progress.phase, progress.stalled_since = "waiting", progress.stalled_since or time.time()
        if not self._reload_due:
            progress.error, self._reload_due = None, now + _POLL_SECONDS
        elif now > self._reload_due:
            self._reload_due = now + _POLL_SECONDS
            self._reloads.ask_everyone()
            raise self._engine.error(
                "has nodes that have not loaded the words",
                f"on each, set IK's remote_ext_dict to this service's /lexicons/{self.channel}/ik.txt",
                code="engine_nodes",
            )

    def _is_check_due(self) -> bool:
        now = time.monotonic()
        is_current = self._progress.checked_version == self._lexicon.version() and now < self._review_due
        if is_current or now < self._check_due or self._is_held_by_person():
            return False
        # A first run mines many windows, and each delivery takes a minute.
        is_mining = Progress.read(StreamKeys(self._runtime.store, self.channel)).pending_jobs
        self._mining_since = (self._mining_since or now) if is_mining else 0.0
        return not is_mining or now - self._mining_since > _MINING_PATIENCE

    def _is_held_by_person(self) -> bool:
        return self._releases.is_paused() or self._releases.pinned() is not None

    def _check_and_publish(self, layout: IndexLayout) -> bool:
        active, held, now = ActiveEntries.of(self._lexicon), self._store.held(), time.time()
        wanted = words_of(active.by_key.values())
        changes = wanted ^ self._words
        still_held = {
            word
            for word, each in held.items()
            if word in changes and each.stays != (word in wanted) and now - each.at < _HELD_SECONDS
        }
        added, removed, harms = wanted - self._words - still_held, self._words - wanted - still_held, {}
        if added or removed:
            require_reindexable(self._engine, layout)
            queries = [*self._seen.all(), *wanted, *self._words]
            harms = Check(self._engine, layout, added=added, removed=removed, queries=queries, tick=self._tick).harms()
        self._store.change_held(
            {word: HeldWord(**msgspec.structs.asdict(harm), at=now) for word, harm in harms.items()},
            held.keys() - harms.keys() - still_held,
        )
        added, removed = added - harms.keys(), removed - harms.keys()
        if is_new := bool(added or removed):
            # Reindexing needs these two as well. The trial is repeated, since a check may take minutes.
            self._engine.flush()
            self._engine.refresh()
            require_reindexable(self._engine, read_layout(self._engine))
            words = (self._words - removed) | added
            earlier = self._releases.read(self._served) if self._served else ()
            entries = _entries_with([(active.in_order(), words & wanted), (earlier, words - wanted)])
            try:
                self._releases.deliver(entries, unless=lambda: self._is_held_by_person() or self._has_moved())
            except ReleaseConflictError:
                raise _InterruptedError from None
        if is_new or harms:
            counts = number_of(len(added), "word is", "words are"), len(removed), len(harms)
            log.info("For IK, %s added, %d removed and %d held back: see `shengci search held`.", *counts)
        self._progress.checked_version, self._review_due = active.version, time.monotonic() + _HELD_SECONDS / 24
        return is_new

    def _has_moved(self) -> bool:
        return self._releases.for_ik() != self._served

    def _tick(self, seconds: float = 0.0) -> None:
        """Between the steps of long work, after a pause."""
        if self._runtime.stopping.wait(max(seconds, 0)):
            raise _InterruptedError
        if time.monotonic() > self._tick_due:
            self._tick_due = time.monotonic() + _STEP_SECONDS
            if not self._store.lease.take() or self._has_moved():
                raise _InterruptedError
            self._store.report(self._progress)

    def _stalled_seconds(self) -> float:
        return max(time.time() - (self._progress.stalled_since or time.time()), 0)


def _entries_with(sources: Iterable[tuple[Iterable[Entry], set[str]]]) -> list[Entry]:
    """Of each source, the spellings that are among its words. A term has one entry, though two sources hold it."""
    found: dict[str, Entry] = {}
    for entries, words in sources:
        for entry in entries if words else ():
            if kept := tuple(each for each in entry.spellings or (entry.text,) if words_of([Entry(each)]) & words):
                first = found.get(key := fold(entry.text), Entry(kept[0], type=entry.type))
                found[key] = Entry(first.text, type=first.type, spellings=first.spellings + kept)
    return list(found.values())
