"""A jieba tokenizer that follows a channel's lexicon, for users' own programs."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator

from shengci.lexicon.folding import fold
from shengci.lexicon.formats import JIEBA_FREQUENCY, is_written
from shengci.lexicon.terms import Entry
from shengci.services.client.live_client import LiveClient
from shengci.services.client.remote import Address

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # jieba's own old escapes and use of pkg_resources
    import jieba

_INSIDE_A_RUN = re.compile(r"(?<=[A-Za-z])(?=[A-Za-z])|(?<=[0-9])(?=[0-9])")


class _Words:
    """A lexicon by spelling. A fork may cut `update` short at any point, so doing it again must mend that."""

    def __init__(self) -> None:
        self.version = 0
        self.entries: dict[str, Entry] = {}
        self.unapplied: set[str] = set()

    def update(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            key = fold(entry.text)
            self.unapplied.update(entry.spellings, self.entries.get(key, entry).spellings)
            if entry.state == "candidate":
                self.entries.pop(key, None)
            else:
                self.entries[key] = entry

    def get(self, word: str) -> Entry | None:
        entry = self.entries.get(fold(word))
        return entry if entry and word in entry.spellings else None


class LiveTokenizer(jieba.Tokenizer, LiveClient[_Words]):  # type: ignore[misc]
    """A `jieba.Tokenizer` that follows a channel's lexicon, and does not change jieba's global state.

    The lexicon is loaded at once, and then followed in a background thread. In an outage, the last words stay in use.
    To stop following, call `close`, or use it in a `with` block.

    Args:
        url: A server's URL, such as "http://127.0.0.1:8470"; the URL of its Redis; or a data folder.
        channel: The channel whose lexicon to follow.
        token: The server's token, if it has one.
        key_prefix: For Redis or a data folder, the service's setting of that name.
        dictionary: The path of a main dictionary to use in place of jieba's own.
    """

    FREQ: dict[str, int]
    total: int

    def __init__(
        self,
        url: Address,
        channel: str = "product",
        *,
        token: str | None = None,
        key_prefix: str = "shengci",
        dictionary: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(dictionary and os.fspath(dictionary))
        self._load(url, channel, token, key_prefix, _Words)
        self._words = self._follower.copy
        self._own: dict[str, int] = {}
        """For each word that the lexicon rules on, the frequency that it would have otherwise."""
        self._in_total: dict[str, int] = {}
        self._rejected: set[str] = set()
        self._deleted: set[str] = set()
        self.initialize()
        self._start()

    @property
    def version(self) -> int:
        """That of the last change in use."""
        return self._version

    def initialize(self, dictionary: str | None = None) -> None:
        """Load the main dictionary as jieba does, and put the lexicon's terms on top of it.

        Args:
            dictionary: The path of another main dictionary. By default, the one in use.
        """
        with self.lock:
            earlier = self.FREQ
            super().initialize(dictionary)
            if self.FREQ is not earlier:
                self._own, self._in_total = {}, {}
                for entry in list(self._follower.copy.entries.values()):
                    self._follower.copy.unapplied.update(entry.spellings)
                self._apply()

    def check_initialized(self) -> None:
        self._resume_if_forked()
        super().check_initialized()

    def cut(self, sentence: str, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False) -> Iterator[str]:  # noqa: N803
        """Cut a text as jieba does, but never into a word that was rejected or deleted.

        Args:
            sentence: The text to cut.
            cut_all: Whether to give every word that the text contains, even those that overlap.
            HMM: Whether jieba may guess words that are in no dictionary.
            use_paddle: Whether to use jieba's PaddlePaddle mode, if that is installed.

        Returns:
            The words, one at a time. `lcut` gives them as a list.
        """
        for word in super().cut(sentence, cut_all, HMM, use_paddle):
            if word in self._rejected or word in self._deleted:  # jieba's HMM has put it together again
                yield from super().cut(word, HMM=False)
            else:
                yield word

    def get_DAG(self, sentence: str) -> dict[int, list[int]]:  # noqa: N802
        """As jieba's, but without terms that would start or end inside a run of letters or digits, as `air` in
        `chair`.

        Args:
            sentence: The text to find words in.

        Returns:
            For each position, the last positions of the words that start there.
        """
        graph: dict[int, list[int]] = super().get_DAG(sentence)
        if inside := {match.start() for match in _INSIDE_A_RUN.finditer(sentence)}:
            for start, lasts in graph.items():
                if lasts[-1] > start:
                    graph[start] = [
                        last
                        for last in lasts
                        if not (start in inside or last + 1 in inside) or self._own.get(sentence[start : last + 1], 1)
                    ] or [start]
        return graph

    def add_word(self, word: str, freq: int | str | None = None, tag: str | None = None) -> None:
        """Add a word to this tokenizer only. The channel's lexicon does not change.

        Args:
            word: The word to add.
            freq: Its frequency. By default, enough to keep it whole. 0 deletes the word, and unlike in jieba, that
                affects no other tokenizer.
            tag: Its part of speech, if you want to give one.
        """
        self.check_initialized()
        with self.lock:
            self._release(word)
            if freq is not None and int(freq) == 0:
                self.FREQ[word] = 0
                self._deleted.add(word)
            else:
                self._deleted.discard(word)
                super().add_word(word, freq, tag)
            self._rule(word)

    def _apply(self) -> None:
        words = self._follower.copy
        if words is not self._words:
            words.unapplied.update(self._own)
            self._words = words
        for word in list(words.unapplied):
            self._rule(word)
            words.unapplied.discard(word)
        self._version: int = words.version

    def _rule(self, word: str) -> None:
        """A term adds to jieba's total as its line of our export would, so that both cut alike."""
        self.total -= self._in_total.pop(word, 0)
        if (entry := self._words.get(word)) is None:
            self._release(word)
            return
        own = self._own.setdefault(word, self.FREQ.get(word, 0))
        if entry.state == "rejected":
            self.FREQ[word] = 0
            self._rejected.add(word)
            return
        for end in range(1, len(word)):
            self.FREQ.setdefault(word[:end], 0)
        self.FREQ[word] = max(own, JIEBA_FREQUENCY)
        if is_written(word, "jieba"):
            self.total += self._in_total.setdefault(word, self.FREQ[word])
        self._rejected.discard(word)
        if entry.type:
            self.user_word_tag_tab[word] = entry.type

    def _release(self, word: str) -> None:
        if word in self._own:
            self.FREQ[word] = self._own[word]
            self._rejected.discard(word)
            del self._own[word]
