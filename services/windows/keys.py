"""The Redis keys of a channel's stream. docs/storage.md says what each holds."""

from pathlib import Path
from typing import Any, Literal

from shengci.services.store.connection import Store

JOB_GROUP = "miners"
DIRECT = "direct"
"""The source of batches that have no position: POSTs, standard input, replayed dead letters."""

PaneSet = Literal["", "direct:", "files:"]
"""The start of the names of open panes. Each kind of source has its own, so that none seals or holds another's."""
KAFKA_PANES: PaneSet = ""
DIRECT_PANES: PaneSet = "direct:"
FILE_PANES: PaneSet = "files:"
LIVE_PANE_SETS = (KAFKA_PANES, DIRECT_PANES)
"""Those that close by event time, and so can have late records."""


class StreamKeys:
    def __init__(self, store: Store, channel: str) -> None:
        self.redis = store.client(channel)
        self.base = store.key(channel, "stream:")

    def __getitem__(self, name: str) -> str:
        return self.base + name

    def script(self, path: Path) -> Any:
        return self.redis.script(path, self.base)
