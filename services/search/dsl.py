"""Writing a query for OpenSearch and Elasticsearch. Users' text is only ever the value of a term, match or phrase.

This is what the two modes share. `mapped_dsl.py` and `existing_dsl.py` say how each matches text, and how it ranks.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec

from shengci.services.search.accessories import Marks
from shengci.services.search.equivalents import Equivalent
from shengci.services.search.fields import Boosts
from shengci.services.search.mapping import Tokens
from shengci.services.search.meaning import Meaning
from shengci.services.search.reading import TokenRange, overlap
from shengci.services.search.relaxing import Relaxation

Operator = Literal["auto", "and", "or"]
Mode = Literal["shengci", "existing"]
Clause = dict[str, Any]

MAX_CLAUSES = 1000
"""An engine allows 1,024, and the shop adds its filters."""

WEIGHT_EQUIVALENT = 0.01
"""Next to nothing, so that what was typed comes first even if its equivalent is rarer."""

_BONUS_NO_ACCESSORY, _BONUS_GOODS, _GOODS_WHEN_RELAXED = 9.0, 4.0, 0.5
_OTHER_FIELDS = 0.1
_WEIGHT_COVERAGE = 0.25
"""A power of two, so that the engine's sums stay exact."""
WEIGHT_GUESS = 0.3
"""In BM25, of a pair of characters that may have been meant, where a typed character has 1."""
_BONUS_EVERY_WORD = 1000.0
# A product word as typed outweighs the other bonuses, which a title with its alias gets for nothing.
_BONUS_TYPED_PRODUCT, _BONUS_TYPED_NAME = 40.0, 2.0


class DslWriter(ABC):
    matches_characters: bool
    """Whether the index can find a character inside a word."""

    def __init__(self, boosts: Boosts) -> None:
        self._boosts = boosts
        self.clauses = 0
        """Those written so far, as the engine counts them."""

    @abstractmethod
    def every_word(self, meaning: Meaning, marks: Marks) -> Clause: ...

    @abstractmethod
    def any_word(self, meaning: Meaning) -> Clause: ...

    def relaxed(self, meaning: Meaning, relaxation: Relaxation, marks: Marks) -> Clause:
        """Ranked as with `or`, and a little by how much of the query a document covers."""
        meaning = msgspec.structs.replace(meaning, equivalents=meaning.equivalents + relaxation.guesses)
        groups = [*relaxation.required, relaxation.rarest] if self.matches_characters else relaxation.required
        filters = [self._holding_any(meaning, spans) for spans in groups if spans]
        weighed = [
            bonus(self._holding(meaning, span), _WEIGHT_COVERAGE * weight)
            for span, weight in relaxation.weights.items()
        ]
        enough = {"query": {"bool": {"should": weighed}}, "min_score": _WEIGHT_COVERAGE * relaxation.least}
        should = self.any_word(meaning)["bool"]["should"] + self._goods_first(marks, _GOODS_WHEN_RELAXED)
        return {"bool": {"must": {"function_score": enough}, "filter": filters, "should": should}}

    def every_word_first(self, strict: Clause, relaxed: Clause) -> Clause:
        strict["bool"]["should"].append({"match_all": {"boost": _BONUS_EVERY_WORD}})
        return {"dis_max": {"queries": [strict, relaxed]}}

    @abstractmethod
    def _as_typed(self, meaning: Meaning, span: TokenRange) -> Clause: ...

    @abstractmethod
    def _any_form(self, equivalent: Equivalent, boost: float) -> Clause: ...

    @abstractmethod
    def _any_phrase(self, phrases: Iterable[Tokens], boost: float = 1.0) -> list[Clause]: ...

    def _goods_first(self, marks: Marks, scale: float = 1.0) -> list[Clause]:
        bonuses = []
        if marks.of_others:
            bonuses.append(bonus_for_lacking(self._any_phrase(marks.of_others), _BONUS_NO_ACCESSORY * scale))
        if marks.of_goods:
            bonuses.append(bonus(best_of(self._any_phrase(marks.of_goods)), _BONUS_GOODS * scale))
        return bonuses

    def _holding(self, meaning: Meaning, span: TokenRange, as_typed: Clause | None = None) -> Clause:
        """A span as it was typed, or with an equivalent for some or all of it."""
        choices = [as_typed or self._as_typed(meaning, span)]
        if not meaning.equivalents:
            return choices[0]
        for each in meaning.equivalents_in(span):
            form = self._any_form(each, 1.0 if each.reason == "typed" else WEIGHT_EQUIVALENT)
            rest = [(a, b) for a, b in ((span[0], each.span[0]), (each.span[1], span[1])) if a < b]
            beside = [self._as_typed(meaning, other) for other in rest]
            choices.append({"bool": {"must": form, "filter": beside}} if beside else form)
        return best_of(choices)

    def _holding_any(self, meaning: Meaning, spans: Sequence[TokenRange]) -> Clause:
        return best_of([self._holding(meaning, span) for span in spans])

    def _typed_before_alias(self, meaning: Meaning) -> list[Clause]:
        head, bonuses = meaning.query.head(), []
        for span, _ in meaning.query.aliased:
            gain = _BONUS_TYPED_PRODUCT if not head or overlap(head, span) else _BONUS_TYPED_NAME
            bonuses.append(bonus(self._as_typed(meaning, span), gain))
        return bonuses

    def _best_field(self, clauses: list[Clause]) -> Clause:
        """Of one clause for each field. The best counts, and each other one a little."""
        self.clauses += len(clauses)
        return clauses[0] if len(clauses) == 1 else {"dis_max": {"queries": clauses, "tie_breaker": _OTHER_FIELDS}}


def best_of(clauses: list[Clause]) -> Clause:
    return clauses[0] if len(clauses) == 1 else {"dis_max": {"queries": clauses}}


def bonus(clause: Clause, gain: float) -> Clause:
    return {"constant_score": {"filter": clause, "boost": gain}}


def bonus_for_lacking(clauses: list[Clause], gain: float) -> Clause:
    return bonus({"bool": {"must_not": clauses}}, gain)
