"""Queries for an index that the shop already has. Its own analyzer cuts every text, so any will do."""

from collections.abc import Iterable
from itertools import islice, pairwise

from shengci.services.search.accessories import Marks
from shengci.services.search.dsl import Clause, DslWriter, best_of, bonus
from shengci.services.search.equivalents import Equivalent
from shengci.services.search.mapping import Tokens
from shengci.services.search.meaning import Meaning
from shengci.services.search.reading import TokenRange
from shengci.services.search.relaxing import Relaxation

_WEIGHT_PART = 0.5
_BONUS_PHRASE = 3.0
_MOST_PHRASES = 48


class ExistingWriter(DslWriter):
    matches_characters = False

    def every_word(self, meaning: Meaning, marks: Marks) -> Clause:
        text = meaning.query.text
        parts = {"bool": {"must": [self._holding(meaning, part) for part in meaning.parts]}}
        should = [self._match(text, _WEIGHT_PART), bonus(self._match(text, kind="match_phrase"), _BONUS_PHRASE)]
        should += self._typed_before_alias(meaning) + self._goods_first(marks)
        return {"bool": {"must": self._or_plainly(parts, meaning), "should": should}}

    def any_word(self, meaning: Meaning) -> Clause:
        query = meaning.query
        should = [self._match(query.text)]
        should += [self._match(query.written(*part), _WEIGHT_PART, operator="and") for part in meaning.parts]
        should += [self._any_form(each, 1.0) for each in meaning.equivalents if each.forms]
        return {"bool": {"should": should}}

    def relaxed(self, meaning: Meaning, relaxation: Relaxation, marks: Marks) -> Clause:
        return self._or_plainly(super().relaxed(meaning, relaxation, marks), meaning)

    def _or_plainly(self, clause: Clause, meaning: Meaning) -> Clause:
        """Whatever a plain `match` with `and` finds is a hit too, however the analyzer cuts."""
        return best_of([clause, self._match(meaning.query.text, operator="and")])

    def _as_typed(self, meaning: Meaning, span: TokenRange) -> Clause:
        """In each way that an analyzer may have cut it. IK finds 机壳 in 手机壳 but not 壳, and 412 in SC-412."""
        query, (start, end) = meaning.query, span
        spans = [span, *pairwise(query.word_edges), *(each for each, _ in query.typed)]
        if end - start == 1:
            spans += [(at, at + 2) for at in (start - 1, start) if 0 <= at < len(query.tokens) - 1]
        texts = [query.written(a, b) for a, b in spans if a <= start and end <= b]
        texts.append("".join(f" {token} " if token.isascii() else token for token in query.tokens[start:end]))
        distinct = {" ".join(text.lower().split()): text.strip() for text in reversed(texts)}
        return best_of([self._match(text, operator="and") for text in distinct.values()])

    def _any_form(self, equivalent: Equivalent, boost: float) -> Clause:
        return best_of([self._match(text, boost, operator="and") for text in equivalent.forms.values()])

    def _any_phrase(self, phrases: Iterable[Tokens], boost: float = 1.0) -> list[Clause]:
        """Each is a clause for the engine to analyse, so only the first are used."""
        return [self._match("".join(tokens), boost, "match_phrase") for tokens in islice(phrases, _MOST_PHRASES)]

    def _match(self, text: str, boost: float = 1.0, kind: str = "match", **options: str) -> Clause:
        # The analyzer makes about a clause of each character, and ik_max_word up to two.
        self.clauses += (2 * len(text) - 1) * len(self._boosts) * (kind == "match")
        return self._best_field(
            [{kind: {field: {"query": text, "boost": own * boost, **options}}} for field, own in self._boosts.items()]
        )
