"""Queries for an index that the shop already has. Its own analyzer cuts every text, so any will do."""

import re
from collections.abc import Iterable
from itertools import islice, pairwise

from shengci.services.search.accessories import Marks
from shengci.services.search.dsl import MAX_CLAUSES, WEIGHT_GUESS, Clause, DslWriter, best_of, bonus
from shengci.services.search.equivalents import Equivalent
from shengci.services.search.mapping import Tokens
from shengci.services.search.meaning import Meaning
from shengci.services.search.reading import TokenRange
from shengci.services.search.relaxing import Relaxation

_WEIGHT_PART = 0.5
_BONUS_PHRASE = 3.0
_MOST_PHRASES = 48
_MOST_WORDS = "2<50%"
_DIGIT_BEFORE_HAN = re.compile("(?<=[0-9])(?=[一-鿿])")
_MOST_SURROUNDINGS, _WEIGHT_SURROUNDED = 10, 0.3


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
        for each in meaning.equivalents:
            if each.forms:
                should.append(self._any_form(each, WEIGHT_GUESS if each.reason == "guess" else 1.0))
        return {"bool": {"should": should}}

    def relaxed(self, meaning: Meaning, relaxation: Relaxation, marks: Marks) -> Clause:
        before = self.clauses
        exact = self._or_plainly(super().relaxed(meaning, relaxation, marks), meaning)
        if self.clauses <= MAX_CLAUSES:
            return exact
        # A long query in many fields. The engine can count the words that a field has in far fewer clauses.
        self.clauses = before
        most_words = self._match(meaning.query.text, minimum_should_match=_MOST_WORDS)
        return {"bool": self.any_word(meaning)["bool"] | {"filter": most_words}}

    def _or_plainly(self, clause: Clause, meaning: Meaning) -> Clause:
        """Whatever a plain `match` with `and` finds is a hit too, however the analyzer cuts."""
        return best_of([clause, self._match(meaning.query.text, operator="and")])

    def _as_typed(self, meaning: Meaning, span: TokenRange) -> Clause:
        """In each way that an analyzer may have cut it. IK finds 机壳 in 手机壳 but not 壳, and 412 in SC-412."""
        query, (start, end) = meaning.query, span
        longer = [each for each, _ in query.typed]
        if end - start == 1:
            longer += [(at, at + 2) for at in (start - 1, start) if 0 <= at < len(query.tokens) - 1]
        own, around = (
            [query.written(a, b) for a, b in spans if a <= start and end <= b]
            for spans in ([span, *pairwise(query.word_edges)], longer)
        )
        own.append("".join(f" {token} " if token.isascii() else token for token in query.tokens[start:end]))
        clauses = {key: self._match(text, operator="and") for key, text in _distinct(own).items()}
        # The others only in the first field, which is the title, or a few fields would use up the engine's clauses.
        in_titles = meaning.surroundings.of(query.folded_at(*span))[:_MOST_SURROUNDINGS] if meaning.surroundings else []
        for texts, boost in (around, 1.0), (in_titles, _WEIGHT_SURROUNDED):
            for key, text in _distinct(texts).items():
                if key not in clauses:
                    clauses[key] = self._match(text, boost, most_fields=1, operator="and")
        return best_of(list(clauses.values()))

    def _any_form(self, equivalent: Equivalent, boost: float) -> Clause:
        # ik_smart would keep 5号 whole, where ik_max_word has indexed 5 and 号.
        texts = (_DIGIT_BEFORE_HAN.sub(" ", text) for text in equivalent.forms.values())
        return best_of([self._match(text, boost, operator="and") for text in texts])

    def _any_phrase(self, phrases: Iterable[Tokens], boost: float = 1.0) -> list[Clause]:
        """Each is a clause for the engine to analyse, so only the first are used."""
        return [self._match("".join(tokens), boost, "match_phrase") for tokens in islice(phrases, _MOST_PHRASES)]

    def _match(
        self, text: str, boost: float = 1.0, kind: str = "match", most_fields: int | None = None, **options: str
    ) -> Clause:
        fields = list(islice(self._boosts.items(), most_fields))
        if kind == "match":
            # The analyzer makes about a clause of each character, and ik_max_word up to two.
            self.clauses += (2 * len(text) - 2) * len(fields)
        return self._best_field(
            [{kind: {field: {"query": text, "boost": own * boost, **options}}} for field, own in fields]
        )


def _distinct(texts: list[str]) -> dict[str, str]:
    """By a key that ignores case and spacing. The first of each is kept."""
    return {" ".join(text.lower().split()): text.strip() for text in reversed(texts)}
