"""What a search was meant to be, by the words of a channel."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.folding import code_points, joined_code_points, string_of
from shengci.lexicon.prefixes import hash_of
from shengci.lexicon.search_tokens import token_classes, token_codes, token_table
from shengci.lexicon.snapshot import Snapshot
from shengci.miner.queries.characters import Sources, correct_characters, shared_pairs
from shengci.miner.queries.grams import gram_of, occurrences, tokenize
from shengci.miner.queries.letters import (
    Codes,
    is_joined,
    is_known,
    nearest_word,
    read_initials,
    read_pinyin,
    syllable_number,
)
from shengci.miner.queries.pinyin import Readings, readings
from shengci.miner.queries.spelling_model import SpellingModel, shipped_model
from shengci.miner.queries.titles import TitleIndex
from shengci.miner.queries.words import LONGEST_WORD, Tokens, Words, dictionary_words, is_rejected

_LONGEST_QUERY = 64
"""A longer one is pasted, not typed."""
_SHORTEST_WORD, _SHORTEST_ALONE, _SHORTEST_ANYWHERE = 4, 6, 8
"""How long a Latin word must be to be mended: beside a neighbour from a title, in a fitting query, and anywhere."""
_HAN = "[一-鿿]"
_RUNS = re.compile("[a-z]+(?:[ '’]+[a-z]+)*")
_RUN = re.compile("[a-z]+")
_HAN_BEFORE, _HAN_AFTER = re.compile(f"{_HAN}{{0,3}}$"), re.compile(f"{_HAN}{{0,3}}")
_ODD_LETTERS = 0


class Correction(NamedTuple):
    """`text` is what `query[start:end]` was meant to be."""

    start: int
    end: int
    text: str


def corrected(query: str, corrections: Sequence[Correction]) -> str | None:
    """The whole query as it was meant, or None if there is nothing to correct."""
    for start, end, text in reversed(corrections):
        query = query[:start] + text + query[end:]
    return query if corrections else None


class Corrector:
    """It reads the snapshot and the titles as they change. With no titles it corrects nothing."""

    def __init__(self, snapshot: Snapshot, titles: TitleIndex, model: SpellingModel | None = None) -> None:
        self.snapshot, self.titles, self._model = snapshot, titles, model

    def sources(self) -> Sources:
        titles = self.titles
        grams, postings, terms = titles.grams, titles.postings, self.snapshot.table
        hashes, numbers, lists, pool = postings[:4]
        return Sources(grams.slots, grams.pairs, hashes, numbers, lists, pool, *terms, titles.tokens)

    def correct(self, queries: Sequence[str]) -> list[list[Correction]]:
        """Each query's corrections, in order. They never overlap."""
        found: list[list[Correction]] = [[] for _ in queries]
        if not len(self.titles):
            return found
        sources, (written, starts), odd = self.sources(), joined_code_points(queries), set()
        tables = dictionary_words(), self._model or shipped_model(), readings()
        codes, changes = _correct_queries(written, starts, token_table(), token_classes(), sources, *tables)
        for query, place, code in changes.tolist():
            if code == _ODD_LETTERS:
                odd.add(query)
            else:
                found[query].append(Correction(place, place + 1, chr(code)))
        for query in odd:
            letters = _Letters(string_of(codes[starts[query] : starts[query + 1] - 1]), sources)
            found[query] = sorted([*found[query], *letters.corrections()])
        return found


