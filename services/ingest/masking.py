"""What a channel may store of records and dead letters: personal data is starred out, and authors get pseudonyms."""

import hashlib
import json
import re
import secrets
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from shengci.lexicon.personal import MASK, masked
from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.records.decoder import UnreadableError, parse_json, rename_author, schema_frame
from shengci.services.windows.keys import StreamKeys

_LONGEST_CUE = 16
_PSEUDONYM = re.compile("[0-9a-f]{8}~[0-9a-f]{8}")
_ESCAPED_CHARACTER = re.compile(r"\\u(?!00[0-7]|d[89a-f])([0-9a-f]{4})", re.IGNORECASE)


class Pseudonyms(dict[str | None, str]):
    """Each author's keyed hash; "" for none. The key is random, and differs from channel to channel.

    The first part is made from the author's CRC-32, which is all that the archive of format 2 kept. So an author
    is the same one before and after the migration.
    """

    def __init__(self, keys: StreamKeys) -> None:
        super().__init__({None: "", "": ""})
        self._keys, self._key = keys, b""

    def __missing__(self, author: str) -> str:
        # A replayed dead letter has its pseudonym already.
        if _PSEUDONYM.fullmatch(author):
            return author
        name = author.encode(errors="replace")
        return self.setdefault(author, f"{self.first_part(zlib.crc32(name))}~{self._hash(name)}")

    def first_part(self, crc: int) -> str:
        return self._hash(crc.to_bytes(4))

    def _hash(self, value: bytes) -> str:
        self._key = self._key or self._stored_key()
        return hashlib.blake2b(value, key=self._key, digest_size=4).hexdigest()

    def _stored_key(self) -> bytes:
        redis, name = self._keys.redis, self._keys["author_key"]
        while not (key := redis.get(name)):
            redis.set(name, secrets.token_bytes(32), nx=True)
        return bytes(key)


def masked_letters(letters: Sequence[DeadLetter], pseudonyms: Pseudonyms, author_field: str | None) -> list[DeadLetter]:
    """JSON stays JSON, so that it can be replayed."""
    reasons = masked([letter.reason for letter in letters])
    return [
        _with_masked_payload(replace(letter, reason=reason), pseudonyms, author_field)
        for letter, reason in zip(letters, reasons, strict=True)
    ]


def readable(payload: bytes) -> str:
    """A payload as text, with JSON's escapes for Chinese undone. Bytes that are not UTF-8 become surrogates."""
    return _ESCAPED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), payload.decode(errors="surrogateescape"))


def _with_masked_payload(letter: DeadLetter, pseudonyms: Pseudonyms, author_field: str | None) -> DeadLetter:
    frame = schema_frame(payload := letter.payload)
    with suppress(UnreadableError, RecursionError):
        if isinstance(parsed := parse_json(payload[len(frame) :]), dict | list):
            clean = _masked_json(rename_author(parsed, author_field, pseudonyms.__getitem__))
            written = json.dumps(clean, ensure_ascii=False).encode(errors="backslashreplace")
            return letter if clean == parsed else replace(letter, payload=frame + written)
    [text] = masked([raw := readable(payload)])
    if text == raw:
        return letter
    # Any of what was masked may be the author, by whom the letter may have to be found and erased.
    starred = {raw[found.start() : found.end()] for found in re.finditer(f"{re.escape(MASK)}+", text)}
    authors = tuple(sorted(map(pseudonyms.__getitem__, starred)))
    return replace(letter, payload=text.encode(errors="surrogateescape"), possible_authors=authors)


def _masked_json(value: Any) -> Any:
    """Each value is masked with its field's name before it, which may say what a number is, as 电话 does."""
    texts: list[str] = []
    _with_leaves(value, lambda name, leaf: texts.append(f"{name}:{leaf}"))
    clean = iter(masked(texts))

    def masked_leaf(name: str, leaf: str | int) -> str | int:
        text = next(clean)[len(name) + 1 :]
        return leaf if text == str(leaf) or _PSEUDONYM.fullmatch(str(leaf)) else text

    return _with_leaves(value, masked_leaf)


def _with_leaves(value: Any, change: Callable[[str, str | int], object], name: str = "") -> Any:
    if isinstance(value, dict):
        return {inner: _with_leaves(each, change, inner[-_LONGEST_CUE:]) for inner, each in value.items()}
    if isinstance(value, list):
        return [_with_leaves(each, change, name) for each in value]
    return change(name, value) if type(value) in (str, int) else value
