"""What people type, as queries for OpenSearch or Elasticsearch."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import get_args

from shengci.core.errors import ShengciError
from shengci.lexicon.corrections import Corrections
from shengci.lexicon.names import Names
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.synonyms import OneWay
from shengci.lexicon.terms import Entry
from shengci.miner.queries.corrector import Corrector
from shengci.miner.queries.titles import TitleIndex
from shengci.recognizer.api import Recognizer, in_batches
from shengci.services.search.accessories import Accessories
from shengci.services.search.compounds import Compounds
from shengci.services.search.dsl import Mode, Operator
from shengci.services.search.existing_dsl import ExistingWriter
from shengci.services.search.fields import boosts_of
from shengci.services.search.mapped_dsl import MappedWriter
from shengci.services.search.reading import AliasTable, ParsedQuery, read_queries
from shengci.services.search.rewriting import Rewriting, RewrittenQuery

MAX_QUERY_CHARACTERS = 200

NO_CATALOGUE = "The channel has read no catalogue, so `auto` corrects nothing, and relaxes each query by a fixed share."

_OPERATORS, _MODES = get_args(Operator), get_args(Mode)


class QueryRewriter:
    """One thread may `update` it, or set its aliases, while others rewrite."""

    def __init__(
        self,
        lexicon: Iterable[Entry | str] = (),
        *,
        aliases: Iterable[Sequence[str] | OneWay] = (),
        catalogue: Iterable[str] | TitleIndex = (),
        models: Sequence[str | Path] = ("commerce",),
    ) -> None:
        """Each of `aliases` is a group of names for one thing. `catalogue` is the titles that are searched."""
        if isinstance(lexicon, str) or isinstance(models, str) or isinstance(catalogue, str):
            raise ShengciError("lexicon, catalogue or models is a single str; pass a list of strings.", code="request")
        self.snapshot, self.compounds, self._models = Snapshot(), Compounds(), models
        titles = catalogue if isinstance(catalogue, TitleIndex) else TitleIndex(catalogue)
        self.corrector = Corrector(self.snapshot, titles)
        self._accessories: Accessories | None = None
        self.version = 0
        """Of the lexicon, for one who follows it."""
        self.update(lexicon)
        self.set_aliases(aliases)

    @property
    def names(self) -> Names:
        """Those that a channel remembers, for one who follows it."""
        return self.snapshot.names

    @names.setter
    def names(self, names: Names) -> None:
        self.snapshot.names = names

    @property
    def corrections(self) -> Corrections:
        return self.snapshot.corrections

    @corrections.setter
    def corrections(self, corrections: Corrections) -> None:
        self.snapshot.corrections = corrections

    @property
    def titles(self) -> TitleIndex:
        return self.corrector.titles

    @cached_property
    def tagger(self) -> Recognizer:
        return Recognizer.load(*self._models, lexicon=self.snapshot)

    @cached_property
    def _plain_tagger(self) -> Recognizer:
        return Recognizer.load(*self._models)

    def update(self, entries: Iterable[Entry | str]) -> None:
        """As `Snapshot.update`."""
        changes = [Entry(entry) if isinstance(entry, str) else entry for entry in entries]
        self.snapshot.update(changes)
        self.compounds.update(changes)

    def set_aliases(self, groups: Iterable[Sequence[str] | OneWay]) -> None:
        groups = list(groups)
        if any(isinstance(group, str) for group in groups):
            raise ShengciError(
                'An alias is a single str; pass groups of names, as in [("华为", "Huawei")].', code="request"
            )
        self._aliases = AliasTable(groups)

    def rewrite(
        self,
        queries: Iterable[str],
        *,
        field: str | None = None,
        fields: Sequence[str] | None = None,
        operator: Operator = "auto",
        mode: Mode = "shengci",
    ) -> list[RewrittenQuery]:
        """With `and` a document needs every word, and with `or` any. `auto` corrects, and relaxes as far as needed.

        Give one `field` (by default `title`), or `fields` with boosts, as in ["title^3", "brand"].
        The mode `existing` is for an index that `shengci search mapping` did not make.
        """
        if isinstance(queries, str):
            raise ShengciError("queries is a single str; pass a list of strings.", code="request")
        if operator not in _OPERATORS:
            raise ShengciError(f"There is no operator {operator!r}: use `auto`, `and` or `or`.", code="request")
        if mode not in _MODES:
            raise ShengciError(f"There is no mode {mode!r}: use `shengci` or `existing`.", code="request")
        boosts, rewritten = boosts_of(field, fields), []
        writer = MappedWriter(boosts, self.compounds) if mode == "shengci" else ExistingWriter(boosts)
        if self._accessories is None or self._accessories.titles is not self.titles:
            self._accessories = Accessories(self.titles, self._plain_tagger)
        rewriting = Rewriting(self._read, self._aliases, self.corrector, self._accessories, writer, operator)
        for some in in_batches(queries):
            if (longest := max(map(len, some))) > MAX_QUERY_CHARACTERS:
                raise ShengciError(
                    f"A query has {longest} characters: cut it to {MAX_QUERY_CHARACTERS}.", code="request"
                )
            rewritten += rewriting.rewrite(some)
        return rewritten

    def _read(self, queries: list[str], aliases: AliasTable) -> Iterator[ParsedQuery]:
        return read_queries(queries, self.tagger, self._plain_tagger, aliases)
