"""A snapshot that follows a channel's lexicon, for recognizers in users' own programs."""

import threading
from collections.abc import Iterable

from shengci.lexicon.corrections import Corrections
from shengci.lexicon.folding import fold
from shengci.lexicon.names import Names
from shengci.lexicon.prefixes import PrefixTable
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry
from shengci.services.client.live_client import LiveClient
from shengci.services.client.remote import Address


class _Changes:
    def __init__(self) -> None:
        self.version = 0
        self.names, self.corrections = Names({}), Corrections()
        self.unapplied: dict[str, Entry] = {}

    def update(self, entries: Iterable[Entry]) -> None:
        self.unapplied.update((fold(entry.text), entry) for entry in entries)


class LiveLexicon(Snapshot, LiveClient[_Changes]):
    """A Snapshot that follows a channel's lexicon, with its types, rejections and corrections.

    The lexicon is loaded at once, and then followed in a background thread. In an outage, the last terms stay in use.
    To stop following, call `close`, or use it in a `with` block.

    Args:
        address: A server's URL, such as "http://127.0.0.1:8470"; the URL of its Redis; or a data folder.
        channel: The channel whose lexicon to follow.
        token: The server's token, if it has one.
        key_prefix: For Redis or a data folder, the service's setting of that name.
    """

    def __init__(
        self, address: Address, channel: str = "product", *, token: str | None = None, key_prefix: str = "shengci"
    ) -> None:
        self._load(address, channel, token, key_prefix, _Changes)
        super().__init__()
        self.lock = threading.RLock()
        self._changes = self._follower.copy
        self._keys: set[str] = set()
        self._apply()
        self._start()

    @property
    def table(self) -> PrefixTable:
        self._resume_if_forked()
        return self._table

    @table.setter
    def table(self, table: PrefixTable) -> None:
        self._table = table

    def _apply(self) -> None:
        """A fork may cut this short at any point, so doing it again must mend that."""
        changes = self._follower.copy
        if changes is not self._changes:
            changes.update([Entry(key, "candidate") for key in self._keys - changes.unapplied.keys()])
            self._changes = changes
        self._keys.update(changes.unapplied)
        self.update(changes.unapplied.values())
        self._keys.difference_update(key for key, entry in changes.unapplied.items() if entry.state == "candidate")
        changes.unapplied = {}
        self.version, self.names, self.corrections = changes.version, changes.names, changes.corrections
