"""Making IK load the file again. After a failed download it has no remote words, yet keeps the ETag.

IK also reloads when Last-Modified differs, so that header is sent, with a new time, when a reload is wanted.
"""

import hashlib
from email.utils import formatdate
from pathlib import Path

from shengci.services.store.connection import Store

_DOWNLOAD_SECONDS = 15
"""IK asks for the file this soon after the HEAD that announced a change, and polls again only after a minute."""


class Reloads:
    """Counts, for all servers, the changes announced to a client and the downloads that it finished.

    Nodes behind one proxy are one client, and reload together.
    """

    def __init__(self, store: Store, channel: str) -> None:
        self._base = store.key(channel, "search:reloads")
        self._script = store.client(channel).script(Path(__file__).with_name("reloads.lua"), self._base)

    def on_poll(self, client: str, *, has_etag: bool, last_modified: str | None) -> tuple[bool, str | None]:
        """Whether to announce a change, and the Last-Modified to send, given what the client holds."""
        wanted_since = self._run("poll", client, _DOWNLOAD_SECONDS)
        wanted = formatdate(wanted_since, usegmt=True) if wanted_since else None
        if is_due := not has_etag or wanted not in (None, last_modified):
            self._run("announced", client)
        return is_due, wanted

    def on_download(self, client: str) -> None:
        self._run("downloaded", client)

    def ask_everyone(self) -> None:
        self._script("everyone", keys=[self._base + ":all"])

    def _run(self, action: str, client: str, *arguments: int) -> int:
        name = hashlib.blake2b(client.encode(), digest_size=8).hexdigest()
        return int(self._script(action, *arguments, keys=[f"{self._base}:{name}", self._base + ":all"]) or 0)
