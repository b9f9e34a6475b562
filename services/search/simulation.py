"""Which hits each query would gain and lose, with `operator: and`, if IK's dictionary changed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from shengci.services.search.engine import SearchEngine
from shengci.services.search.ik_tokens import (
    Analysis,
    Span,
    WordFinder,
    analyse,
    analyse_without_ik,
    as_query,
    phrases_around,
    predict,
)
from shengci.services.search.layout import IndexLayout

_LONG_NAME = 4


class Shift(NamedTuple):
    """Of one query. The lists hold documents' texts."""

    query: str
    kept: int
    gained: list[str]
    lost: list[str]
    causes: dict[str, list[str]]
    """For each changed word, the lost documents that it has a part in losing."""


class _Text:
    def __init__(self, text: str, now: Analysis, tokenizer: str, changes: WordFinder) -> None:
        self.text, self._now, self._tokenizer = text, now, tokenizer
        self._changes = [(span, text[span[0] : span[1]]) for span in changes.spans(text)]
        self.before = self.after = self._words(now.tokens)
        self.added: list[Span] = []
        self._removed: list[Span] = []
        self._tokens: Sequence[Span] = now.tokens

    def apply(self, added: Collection[str], removed: Collection[str]) -> None:
        spans = [[span for span, word in self._changes if word in words] for words in (added, removed)]
        spans[0] = [span for span in spans[0] if span not in self._now.matches]
        spans[1] = [span for span in spans[1] if span in self._now.matches]
        if spans != [self.added, self._removed]:
            self.added, self._removed = spans
            self._tokens = predict(self.text, self._now, self.added, self._removed, self._tokenizer)
            self.after = self._words(self._tokens)

    def causes(self, token: str, *, is_new: bool) -> set[str]:
        """The changed words that make it a token, or that keep it from being one."""
        places = [span for span in (self._tokens if is_new else self._now.tokens) if self._word(span) == token]
        changed = self.added + self._removed
        exact = [span for span in changed if span in places]
        near = [span for span in changed if any(span[0] < end and start < span[1] for start, end in places)]
        return set(map(self._word, exact or near or changed))

    def lost_phrases(self) -> Iterator[Shift]:
        """Its own phrases that would no longer find it, because a character that they need is hidden in a word."""
        if not (hidden := self.before - self.after) and not self._removed:
            return
        staying = [span for span in self._now.matches if span not in self._removed]
        for phrase, tokens in chain(phrases_around(self.text, staying, self.added), self._halves()):
            if missing := hidden.intersection(map(self._word, tokens)):
                yield self._loss(phrase, [word for token in missing for word in self.causes(token, is_new=False)])
        for phrase, tokens in phrases_around(self.text, staying, self._removed) if self._removed else ():
            later = as_query(self.text, staying + self.added, phrase)
            if self._words(tokens) <= self.before and not self._words(later) <= self.after:
                yield self._loss(
                    phrase, [self._word(span) for span in self._removed if phrase[0] <= span[0] < phrase[1]]
                )

    def _loss(self, phrase: Span, causes: list[str]) -> Shift:
        return Shift(self._word(phrase), 0, [], [self.text], {word: [self.text] for word in causes})

    def _halves(self) -> Iterator[tuple[Span, list[Span]]]:
        """People shorten a long name to its first or last two characters."""
        for start, end in self.added:
            for at in (start, end - 2) if end - start >= _LONG_NAME else ():
                characters = [(at, at + 1), (at + 1, at + 2)]
                if (at, at + 2) not in self._tokens and all(each in self._now.tokens for each in characters):
                    yield (at, at + 2), characters

    def _word(self, span: Span) -> str:
        return self.text[span[0] : span[1]]

    def _words(self, spans: Sequence[Span]) -> frozenset[str]:
        return frozenset([self.text[start:end] for start, end in spans])


