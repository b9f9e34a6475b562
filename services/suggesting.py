"""A channel's suggestions: its terms and products, gathered again in the background as they change."""

import heapq
import time
from collections import Counter
from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.snapshot import ABSENT, REJECTED, Snapshot
from shengci.miner.products.commonest import commonest_parts, commonest_products
from shengci.miner.products.names import NameField
from shengci.miner.products.rows import ProductQuestion
from shengci.miner.queries.suggestions import MOST_SUGGESTIONS, Suggestion, Suggestions
from shengci.miner.queries.titles import TitleIndex
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.lexicon_store.decisions.products import ProductDecisions
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.register.loading import current_register
from shengci.services.register.reporting import channel_knowledge, channel_products
from shengci.services.trends.reporting import channel_report
from shengci.services.trends.rows import Question
from shengci.services.windows.pausing import Pause

_MOST_PRODUCTS, _MOST_RISING = 20_000, 200
_LEAST_TEXTS_OF_A_PART = 2
"""A brand or a kind that was read only once is often misread."""
_MOST_LIFT = 10
_ROWS_A_SECOND = 3000
"""After a gathering it waits a second for each so many terms and texts, and so uses a small part of a core."""


class Suggester:
    def __init__(self, lexicon: Lexicon, zone: tzinfo) -> None:
        self._lexicon, self._zone, self._pause = lexicon, zone, Pause(lexicon.store, lexicon.name)
        self._suggestions, self.loaded = Suggestions(), False
        self._content: object = None
        self._removals: object = None
        self._due = 0.0

    def step(self) -> None:
        """A decision on a product and an erasure do not wait their turn."""
        lexicon, epoch = self._lexicon, self._pause.epoch_unless_paused()
        if epoch is None and self.loaded:
            return
        archive = ChunkStore(lexicon.store, lexicon.channel).state()
        content = lexicon.revision(), archive.revision
        removals = epoch, ProductDecisions(lexicon).latest_changes(1)
        if removals != self._removals or (content != self._content and time.monotonic() >= self._due):
            self._suggestions = Suggestions([*self._terms(), *self._products()])
            self._due = time.monotonic() + (sum(lexicon.sizes().values()) + archive.texts) / _ROWS_A_SECOND
            self._content, self._removals, self.loaded = content, removals, True

    def suggest(self, typed: str, limit: int, snapshot: Snapshot, titles: TitleIndex) -> list[Suggestion]:
        """The snapshot and the titles are newer than the suggestions, so they have the last word."""

        def stands(each: Suggestion) -> bool:
            state, *of_parts = snapshot.table.get(Batch.of([each.text, *each.parts])).tolist()
            if each.source == "term":
                return bool(state > ABSENT)
            return REJECTED not in (state, *of_parts) and bool(each.parts or titles.count([each.text]))

        return list(islice(filter(stands, self._suggestions.completing(typed)), limit))

    def _terms(self) -> Iterator[tuple[float, Suggestion]]:
        report = channel_report(self._lexicon, Question(limit=_MOST_RISING), self._zone)
        lifts = {fold(trend.term): _lift(trend.now, trend.before) for trend in report.trends}
        active = (
            (max(stored.counts.support, 1) * lifts.get(key, 1), key, stored)
            for key, stored in self._lexicon.terms()
            if stored.state == "active"
        )
        for weight, key, stored in heapq.nlargest(MOST_SUGGESTIONS, active, lambda row: row[0]):
            yield weight, Suggestion(stored.entry.text, "term", stored.type, stored.counts.support, key in lifts)
        for trend in report.trends:
            if trend.state == "known" and trend.type in ("brand", "product"):
                each = Suggestion(trend.term, "product", trend.type, trend.support, rising=True)
                yield trend.support * lifts[fold(trend.term)], each

    def _products(self) -> Iterator[tuple[float, Suggestion]]:
        lexicon = self._lexicon
        report = channel_products(lexicon, ProductQuestion(limit=_MOST_RISING), self._zone)
        lifts = {product.key: _lift(product.now, product.before) for product in report.products}
        with current_register(lexicon.store, lexicon.channel, self._zone) as register:
            products = commonest_products(register, channel_knowledge(lexicon), _MOST_PRODUCTS)
            parts = [
                Suggestion(name, "product", kind, texts)
                for part, kind in ((NameField.BRAND, "brand"), (NameField.KIND, "product"))
                for name, texts in commonest_parts(register, part, _MOST_PRODUCTS)
                if texts >= _LEAST_TEXTS_OF_A_PART
            ]
        # Titles that open with NIKE 耐克 count under one of the two, and their products may be named by the other.
        of_brands = Counter[str]()
        for product in products:
            of_brands[product.brand or ""] += product.now
        parts += [
            Suggestion(brand, "product", "brand", texts)
            for brand, texts in of_brands.items()
            if texts >= _LEAST_TEXTS_OF_A_PART
        ]
        yield from ((each.texts, each) for each in parts)
        for product in products:
            words = tuple(filter(None, (product.brand, product.kind, *product.name.split())))
            each = Suggestion(product.name, "product", None, product.now, product.key in lifts, words)
            yield product.now * lifts.get(product.key, 1), each


def _lift(now: int, before: int) -> float:
    """What is new or rising counts for as many times its texts as it has grown."""
    return min(max(now / (before + 1), 1), _MOST_LIFT)
