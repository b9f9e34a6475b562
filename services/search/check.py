"""What a change of IK's dictionary would do to the index and to queries, and which of its words would cost hits."""

import random
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

import msgspec

from shengci.core.plurals import number_of
from shengci.services.search.engine import Document, SearchEngine
from shengci.services.search.ik_tokens import MAX_TEXT, WordFinder, ik_form
from shengci.services.search.layout import IndexLayout
from shengci.services.search.simulation import Shift, Simulation

MAX_DOCUMENTS = 50_000

_EXAMPLE_CHARACTERS = 80


class QueryEffect(msgspec.Struct):
    query: str
    before: int
    after: int
    gained: int
    lost: int


class Harm(msgspec.Struct):
    """The worst that a word would do: of a query's `hits`, how many are `lost`, such as `document`."""

    word: str
    query: str
    hits: int
    lost: int
    document: str
    stays: bool = False
    """The loss would come of taking the word from IK, and not of adding it."""

    @property
    def reason(self) -> str:
        hits = number_of(self.hits, "hit")
        loss = f"the query {self.query} would lose {self.lost:,} of its {hits}, such as {self.document}"
        return f"it stays in IK, since without it {loss}" if self.stays else loss


def is_touched(document: Document, finder: WordFinder) -> bool:
    return any(any(finder.spans(ik_form(text))) for text in _strings(document.fields))


class Check:
    """From the words that IK has now, `added` and `removed`. Every word is also tried as a query."""

    def __init__(
        self,
        engine: SearchEngine,
        layout: IndexLayout,
        *,
        added: Collection[str],
        removed: Collection[str],
        queries: Iterable[str],
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        self._engine, self._layout, self._tick = engine, layout, tick
        self._added, self._removed = set(added), set(removed)
        self.documents = self.touched = 0
        self.sample = self._sample()
        self.queries = sorted({ik_form(query[:MAX_TEXT]) for query in (*queries, *added, *removed)})

    def effects(self) -> list[QueryEffect]:
        """With every word changed. The worst loss comes first."""
        rows = [
            QueryEffect(query, kept + len(lost), kept + len(gained), len(gained), len(lost))
            for query, kept, gained, lost, _ in self._simulation.run(self._added, self._removed)
        ]
        return sorted(rows, key=lambda row: (row.after > 0, row.gained - row.lost, row.query))

    def harms(self) -> dict[str, Harm]:
        """The changes to hold back. Holding one may uncover another, so this goes on until none is left."""
        held: dict[str, Harm] = {}
        while True:
            self._tick()
            found = self._worst(self._simulation.run(self._added - held.keys(), self._removed - held.keys()))
            if not (found := found or self._worst(self._simulation.lost_phrases())):
                return held
            held |= found

    @cached_property
    def _simulation(self) -> Simulation:
        changes = self._added | self._removed
        return Simulation(self._engine, self._layout, self.sample, self.queries, changes, self._tick)

    def _sample(self) -> list[str]:
        """All of a small index. Of a large one a random part, and the best hits of each changed word."""
        engine, finder, rng = self._engine, WordFinder(self._added | self._removed), random.Random(0)
        sample: list[str] = []
        for shard in self._layout.shards.values():
            for page in engine.documents(shard, -1, engine.last_sequence(shard)):
                self._tick()
                for document in page:
                    self.documents += 1
                    self.touched += is_touched(document, finder)
                    text = "\n".join(_strings(document.fields.get(engine.field)))
                    if len(sample) < MAX_DOCUMENTS:
                        sample.append(text)
                    elif (place := rng.randrange(self.documents)) < MAX_DOCUMENTS:
                        sample[place] = text
        if self.documents > MAX_DOCUMENTS:
            for fields in engine.best_hits(sorted(self._added | self._removed)):
                self._tick()
                sample.append("\n".join(_strings(fields)))
        if not any(sample):
            raise engine.error(
                f"has no document with {engine.field} to check words against",
                "index some first",
                code="engine_empty",
                values=(engine.field,),
            )
        return list(dict.fromkeys(ik_form(text[:MAX_TEXT]) for text in sample if text))

    def _worst(self, shifts: Iterable[Shift]) -> dict[str, Harm]:
        harms = [
            Harm(word, query, kept + len(lost), len(its), its[0][:_EXAMPLE_CHARACTERS], stays=word in self._removed)
            for query, kept, _, lost, causes in shifts
            for word, its in causes.items()
        ]
        return {harm.word: harm for harm in sorted(harms, key=lambda harm: (harm.lost / harm.hits, harm.lost))}


def _strings(value: object) -> Iterator[str]:
    """Of a field's values, which for a nested field are objects."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