class _Postings:
    def __init__(self, documents: Iterable[frozenset[str]]) -> None:
        self._holders: defaultdict[str, set[int]] = defaultdict(set)
        for number, tokens in enumerate(documents):
            for token in tokens:
                self._holders[token].add(number)

    def hits(self, tokens: frozenset[str]) -> set[int]:
        rarest, *others = sorted(map(self._holders.__getitem__, tokens), key=len) or [set()]
        return rarest.intersection(*others) if others else rarest


class Simulation:
    """All texts are in `ik_form`. `changes` holds every word that `run` may add or remove."""

    def __init__(
        self,
        engine: SearchEngine,
        layout: IndexLayout,
        documents: Sequence[str],
        queries: Sequence[str],
        changes: Collection[str],
        tick: Callable[[], None],
    ) -> None:
        finder = WordFinder(changes)
        index = next(shard.index for shard in layout.shards.values() if engine.field in shard.fields)
        self._tick = tick

        def analysed(texts: list[str], tokenizer: str, other_analyzer: str | None = None) -> list[_Text]:
            if other_analyzer:
                analyses, words = analyse_without_ik(engine, index, texts, other_analyzer), WordFinder(())
            else:
                analyses, words = analyse(engine, index, texts, tokenizer), finder
            found = []
            for text, now in zip(texts, analyses, strict=True):
                found.append(_Text(text, now, tokenizer, words))
                tick()
            return found

        queries, documents = _concerned(documents, queries, finder)
        self._queries = analysed(queries, layout.search_tokenizer, layout.other_search_analyzer)
        self._documents = analysed(sorted(documents), layout.index_tokenizer)
        self._before = _Postings(document.before for document in self._documents)

    def run(self, added: Collection[str], removed: Collection[str]) -> Iterator[Shift]:
        """For the queries whose hits change once the documents are reindexed."""
        documents = self._documents
        for text in (*self._queries, *documents):
            text.apply(added, removed)
            self._tick()
        postings = _Postings(document.after for document in documents)
        for query in self._queries:
            self._tick()
            before, after = self._before.hits(query.before), postings.hits(query.after)
            if before != after:
                lost, causes = [documents[number] for number in sorted(before - after)], defaultdict(list)
                for document in lost:
                    for word in _causes(query, document):
                        causes[word].append(document.text)
                gained = [documents[number].text for number in after - before]
                yield Shift(query.text, len(before) - len(lost), gained, [each.text for each in lost], causes)

    def lost_phrases(self) -> Iterator[Shift]:
        """After a `run`. The documents' own phrases stand in for the queries that have not been seen."""
        for document in self._documents:
            self._tick()
            yield from document.lost_phrases()


def _causes(query: _Text, document: _Text) -> set[str]:
    words = set[str]()
    for token in query.after - document.after:
        is_new = token not in query.before
        words |= (query if is_new else document).causes(token, is_new=is_new)
    return words


def _concerned(documents: Sequence[str], queries: Sequence[str], finder: WordFinder) -> tuple[list[str], list[str]]:
    """The queries that a change may bear on, and the documents with all the letters of one. Sets are bits of an int."""
    holders = defaultdict(list)
    for number, text in enumerate(documents):
        for character in set(text):
            holders[character].append(number)

    def as_bits(numbers: list[int]) -> int:
        flags = np.zeros(len(documents), np.bool_)
        flags[numbers] = True
        return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")

    having = {character: as_bits(numbers) for character, numbers in holders.items() if character.isalnum()}
    touched = as_bits([number for number, text in enumerate(documents) if any(finder.spans(text))])
    concerned, wanted = [], touched
    for query in queries:
        bits = -1
        for character in filter(str.isalnum, query):
            bits &= having.get(character, 0)
        if bits > 0 and (bits & touched or any(finder.spans(query))):
            concerned.append(query)
            wanted |= bits
    packed = np.frombuffer(wanted.to_bytes(-(-len(documents) // 8), "little"), np.uint8)
    return concerned, list(compress(documents, np.unpackbits(packed, bitorder="little")))
