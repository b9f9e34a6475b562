"""The names that a team has given in lists, by `lexicon import` or `known`. No report calls one of them new."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Entry
from shengci.services.files.reader import read_dictionary
from shengci.services.lexicon_store.lexicon import Lexicon


def imported_entries(lexicon: Lexicon, keys: Sequence[str]) -> dict[str, Entry]:
    """Those of some keys that a channel has in a list, or as a baseline's brand. An import may have millions."""
    known = known_entries(lexicon.channel.known)
    imported = {
        key: stored.entry
        for key, stored in lexicon.get(keys).items()
        if stored.is_imported or (stored.stated and stored.stated.in_baseline)
    }
    return {key: known[key] for key in keys if key in known} | imported


@cache
def known_entries(paths: tuple[Path, ...]) -> dict[str, Entry]:
    """By key, what the dictionaries of `known` hold."""
    return {fold(entry.text): entry for path in paths for entry in read_dictionary(path)}
