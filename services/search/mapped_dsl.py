"""Queries for an index made by `shengci search mapping`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from shengci.services.search.accessories import Marks
from shengci.services.search.compounds import Compounds, Words
from shengci.services.search.dsl import WEIGHT_GUESS, Clause, DslWriter, best_of, bonus, bonus_for_lacking
from shengci.services.search.equivalents import Equivalent, may_be_joined
from shengci.services.search.fields import Boosts
from shengci.services.search.mapping import EXACT, EXACT_PATTERN, GRAMS, LONGEST_GRAM, Tokens
from shengci.services.search.meaning import Meaning
from shengci.services.search.reading import PRODUCT, ParsedQuery, TokenRange

# With every word: what a document gains, beside BM25, for holding each of these whole.
_BONUS_ADJACENT, _BONUS_WORD, _BONUS_NAME, _BONUS_PRODUCT = 2.0, 2.0, 1.0, 3.0
# What it gains if the product word begins no longer word, and if no word is part of a longer one otherwise.
_BONUS_SAME_PRODUCT, _BONUS_SAME_WORDS = 6.0, 3.0
_BONUS_EXACT = 10.0
"""For a number or a sign exactly as it was typed."""
# With any word: the weight of each in BM25, where a single token has 1.
_WEIGHT_PAIR, _WEIGHT_PART, _WEIGHT_WORD, _WEIGHT_PRODUCT, _WEIGHT_EXACT = 0.15, 0.4, 0.3, 0.3, 0.5
_SCORE_SPLIT = 5.0
"""The splits of a Latin word are one clause, with no BM25. A rare word scores about so much."""
_SLOP = 3
_WEIGHT_APART = 0.4
_SIGNED = re.compile(r"(?:[a-z]+|[0-9]+)[+#]+(?![0-9a-z]{2})|[0-9]+(?:\.[0-9]+)+")
_LAST_LATIN_WORD = re.compile(r"([a-z]+)(?! ?[a-z0-9+#])")


class MappedWriter(DslWriter):
    matches_characters = True

    def __init__(self, boosts: Boosts, compounds: Compounds) -> None:
        super().__init__(boosts)
        self._compounds = compounds
        self._fields = {"": list(boosts.items())} | {
            subfield: [(f"{field}.{subfield}", boost) for field, boost in boosts.items()] for subfield in (GRAMS, EXACT)
        }

    def every_word(self, meaning: Meaning, marks: Marks) -> Clause:
        query, parts = meaning.query, meaning.parts
        tokens = query.tokens
        gains: defaultdict[TokenRange, float] = defaultdict(float)
        for start in query.part_edges[1:-1]:
            gains[start - 1, start + 1] = _BONUS_ADJACENT
        for span in pairwise(query.word_edges):
            if span not in parts and span not in meaning.fillers:
                gains[span] += _BONUS_WORD
        for span, kind in query.typed:
            if span not in parts and span[1] - span[0] > 1:
                gains[span] += _BONUS_PRODUCT if kind == PRODUCT else _BONUS_NAME
        should = [bonus(self._phrase(tokens[start:end]), gain) for (start, end), gain in gains.items()]
        should += self._typed_before_alias(meaning)
        should += [bonus(clause, _BONUS_EXACT) for clause in self._exactly(meaning)]
        other_products, other_words = self._longer_words(query)
        if other_products:
            should.append(bonus_for_lacking([self._any_term(GRAMS, other_products)], _BONUS_SAME_PRODUCT))
        if others := [*([self._any_term(GRAMS, other_words)] if other_words else ()), *self._with_plus(query)]:
            should.append(bonus_for_lacking(others, _BONUS_SAME_WORDS))
        should += self._goods_first(marks)
        clauses = {"must": [self._holding(meaning, part, self._maybe_apart(tokens, part)) for part in parts]}
        if meaning.short_names:
            clauses["filter"] = [
                self._holding(meaning, span, self._in_order("", tokens[slice(*span)], slop=_SLOP))
                for span in meaning.short_names
            ]
        return {"bool": clauses | {"should": should}}

    def any_word(self, meaning: Meaning) -> Clause:
        """One flat list, which the engine scores in bulk, and prunes once it has counted enough hits."""
        query = meaning.query
        tokens = query.tokens
        weights: defaultdict[Tokens, float] = defaultdict(float)
        for token in tokens:
            weights[token,] += 1
        for pair in pairwise(tokens):
            weights[pair] += _WEIGHT_PAIR
        for start, end in pairwise(query.part_edges):
            weights[tokens[start:end]] += _WEIGHT_PART
        for start, end in pairwise(query.word_edges):
            weights[tokens[start:end]] += _WEIGHT_WORD
        for (start, end), kind in query.typed:
            if kind == PRODUCT:
                weights[tokens[start:end]] += _WEIGHT_PRODUCT
        for start, end in meaning.fillers:
            for token in tokens[start:end]:
                weights.pop((token,), None)
        clauses = {phrase: self._phrase(phrase, round(weight, 2)) for phrase, weight in weights.items()}
        head_end = (query.head() or (0, 0))[1]
        if head_end in query.word_edges[1:]:
            number = query.word_edges.index(head_end) - 1
            start = query.word_edges[number]
            if grams := self._neighbours(query.words[number], tokens, start, head_end)[1]:
                # A single token is also what finds a document, so it keeps its own clause.
                head = tokens[start:head_end]
                key, clause = (head, clauses[head]) if len(head) > 1 else ((), self._phrase(head))
                clauses[key] = {"bool": {"must": clause, "must_not": self._any_term(GRAMS, grams)}}
        should = [*clauses.values(), *self._exactly(meaning, _WEIGHT_EXACT)]
        for each in meaning.equivalents:
            if each.reason == "split":
                should.append(self._any_form(each, _SCORE_SPLIT))
            elif each.forms:
                weight = WEIGHT_GUESS if each.reason == "guess" else 1 + _WEIGHT_PART
                should.append(best_of([self._phrase(form, weight) for form in each.forms]))
        return {"bool": {"should": should}}

    def _as_typed(self, meaning: Meaning, span: TokenRange) -> Clause:
        return self._phrase(meaning.query.tokens[span[0] : span[1]])

    def _any_form(self, equivalent: Equivalent, boost: float) -> Clause:
        if len(equivalent.forms) == 1:
            return self._phrase(next(iter(equivalent.forms)), boost)
        return best_of(self._any_phrase(equivalent.forms, boost))

    def _any_phrase(self, phrases: Iterable[Tokens], boost: float = 1.0) -> list[Clause]:
        """In as few clauses as there can be."""
        clauses, terms = [], defaultdict(list)
        for tokens in phrases:
            if len(tokens) > LONGEST_GRAM:
                clauses.append(self._phrase(tokens, boost))
            else:
                terms[GRAMS if len(tokens) > 1 else ""].append(" ".join(tokens))
        return clauses + [self._any_term(subfield, some, boost) for subfield, some in terms.items()]

    def _exactly(self, meaning: Meaning, boost: float = 1.0) -> list[Clause]:
        """Each quantity, decimal and word with a sign, as it was typed."""
        query = meaning.query
        texts = [query.folded_at(*span) for span in _quantities(meaning)]
        texts += [text for text in _SIGNED.findall(query.folded) if not any(text in other for other in texts)]
        exact = (tuple(EXACT_PATTERN.findall(text)) for text in texts)
        return [self._in_order(EXACT, tokens, boost) for tokens in exact if tokens]

    def _with_plus(self, query: ParsedQuery) -> list[Clause]:
        """Pro+ is not Pro, and C# is not C."""
        words = _LAST_LATIN_WORD.findall(query.folded)
        return [self._in_order(EXACT, (word, sign)) for word in words for sign in ("+#" if len(word) == 1 else "+")]

    def _longer_words(self, query: ParsedQuery) -> tuple[list[str], list[str]]:
        """Grams that show the product word at the start of a longer word, and any other word inside one.

        The last word of a compound says what it is: 手机壳 is another product, but 智能手机 is still a 手机.
        """
        other_products: list[str] = []
        other_words: list[str] = []
        head_end, edges = (query.head() or (0, 0))[1], query.word_edges
        for number, word in enumerate(query.words):
            if len(word) > 1:
                end = edges[number + 1]
                before, after = self._neighbours(word, query.tokens, edges[number], end)
                other_words += before
                (other_products if end == head_end else other_words).extend(after)
        return other_products, other_words

    def _neighbours(self, word: str, tokens: Tokens, start: int, end: int) -> tuple[Words, Words]:
        """As `Compounds.grams`, but what the query itself has beside the word is no other word."""
        before, after = self._compounds.grams(word) if len(word) > 1 else ((), ())
        if before and start:
            before = _without(before, tokens[start - 1 : end][:LONGEST_GRAM])
        if after and end < len(tokens):
            after = _without(after, tokens[start : end + 1][-LONGEST_GRAM:])
        return before, after

    def _maybe_apart(self, tokens: Tokens, part: TokenRange) -> Clause | None:
        """People leave out the space between two Latin words, so `appleiphone` also finds both of them anywhere."""
        if part[1] - part[0] > 1 or not may_be_joined(run := tokens[part[0]]):
            return None
        pairs = ([self._phrase((run[:at],)), self._phrase((run[at:],))] for at in range(2, len(run) - 1))
        return best_of([self._phrase((run,)), *({"bool": {"must": pair, "boost": _WEIGHT_APART}} for pair in pairs)])

    def _phrase(self, tokens: Tokens, boost: float = 1.0) -> Clause:
        if (size := len(tokens)) > LONGEST_GRAM:
            return self._in_order("", tokens, boost)
        fields, text = (self._fields[GRAMS], " ".join(tokens)) if size > 1 else (self._fields[""], tokens[0])
        clauses = []
        for field, own in fields:
            clause = {"term": {field: text if own == boost == 1.0 else {"value": text, "boost": own * boost}}}
            # A query has about 25 of these, and most shops search one field.
            if len(fields) == 1:
                self.clauses += 1
                return clause
            clauses.append(clause)
        return self._best_field(clauses)

    def _any_term(self, subfield: str, terms: Iterable[str], boost: float = 1.0) -> Clause:
        listed = list(terms)
        return self._best_field(
            [{"terms": {field: listed, "boost": own * boost}} for field, own in self._fields[subfield]]
        )

    def _in_order(self, subfield: str, tokens: Tokens, boost: float = 1.0, slop: int = 0) -> Clause:
        """The tokens are folded already, so the engine is spared the index's own analyzer."""
        phrase = {"query": " ".join(tokens), "analyzer": "whitespace", "slop": slop}
        return self._best_field(
            [{"match_phrase": {field: phrase | {"boost": own * boost}}} for field, own in self._fields[subfield]]
        )


def _quantities(meaning: Meaning) -> list[TokenRange]:
    """Those that are written in digits."""
    tokens = meaning.query.tokens
    return [each.span for each in meaning.equivalents if each.reason == "quantity" and tokens[each.span[0]].isascii()]


def _without(grams: Words, tokens: Tokens) -> Words:
    if (gram := " ".join(tokens)) not in grams:
        return grams
    at = grams.index(gram)
    return grams[:at] + grams[at + 1 :]
