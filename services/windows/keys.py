"""The Redis keys of a channel's stream. docs/storage.md says what each holds."""

from pathlib import Path
from typing import Any

from shengci.services.store.connection import Store

JOB_GROUP = "miners"
DIRECT = "direct"
"""The source of batches that have no position: POSTs, standard input, replayed dead letters."""


class StreamKeys:
    def __init__(self, store: Store, channel: str) -> None:
        self.store = store
        self.base = store.key(channel, "stream:")

    def __getitem__(self, name: str) -> str:
        return self.base + name

    def script(self, path: Path) -> Any:
        """A Lua file. Its one key is the prefix of all others, which share its hash slot."""
        script = self.store.script(path)
        return lambda *arguments: script(keys=[self.base], args=arguments)
