"""What people type, as queries for an index made by `shengci search mapping`."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import msgspec

from shengci.core.errors import ShengciError
from shengci.lexicon.names import Names
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry
from shengci.miner.queries.corrector import Corrector
from shengci.miner.queries.titles import TitleIndex
from shengci.recognizer.api import Recognizer, in_batches
from shengci.recognizer.entities import Entity
from shengci.services.search.compounds import Compounds
from shengci.services.search.dsl import DslWriter, Operator
from shengci.services.search.reading import AliasTable, ParsedQuery, read_queries

MAX_QUERY_CHARACTERS = 200
"""Each gives at most four and a half clauses, and aliases 64 in all. An engine allows 1,024."""


class RewrittenQuery(msgspec.Struct, gc=False):
    """`dsl` goes under `query` in a search. `aliases` holds the other names that it accepts for each name."""

    dsl: dict[str, Any]
    words: list[str]
    entities: list[Entity]
    aliases: dict[str, list[str]]


class QueryRewriter:
    """One thread may `update` it, or set its aliases, while others rewrite."""

    def __init__(
        self,
        lexicon: Iterable[Entry | str] = (),
        *,
        aliases: Iterable[Sequence[str]] = (),
        catalogue: Iterable[str] | TitleIndex = (),
        models: Sequence[str | Path] = ("commerce",),
    ) -> None:
        """Each of `aliases` is a group of names for one thing. `catalogue` is the titles that are searched."""
        if isinstance(lexicon, str) or isinstance(models, str) or isinstance(catalogue, str):
            raise ShengciError("lexicon, catalogue or models is a single str; pass a list of strings.")
        self.snapshot, self.compounds, self._models = Snapshot(), Compounds(), models
        titles = catalogue if isinstance(catalogue, TitleIndex) else TitleIndex(catalogue)
        self.corrector = Corrector(self.snapshot, titles)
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

    def set_aliases(self, groups: Iterable[Sequence[str]]) -> None:
        groups = list(groups)
        if any(isinstance(group, str) for group in groups):
            raise ShengciError('An alias is a single str; pass groups of names, as in [("华为", "Huawei")].')
        self._aliases = AliasTable(groups)

    def rewrite(
        self, queries: Iterable[str], *, field: str = "title", operator: Operator = "and"
    ) -> list[RewrittenQuery]:
        """With `and` a document needs every word, and with `or` any character."""
        if isinstance(queries, str):
            raise ShengciError("queries is a single str; pass a list of strings.")
        if operator not in get_args(Operator):
            raise ShengciError(f"There is no operator {operator!r}: use `and` or `or`.")
        writer, aliases, rewritten = DslWriter(field, operator, self.compounds), self._aliases, []
        for some in in_batches(queries):
            if (longest := max(map(len, some))) > MAX_QUERY_CHARACTERS:
                raise ShengciError(f"A query has {longest} characters: cut it to {MAX_QUERY_CHARACTERS}.")
            rewritten += [
                RewrittenQuery(writer.write(each), each.written_words, each.entities, _other_names(each, aliases))
                for each in read_queries(some, self.tagger, self._plain_tagger, aliases)
            ]
        return rewritten


def _other_names(query: ParsedQuery, aliases: AliasTable) -> dict[str, list[str]]:
    if not query.aliased:
        return {}
    spelled = aliases.spellings
    return {spelled[query.tokens[a:b]]: [spelled[name] for name in others] for (a, b), others in query.aliased}