class _Letters:
    """The Latin letters of one folded query."""

    def __init__(self, query: str, sources: Sources) -> None:
        self.query, self.sources, self.words = query, sources, dictionary_words()

    def corrections(self) -> Iterator[Correction]:
        for group in _RUNS.finditer(self.query):
            runs = [run.span() for run in _RUN.finditer(self.query, *group.span())]
            unknown = [span for span in runs if not _has_word(code_points(self.query[slice(*span)]), self.sources)]
            if len(runs) > 1 and _has_word(code_points("".join(_RUN.findall(group[0]))), self.sources):
                continue
            if whole := self._as_pinyin(*group.span(), is_known=not unknown):
                yield whole
                continue
            for start, end in unknown:
                if not is_joined(code_points(self.query[start:end]), self.sources):
                    # Beside a Latin word that is not known either, it is most likely one too.
                    as_pinyin = len(runs) > len(unknown) == 1 and self._as_pinyin(start, end, is_known=False)
                    if correction := as_pinyin or self._as_slip(start, end) or self._as_initials(start, end):
                        yield correction

    def _as_pinyin(self, start: int, end: int, *, is_known: bool) -> Correction | None:
        """Letters that the titles have, as they may have `bao`, are pinyin only where they complete a word."""
        query = self.query
        before, after = _HAN_BEFORE.search(query, 0, start), _HAN_AFTER.match(query, end)
        assert before
        assert after
        codes = code_points(query[before.start() : after.end()].replace("’", "'"))
        read = read_pinyin(codes, self.sources, self.words, readings()).tolist()
        text = "".join(map(chr, read[len(before[0]) : len(read) - len(after[0])]))
        if not text or (len(text) == 1 and self._is_in_a_code(start, end)):
            return None
        correction = Correction(start, end, text)
        # Many an English word and many a brand can be read as two syllables, such as luna and boda.
        if len(text) <= 2 and not (self._joins(correction, 3) or self._fits(correction)):
            return None
        if is_known or (end - start < 3):
            typed = Correction(start, end, query[start:end])
            if self._joins(typed, 2) or not self._joins(correction, len(text) + 2 if len(text) == 1 else len(text)):
                return None
        return self._unless_rejected(correction)

    def _as_slip(self, start: int, end: int) -> Correction | None:
        if end - start < _SHORTEST_WORD:
            return None
        left, right = query_tokens(self.query[:start])[-2], query_tokens(self.query[end:])[1]
        codes, is_beside = nearest_word(code_points(self.query[start:end]), left, right, self.sources)
        correction, size = Correction(start, end, string_of(codes)), max(len(codes), end - start)
        is_swap = sorted(correction.text) == sorted(self.query[start:end])
        if not len(codes) or len(codes) < _SHORTEST_WORD:
            return None
        is_likely = is_beside or size >= _SHORTEST_ANYWHERE
        return correction if is_likely or ((size >= _SHORTEST_ALONE or is_swap) and self._fits(correction)) else None

    def _as_initials(self, start: int, end: int) -> Correction | None:
        if not 2 <= end - start <= LONGEST_WORD or self._is_in_a_code(start, end):
            return None
        read, is_word = read_initials(code_points(self.query[start:end]), self.sources, self.words, readings())
        correction, is_alone = (
            Correction(start, end, "".join(map(chr, read.tolist()))),
            self.query.strip() == self.query[start:end],
        )
        if not len(read):
            return None
        if is_alone:
            is_likely = is_word or len(read) > 2
        else:
            is_likely = is_word and (self._joins(correction, 4) or (len(read) > 2 and self._fits(correction)))
        return self._unless_rejected(correction) if is_likely else None

    def _is_in_a_code(self, start: int, end: int) -> bool:
        return bool(re.search(r"\d[ .-]?$", self.query[:start]) or re.match(r"[ .-]?\d", self.query[end:]))

    def _tokens_with(self, correction: Correction) -> tuple[Tokens, int, int]:
        """The query's tokens once it is made, and which of them are its own."""
        before, after = self.query[: correction.start] + " ", " " + self.query[correction.end :]
        tokens = query_tokens(before + correction.text + after)
        return tokens, len(query_tokens(before)) - 1, len(tokens) - len(query_tokens(after)) + 1

    def _joins(self, correction: Correction, size: int) -> bool:
        return _is_in_a_gram(*self._tokens_with(correction), min(size, 4), self.sources)

    def _fits(self, correction: Correction) -> bool:
        """Whether a title has it with another pair of the query, if there is any."""
        shared, lacking = shared_pairs(*self._tokens_with(correction), self.sources)
        return bool(shared or not lacking)

    def _unless_rejected(self, correction: Correction) -> Correction | None:
        tokens, start, stop = self._tokens_with(correction)
        terms = self.sources.term_hashes, self.sources.term_values
        return None if is_rejected(self.words, *terms, tokens, start, stop) else correction


def query_tokens(query: str) -> Tokens:
    return _tokens_of(token_codes(code_points(query)), token_classes())


@kernel
def _tokens_of(codes: Codes, classes: NDArray[np.uint8]) -> Tokens:
    tokens, places = np.empty(len(codes) + 2, np.uint64), np.empty(len(codes) + 2, np.int64)
    return tokens[: tokenize(codes, 0, len(codes), classes, tokens, places)]


@kernel
def _has_word(letters: Codes, sources: Sources) -> bool:
    return is_known(hash_of(letters, 0, len(letters)), sources)


@kernel
def _is_in_a_gram(tokens: Tokens, start: int, stop: int, size: int, sources: Sources) -> bool:
    """Whether a title has so many of the query's tokens in a row, and two or all of the stretch's among them."""
    for at in range(
        max(start - size + min(stop - start, 2), 1), min(stop - min(stop - start, 2), len(tokens) - 1 - size) + 1
    ):
        if occurrences(sources.slots, gram_of(tokens, at, at + size)):
            return True
    return False


@kernel
def _correct_queries(
    written: Codes,
    starts: NDArray[np.int64],
    folding: Codes,
    classes: NDArray[np.uint8],
    sources: Sources,
    words: Words,
    model: SpellingModel,
    syllables: Readings,
) -> tuple[Codes, NDArray[np.int64]]:
    """The queries folded and with their characters corrected; and a row for each change: query, place, character.

    In place of a character, _ODD_LETTERS marks letters that need a closer look.
    """
    codes, changes, count = np.empty_like(written), np.empty((len(written), 3), np.int64), 0
    for at in range(len(written)):
        codes[at] = folding[written[at]]
    typed, places = np.empty(_LONGEST_QUERY + 2, np.uint64), np.empty(_LONGEST_QUERY + 2, np.int64)
    for query in range(len(starts) - 1):
        start, stop = starts[query], starts[query + 1] - 1
        size = tokenize(codes, start, stop if stop - start <= _LONGEST_QUERY else start, classes, typed, places)
        tokens = typed[:size].copy()
        correct_characters(tokens, sources, words, model)
        for at in range(1, size - 1):
            is_odd = False
            if ord("a") <= codes[places[at]] <= ord("z"):
                is_odd = not is_known(tokens[at], sources) or (size > 3 and syllable_number(syllables, tokens[at]) > 0)
            if is_odd or tokens[at] != typed[at]:
                changes[count, 0], changes[count, 1] = query, places[at] - start
                changes[count, 2] = _ODD_LETTERS if is_odd else np.int64(tokens[at])
                codes[places[at]] = codes[places[at]] if is_odd else np.uint32(tokens[at])
                count += 1
    return codes, changes[:count]
