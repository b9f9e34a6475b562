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
    """Turns what shoppers type into queries for OpenSearch or Elasticsearch. It never calls the engine.

    One thread may `update` it, or set its aliases, while others rewrite.

    Args:
        lexicon: Your terms, as strings or Entry objects.
        aliases: Groups of names for one thing, as in [("华为", "Huawei")].
        catalogue: The titles in your index. Without them, nothing is corrected, and every query is relaxed by a fixed
            share.
        models: The recognizers that find brands and product words in a query, by name or path.
    """

    def __init__(
        self,
        lexicon: Iterable[Entry | str] = (),
        *,
        aliases: Iterable[Sequence[str] | OneWay] = (),
        catalogue: Iterable[str] | TitleIndex = (),
        models: Sequence[str | Path] = ("commerce",),
    ) -> None:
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
        """Add, retype, reject or remove terms.

        Args:
            entries: The new state of each term, applied in order. A string adds a term, and an Entry with the state
                "candidate" removes one.
        """
        changes = [Entry(entry) if isinstance(entry, str) else entry for entry in entries]
        self.snapshot.update(changes)
        self.compounds.update(changes)

    def set_aliases(self, groups: Iterable[Sequence[str] | OneWay]) -> None:
        """Replace all the aliases.

        Args:
            groups: Groups of names for one thing, as in [("华为", "Huawei")].
        """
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
        """Rewrite some queries.

        Args:
            queries: What shoppers typed. Each may have up to 200 characters.
            field: The field to search. By default, "title".
            fields: In place of `field`, up to eight fields with optional boosts, as in ["title^3", "brand"].
            operator: "auto" corrects slips, and drops words only if no title has them all. With "and" a document
                needs every word, and with "or" any character.
            mode: "shengci" for an index that `shengci search mapping` made, or "existing" for any other.

        Returns:
            A result for each query, in order. Its `dsl` goes under `query` in a search. `corrected` is the query as
            it was probably meant, or None. `dropped` lists words such as 的, and those that the catalogue's closest
            title lacks. `words`, `entities` and `aliases` say how the query was read.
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
