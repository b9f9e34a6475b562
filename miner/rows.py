"""A record as a channel stores it. Light to import: no kernels."""

from collections.abc import Sequence

import msgspec


class Row(msgspec.Struct, array_like=True, gc=False):
    ts: float | None
    """Its own time or Kafka's, in epoch seconds. None if it has neither, or if that lies in the future."""
    text: str
    author: str = ""
    count: int = 1
    arrived: float | None = None
    """When it was read, if it has no `ts`."""
    from_file: bool = False
    """With no `ts`, a live message is still news on the day it arrives, but a file's row may be of any age."""
    is_returning: bool = False
    """It was counted before, and comes again only in case the archive has dropped it."""
    item: str = ""
    """The key of the catalogue item that it lists. A later version with the same key replaces this one."""
    is_deleted: bool = False
    """The item has left the catalogue. Such a row has no text."""
    brand: str = ""
    """As the record states it, such as `Josiny/卓诗尼`. A filler such as 其他 counts as none."""
    category: str = ""
    is_baseline: bool = False
    """It was known before the channel began, so nothing in it is ever news."""
    version: int = 0
    """How often its item had been edited or deleted. The highest is the current one, in whatever order rows come."""

    @property
    def time(self) -> float:
        """What places it in a pane."""
        return self.ts or self.arrived or 0.0


def current_rows(rows: Sequence[Row]) -> list[Row]:
    """In order, with only the last version of each item, and nothing of a deleted one."""
    latest: dict[str, Row] = {}
    for row in [row for row in rows if row.item]:
        if row.version >= latest.get(row.item, row).version:
            latest[row.item] = row
    return [row for row in rows if not row.item or (latest[row.item] is row and not row.is_deleted)]
