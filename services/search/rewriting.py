"""The steps from a query to its reply: read it, correct it, ask the catalogue how far to relax it, and write it."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import msgspec

from shengci.miner.queries.corrector import Correction, Corrector, corrected
from shengci.miner.queries.pinyin import syllables
from shengci.miner.queries.titles import Titles
from shengci.recognizer.entities import Entity
from shengci.services.search.accessories import Accessories, Marks
from shengci.services.search.dsl import MAX_CLAUSES, Clause, DslWriter, Operator, best_of
from shengci.services.search.equivalents import as_typed, equivalents_of
from shengci.services.search.fillers import fillers_of
from shengci.services.search.meaning import Meaning
from shengci.services.search.reading import AliasTable, ParsedQuery, TokenRange, overlap
from shengci.services.search.relaxing import relax
from shengci.services.search.surroundings import Surroundings

Reader = Callable[[list[str], AliasTable], Iterator[ParsedQuery]]

_MANY_TITLES = 10
"""With fewer as good as the best, a relaxed query's first page shows them all, so marks are not worth learning."""
_TITLES_SURROUNDING = 32
_BEST_TITLES_SURROUNDING = 5


class RewrittenQuery(msgspec.Struct, gc=False):
    """`dsl` goes under `query` in a search. `words`, `entities` and their offsets are of the query as it was typed."""

    dsl: dict[str, Any]
    words: list[str]
    entities: list[Entity]
    aliases: dict[str, list[str]]
    """The other names that it accepts for each name."""
    corrected: str | None
    """The whole query as it was probably meant, or None."""
    dropped: list[str]
    """Words such as 的, and those that the catalogue's closest title lacks. Other hits may lack other words."""


