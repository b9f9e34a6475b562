"""A lexicon as IK's remote dictionary."""

import hashlib
import threading
from collections.abc import Iterable
from typing import NamedTuple

from shengci.lexicon.folding import fold
from shengci.lexicon.formats import dictionary_lines
from shengci.lexicon.terms import Entry


class Head(NamedTuple):
    digest: int
    size: int

    @property
    def etag(self) -> str:
        return f'"{self.digest:032x}"'


class IkFile:
    """One thread may `update` it while others read.

    The digest is the XOR of each term's own: it depends on content alone, and a change costs the same at any size.
    """

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.head = Head(0, 0)
        self._lines: dict[str, bytes] = {}
        self._body = self.head, b""
        self._changing, self._joining = threading.Lock(), threading.Lock()
        self.update(entries)

    def update(self, entries: Iterable[Entry]) -> None:
        with self._changing:
            digest, size = self.head
            for entry in entries:
                key, new = fold(entry.text), b""
                old = self._lines.pop(key, b"")
                if entry.state == "active" and (words := sorted(dictionary_lines([entry], "ik", []))):
                    self._lines[key] = new = "\n".join([*words, ""]).encode()
                digest, size = digest ^ _digest(old) ^ _digest(new), size - len(old) + len(new)
            self.head = Head(digest, size)

    def read(self) -> tuple[Head, bytes]:
        with self._joining:
            if self._body[0] != self.head:
                with self._changing:
                    head, lines = self.head, list(self._lines.values())
                self._body = head, b"".join(sorted(lines))
            return self._body


def _digest(lines: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(lines, digest_size=16).digest()) if lines else 0
