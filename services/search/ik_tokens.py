"""What IK would make of a text with words added to its dictionary or taken out, given what it makes of it now."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from shengci.lexicon.formats import AS_IK_READS
from shengci.services.search.engine import SearchEngine

MAX_TEXT = 1000

Span = tuple[int, int]
"""Where some characters start and end in a text."""

# IK reads 4,096 UTF-16 units at a time, and the engine gives at most 10,000 tokens.
_UNITS_AT_ONCE = 3000
_LONE_CHARACTERS = ("CN_CHAR", "OTHER_CJK")
# IK narrows a full-width capital but leaves it a capital, so it matches no word.
_SAME_TO_IK = {code: read for code, read in AS_IK_READS.items() if not "Ａ" <= chr(code) <= "Ｚ"}


def ik_form(text: str) -> str:
    return text.translate(_SAME_TO_IK)


class WordFinder:
    def __init__(self, words: Collection[str]) -> None:
        self._words = words
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for word in words:
            self._lengths[word[0]].add(len(word))

    def spans(self, text: str) -> Iterator[Span]:
        """Every occurrence, as IK finds them: overlaps and the insides of Latin words too."""
        for start, character in enumerate(text):
            for length in self._lengths.get(character, ()):
                if start + length <= len(text) and text[start : start + length] in self._words:
                    yield start, start + length


class Analysis(NamedTuple):
    matches: tuple[Span, ...]
    """Every word, number and Latin run that IK finds. Characters that none of them covers come out alone."""
    tokens: tuple[Span, ...]


def analyse(engine: SearchEngine, index: str, texts: Sequence[str], tokenizer: str) -> Iterator[Analysis]:
    """By the engine itself, whose dictionaries we cannot read. The texts are in `ik_form`, and up to MAX_TEXT long."""
    for some in _in_requests(texts):
        request = {"text": "\n".join(some)}
        every = chosen = _tokens(engine, index, some, request | {"tokenizer": "ik_max_word"})
        if tokenizer != "ik_max_word":
            chosen = _tokens(engine, index, some, request | {"tokenizer": tokenizer})
        for all_tokens, tokens in zip(every, chosen, strict=True):
            matches = tuple(span for span, kind in all_tokens if kind not in _LONE_CHARACTERS)
            yield Analysis(matches, tuple(span for span, _ in tokens))


def analyse_without_ik(engine: SearchEngine, index: str, texts: Sequence[str], analyzer: str) -> Iterator[Analysis]:
    """The texts go as a list, since such an analyzer need not end a token at a line end."""
    for some in _in_requests(texts):
        for tokens in _tokens(engine, index, some, {"analyzer": analyzer, "text": some}):
            yield Analysis((), tuple(span for span, _ in tokens))


def predict(text: str, now: Analysis, added: Iterable[Span], removed: Iterable[Span], tokenizer: str) -> list[Span]:
    """The tokens with those occurrences added and removed."""
    changed = set(added).difference(now.matches) | set(removed).intersection(now.matches)
    if not changed:
        return list(now.tokens)
    matches = changed.symmetric_difference(now.matches)
    # IK settles each stretch of overlapping matches alone, and `ik_smart` also joins a number to its unit.
    matches |= {span for span in now.tokens if span[1] - span[0] > 1 and span not in changed}
    tokens = list(now.tokens)
    for start, end in _stretches(matches | changed):
        if any(start <= span[0] < end for span in changed):
            inside = sorted((span for span in matches if start <= span[0] < end), key=lambda span: (span[0], -span[1]))
            chosen = inside if tokenizer == "ik_max_word" else _best_path(inside, start, end)
            tokens = [span for span in tokens if not start <= span[0] < end]
            tokens += _with_lone_characters(text, chosen, start, end)
    return sorted(tokens)


def phrases_around(text: str, matches: Iterable[Span], changed: Sequence[Span]) -> Iterator[tuple[Span, list[Span]]]:
    """Each stretch where a changed word overlaps other matches, with its tokens if it were a query to `ik_smart`."""
    spans = {*matches, *changed}
    for start, end in _stretches(spans):
        if (start, end) not in spans and any(start <= span[0] < end for span in changed):
            yield (start, end), as_query(text, spans, (start, end))


def as_query(text: str, matches: Iterable[Span], phrase: Span) -> list[Span]:
    """The tokens that `ik_smart` makes of a stretch of the text."""
    start, end = phrase
    best = _best_path([span for span in matches if start <= span[0] < end], start, end)
    return _with_lone_characters(text, best, start, end)


def _with_lone_characters(text: str, matches: list[Span], start: int, end: int) -> list[Span]:
    """IK goes on from the end of the match that it gave last, even where a longer one reached further."""
    tokens: list[Span] = []
    for match in [*matches, (end, end)]:
        tokens += [(at, at + 1) for at in range(start, match[0]) if text[at].isalpha() and text[at] >= "\u3040"]
        tokens.append(match)
        start = match[1]
    return tokens[:-1]


def _stretches(spans: set[Span]) -> list[Span]:
    stretches: list[Span] = []
    for start, end in sorted(spans):
        if stretches and start < stretches[-1][1]:
            stretches[-1] = stretches[-1][0], max(end, stretches[-1][1])
        else:
            stretches.append((start, end))
    return stretches


def _best_path(matches: list[Span], start: int, end: int) -> list[Span]:
    best: dict[int, list[Span]] = {start: []}
    for at in range(start + 1, end + 1):
        paths = [best[at - 1], *([*best[match[0]], match] for match in matches if match[1] == at)]
        best[at] = max(paths, key=_preference)
    return best[end]


def _preference(path: list[Span]) -> tuple[int, ...]:
    """IK's: the most text, the fewest words, the widest, the furthest right, the most even, the longest last."""
    if not path:
        return (0,)
    lengths = [end - start for start, end in path]
    weight = sum(place * length for place, length in enumerate(lengths, 1))
    return sum(lengths), -len(path), path[-1][1] - path[0][0], path[-1][1], math.prod(lengths), weight


def _in_requests(texts: Sequence[str]) -> Iterator[list[str]]:
    some, units = list[str](), 0
    for text in texts:
        size = len(text.encode("utf-16-le")) // 2 + 1
        if some and units + size > _UNITS_AT_ONCE:
            yield some
            some, units = [], 0
        some.append(text)
        units += size
    if some:
        yield some


def _tokens(engine: SearchEngine, index: str, texts: list[str], request: object) -> list[list[tuple[Span, str]]]:
    # The engine counts UTF-16 units, and one more between texts.
    places = [
        (number, at)
        for number, text in enumerate(texts)
        for at, character in enumerate(text + "\n")
        for _ in range(1 + (character > "\uffff"))
    ]
    found: list[list[tuple[Span, str]]] = [[] for _ in texts]
    for token in engine.call(index, "_analyze", request)["tokens"]:
        (number, start), (_, last) = places[token["start_offset"]], places[token["end_offset"] - 1]
        found[number].append(((start, last + 1), token["type"]))
    return found
