"""Counting a channel's products for `status` and the metrics, which could not wait for a report."""

import time
import zlib
from datetime import tzinfo
from typing import get_args

from shengci.core.memory import release_freed_memory
from shengci.miner.products.rows import News, ProductQuestion
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.register.lot_store import LotStore
from shengci.services.register.reporting import channel_products

NEWS: tuple[str, ...] = get_args(News)

_REST_PER_SECOND_OF_WORK, _LONGEST_REST = 20, 60


class ProductCounter:
    """Any number may run at once: each notes what it counted from, and the next mends a stale count."""

    def __init__(self, lexicon: Lexicon, zone: tzinfo) -> None:
        self.lexicon, self.zone, self.lots = lexicon, zone, LotStore(lexicon.store, lexicon.channel)
        self._due = 0.0

    def counts(self, *, may_lag: bool = False) -> dict[str, int]:
        """The products that are `known`, and each kind of NEWS in a default report."""
        counts, revision = self.lots.counts(), self.lots.state().revision
        source = revision << 32 | zlib.crc32(self.lexicon.revision())
        if revision and counts.get("source") != source and not (may_lag and time.monotonic() < self._due):
            started = time.thread_time()
            report = channel_products(self.lexicon, ProductQuestion(limit=1), self.zone)
            counts = {"source": source, "known": report.known} | {news: report.counts.get(news, 0) for news in NEWS}
            self.lots.note_counts(counts)
            release_freed_memory(sum(lot.size for lot in self.lots.index().lots))
            # The first count also loads the kernels and the register, which says nothing of what the next will cost.
            work = time.thread_time() - started if self._due else 0
            self._due = time.monotonic() + min(_REST_PER_SECOND_OF_WORK * work, _LONGEST_REST)
        return {name: counts.get(name, 0) for name in ("known", *NEWS)}