class Rewriting:
    """Of one call's queries."""

    def __init__(
        self,
        read: Reader,
        aliases: AliasTable,
        corrector: Corrector,
        accessories: Accessories,
        writer: DslWriter,
        operator: Operator,
    ) -> None:
        self._read, self._aliases, self._corrector, self._accessories = read, aliases, corrector, accessories
        self._writer, self._operator, self._titles = writer, operator, accessories.titles

    def rewrite(self, queries: list[str]) -> list[RewrittenQuery]:
        typed = [self._meaning(query) for query in self._read(queries, self._aliases)]
        meant = self._corrected(typed) if self._operator == "auto" and len(self._titles) else {}
        rewritten = []
        for number, own in enumerate(typed):
            meaning = meant.get(number, own)
            dsl, dropped = self._write_within_limit(meaning)
            if meaning is not own and (closest := self._closest_as_typed(own, meaning)):
                dsl = best_of([dsl, closest]) if self._writer.clauses <= MAX_CLAUSES else dsl
            query = meaning.query
            names = {alias.name: list(alias.others.values()) for _, alias in query.aliased}
            correction = None if meaning is own else query.text
            rewritten.append(
                RewrittenQuery(dsl, own.query.written_words, own.query.entities, names, correction, dropped)
            )
        return rewritten

    def _meaning(self, query: ParsedQuery, typed: ParsedQuery | None = None) -> Meaning:
        equivalents = equivalents_of(query) + (as_typed(typed, query) if typed else [])
        meaning = Meaning.of(query, equivalents, fillers_of(query) if self._operator == "auto" else [])
        if not self._writer.matches_characters:
            meaning.keep_known_splits(self._titles)
        return meaning

    def _corrected(self, typed: list[Meaning]) -> dict[int, Meaning]:
        """By the numbers of the queries that have a correction."""
        texts = {}
        for number, found in enumerate(self._corrector.correct([each.query.text for each in typed])):
            meaning = typed[number]
            if text := corrected(meaning.query.text, [each for each in found if self._is_needed(each, meaning)]):
                texts[number] = text
        queries = self._read(list(texts.values()), self._aliases) if texts else ()
        return {number: self._meaning(query, typed[number].query) for number, query in zip(texts, queries, strict=True)}

    def _is_needed(self, correction: Correction, meaning: Meaning) -> bool:
        """No title says 我想买, and none need say 五号 if some say 5号, but neither is a slip."""
        span, tokens = meaning.query.span_of(correction.start, correction.end), meaning.query.tokens
        for each in meaning.equivalents_in(span):
            # A brand such as YI may have an alias, but `xi yi ji` does not name it.
            if each.span[1] - each.span[0] == 1 < span[1] - span[0] and tokens[each.span[0]] in syllables():
                continue
            if each.reason == "alias" or self._titles.count([meaning.spellings(each.span)]):
                return False
        return not any(overlap(span, filler) for filler in meaning.fillers)

    def _closest_as_typed(self, typed: Meaning, meant: Meaning) -> Clause | None:
        """A correction may be wrong, so it must not lose the best titles for what was typed.

        They count if they are few, or have the corrected characters too, if only in another order.
        """
        relaxation, tokens = relax(typed, self._titles), typed.query.tokens
        best_titles, lacking = relaxation.catalogue.best_titles, relaxation.lacking_tokens
        lacks_the_slip = any(tokens[start] not in meant.query.tokens for start, _ in lacking)
        if not best_titles or (lacks_the_slip and best_titles >= _MANY_TITLES):
            return None
        return self._writer.relaxed(typed, relaxation.only_the_best(), Marks())

    def _write_within_limit(self, meaning: Meaning) -> tuple[Clause, list[str]]:
        """A query that is too long for the engine, as one of 200 characters in several fields is, loses its end."""
        self._writer.clauses, query = 0, meaning.query
        dsl, lacking = self._write(meaning)
        if self._writer.clauses <= MAX_CLAUSES:
            return dsl, _words_in(query, meaning.fillers, lacking)
        kept = len(query.text) * 2 // 3
        [shorter] = self._read([query.text[:kept]], self._aliases)
        dsl, dropped = self._write_within_limit(self._meaning(shorter))
        return dsl, dropped + _words_in(query, [], [query.span_of(kept, len(query.text))])

    def _write(self, meaning: Meaning) -> tuple[Clause, list[TokenRange]]:
        """With the parts that the best hits lack."""
        writer, titles = self._writer, self._titles
        if not meaning.parts:
            return {"match_none": {}}, []
        if self._operator != "auto":
            return writer.every_word(meaning, Marks()) if self._operator == "and" else writer.any_word(meaning), []
        if len(hits := titles.holding([meaning.spellings(span) for span in meaning.parts + meaning.short_names])):
            if not writer.matches_characters:
                meaning.surroundings = self._surroundings(hits[:: -(-len(hits) // _TITLES_SURROUNDING)])
            return writer.every_word(meaning, self._marks(meaning) if len(hits) > 1 else Marks()), []
        relaxation = relax(meaning, titles)
        if (found := relaxation.catalogue).best_titles:
            if not writer.matches_characters:
                best_first = found.hits[found.scores.argsort(kind="stable")[::-1]]
                meaning.surroundings = self._surroundings(best_first[:_BEST_TITLES_SURROUNDING])
            marks = self._marks(meaning) if found.best_titles >= _MANY_TITLES else Marks()
            return writer.relaxed(meaning, relaxation, marks), relaxation.lacking
        # The catalogue has nothing like the query, but the index may have titles that the channel has not read.
        strict = writer.every_word(meaning, self._marks(meaning))
        return writer.every_word_first(strict, writer.relaxed(meaning, relaxation, Marks())), []

    def _surroundings(self, titles: Titles) -> Surroundings:
        return Surroundings([self._titles.texts[title] for title in titles.tolist()])

    def _marks(self, meaning: Meaning) -> Marks:
        query = meaning.query
        if not (head := query.head()):
            return Marks()
        return self._accessories.marks(query.folded_at(*head)).without(query.folded)


def _words_in(query: ParsedQuery, fillers: list[TokenRange], lacking: list[TokenRange]) -> list[str]:
    """A filler is one word, and so is a name that is lacking whole, however the dictionary cuts them."""
    if not (fillers or lacking):
        return []
    words = [word for word in pairwise(query.word_edges) if any(overlap(word, part) for part in lacking)]
    for name, _ in query.typed:
        inside = [word for word in words if name[0] <= word[0] and word[1] <= name[1]]
        if sum(end - start for start, end in inside) == name[1] - name[0]:
            words = [name, *(word for word in words if word not in inside)]
    return [query.written(*span) for span in sorted(words + fillers)]
