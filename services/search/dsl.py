"""Writing a parsed query for OpenSearch and Elasticsearch. Users' text is only ever the value of a term or phrase."""

from collections import defaultdict
from functools import cache
from itertools import pairwise
from typing import Any, Literal

from shengci.services.search.compounds import Compounds, Words
from shengci.services.search.mapping import GRAMS, LONGEST_GRAM, check_field, sign_table
from shengci.services.search.reading import ParsedQuery, TokenRange, Tokens

Operator = Literal["and", "or"]
Clause = dict[str, Any]

_PRODUCT = "product"
# With `and`: what a document gains, beside BM25, for holding each of these whole.
_BONUS_ADJACENT, _BONUS_WORD, _BONUS_NAME, _BONUS_PRODUCT = 2.0, 2.0, 1.0, 3.0
# With `or`: the weight of each in BM25, where a single token has 1.
_WEIGHT_PAIR, _WEIGHT_PART, _WEIGHT_WORD, _WEIGHT_PRODUCT = 0.15, 0.4, 0.3, 0.3
# With `and`: what it gains if the product word begins no longer word, and if no word is part of a longer one otherwise.
_BONUS_SAME_PRODUCT, _BONUS_SAME_WORDS = 6.0, 3.0
# The parts of a short name, such as 桌 and 垫, must be near each other. A longer one is often two words.
_SHORT_NAME, _SLOP = 3, 3
_SHORTEST_JOINED, _LONGEST_JOINED, _WEIGHT_APART = 4, 24, 0.4


class DslWriter:
    def __init__(self, field: str, operator: Operator, compounds: Compounds) -> None:
        self._field, self._grams = check_field(field), f"{field}.{GRAMS}"
        self._operator, self._compounds = operator, compounds

    def write(self, query: ParsedQuery) -> Clause:
        if not query.tokens:
            return {"match_none": {}}
        return {"bool": self._all_words(query) if self._operator == "and" else self._any_word(query)}

    def _all_words(self, query: ParsedQuery) -> Clause:
        tokens, phrase = query.tokens, self._phrase
        required: dict[TokenRange, Clause] = {}
        bonuses: dict[TokenRange, float] = {}
        for span in pairwise(query.part_edges):
            start, end = span
            part = tokens[start:end]
            required[span] = phrase(part) if len(part[0]) < _SHORTEST_JOINED else self._maybe_joined(part)
            if start:
                bonuses[start - 1, start + 1] = _BONUS_ADJACENT
        for span in pairwise(query.word_edges):
            if span not in required:
                bonuses[span] = bonuses.get(span, 0) + _BONUS_WORD
        for span, kind in query.typed:
            if span not in required and span[1] - span[0] > 1:
                bonuses[span] = bonuses.get(span, 0) + (_BONUS_PRODUCT if kind == _PRODUCT else _BONUS_NAME)
        should = []
        for (start, end), bonus in bonuses.items():
            should.append({"constant_score": {"filter": phrase(tokens[start:end]), "boost": bonus}})
        other_products, other_words = self._longer_words(query)
        for grams, bonus in (other_products, _BONUS_SAME_PRODUCT), (other_words, _BONUS_SAME_WORDS):
            if grams:
                lacking = {"bool": {"must_not": {"terms": {self._grams: grams}}}}
                should.append({"constant_score": {"filter": lacking, "boost": bonus}})
        near = [span for span, _ in query.names if span not in required and 1 < span[1] - span[0] <= _SHORT_NAME]
        for (start, end), others in query.aliased:
            spans = [span for span in pairwise(query.part_edges) if start <= span[0] < end]
            as_written = {"bool": {"must": [required.pop(span) for span in spans]}}
            required[start, end] = {"dis_max": {"queries": [as_written, *map(phrase, others)]}}
            near = [span for span in near if span[1] <= start or end <= span[0]]
        clauses = {"must": list(required.values()), "should": should}
        if near:
            clauses["filter"] = [self._in_order(tokens[start:end], slop=_SLOP) for start, end in near]
        return clauses

    def _any_word(self, query: ParsedQuery) -> Clause:
        """One flat list, which the engine scores in bulk, and prunes once it has counted enough hits."""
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
            if kind == _PRODUCT:
                weights[tokens[start:end]] += _WEIGHT_PRODUCT
        for _, others in query.aliased:
            for other in others:
                weights[other] += 1 + _WEIGHT_PART
        clauses = {phrase: self._phrase(phrase, round(weight, 2)) for phrase, weight in weights.items()}
        head_end = _head_end(query)
        if head_end in query.word_edges[1:]:
            number = query.word_edges.index(head_end) - 1
            start = query.word_edges[number]
            if grams := self._neighbours(query.words[number], tokens, start, head_end)[1]:
                # A single token is also what finds a document, so it keeps its own clause.
                head = tokens[start:head_end]
                key, clause = (head, clauses[head]) if len(head) > 1 else ((), self._phrase(head))
                clauses[key] = {"bool": {"must": clause, "must_not": {"terms": {self._grams: list(grams)}}}}
        return {"should": list(clauses.values())}

    def _longer_words(self, query: ParsedQuery) -> tuple[list[str], list[str]]:
        """Grams that show the product word at the start of a longer word, and any other word inside one.

        The last word of a compound says what it is: 手机壳 is another product, but 智能手机 is still a 手机.
        """
        other_products: list[str] = []
        other_words: list[str] = []
        head_end, edges = _head_end(query), query.word_edges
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

    def _maybe_joined(self, tokens: Tokens) -> Clause:
        """People leave out the space between two Latin words, so `appleiphone` also finds both of them."""
        whole, run = self._phrase(tokens), tokens[0]
        if len(run) > _LONGEST_JOINED or len(tokens) > 1 or not run.isalpha() or run in _spelled_signs():
            return whole
        pairs = ([self._phrase((run[:at],)), self._phrase((run[at:],))] for at in range(2, len(run) - 1))
        return {"dis_max": {"queries": [whole, *({"bool": {"must": pair, "boost": _WEIGHT_APART}} for pair in pairs)]}}

    def _phrase(self, tokens: Tokens, boost: float = 1.0) -> Clause:
        if (size := len(tokens)) > LONGEST_GRAM:
            return self._in_order(tokens, boost=boost)
        field, text = (self._grams, " ".join(tokens)) if size > 1 else (self._field, tokens[0])
        return {"term": {field: text if boost == 1.0 else {"value": text, "boost": boost}}}

    def _in_order(self, tokens: Tokens, **options: float) -> Clause:
        """The tokens are folded already, so the engine is spared the index's own analyzer."""
        return {"match_phrase": {self._field: {"query": " ".join(tokens), "analyzer": "whitespace", **options}}}


def _head_end(query: ParsedQuery) -> int:
    """Where the last product word ends, or 0."""
    for (_, end), kind in reversed(query.typed):
        if kind == _PRODUCT:
            return end
    return 0


@cache
def _spelled_signs() -> frozenset[str]:
    """Splitting these would give one typed character too many clauses."""
    return frozenset("".join(sign_table().values()).split())


def _without(grams: Words, tokens: Tokens) -> Words:
    if (gram := " ".join(tokens)) not in grams:
        return grams
    at = grams.index(gram)
    return grams[:at] + grams[at + 1 :]
