"""Queries for an index that the shop already has. Its own analyzer cuts every text, so any will do."""

from collections.abc import Iterable
from itertools import islice, pairwise

from shengci.services.search.accessories import Marks
from shengci.services.search.dsl import Clause, DslWriter, best_of, bonus
from shengci.services.search.equivalents import Equivalent
from shengci.services.search.mapping import Tokens
from shengci.services.search.meaning import Meaning
from shengci.services.search.reading import TokenRange

_WEIGHT_PART = 0.5
_BONUS_PHRASE = 3.0
_MOST_PHRASES = 48


class ExistingWriter(DslWriter):
    matches_characters = False

    def every_word(self, meaning: Meaning, marks: Marks) -> Clause:
        """Whatever a plain `match` with `and` finds is a hit too, however the analyzer cuts."""
        parts = {"bool": {"must": [self._holding(meaning, part) for part in meaning.parts]}}
        should = [bonus(self._match(meaning.query.text, kind="match_phrase"), _BONUS_PHRASE)]
        should += self._typed_before_alias(meaning) + self._goods_first(marks)
        return {"bool": {"must": best_of([parts, self._match(meaning.query.text, operator="and")]), "should": should}}

    def any_word(self, meaning: Meaning) -> Clause:
        query = meaning.query
        should = [self._match(query.text, operator="or")]
        should += [self._match(query.written(*part), _WEIGHT_PART, operator="and") for part in meaning.parts]
        should += [self._any_form(each, 1.0) for each in meaning.equivalents if each.forms]
        return {"bool": {"should": should}}

    def _as_typed(self, meaning: Meaning, span: TokenRange) -> Clause:
        """Or the longer word that it is in: IK finds 手机壳 in a title, but not 壳."""
        query = meaning.query
        spans = [span, *pairwise(query.word_edges), *(each for each, _ in query.typed)]
        texts = [query.written(start, end) for start, end in spans if start <= span[0] and span[1] <= end]
        texts.append(query.folded_at(*span))
        distinct = {text.lower(): text for text in reversed(texts)}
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
