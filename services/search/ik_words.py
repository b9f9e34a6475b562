"""A release as IK's words, and the marker by which a node shows that it has loaded them."""

import hashlib
from collections.abc import Collection, Iterable

from shengci.lexicon.formats import dictionary_lines
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.stored import Release

_FIRST_RARE_CHARACTER = 0x3500


def words_of(entries: Iterable[Entry]) -> set[str]:
    return set(dictionary_lines((entry for entry in entries if entry.state == "active"), "ik", []))


def words_in(releases: Releases, release: Release | None) -> set[str]:
    return words_of(releases.read(release)) if release else set()


def marker_of(words: Collection[str]) -> str:
    """Eight rare characters that depend on the words alone. No real text holds them."""
    digest = hashlib.blake2b("\n".join(sorted(words)).encode(), digest_size=8).digest()
    return "".join(chr(_FIRST_RARE_CHARACTER + byte) for byte in digest)
