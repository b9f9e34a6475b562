"""A record as a channel stores it. Light to import: no kernels."""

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

    @property
    def time(self) -> float:
        """What places it in a pane."""
        return self.ts or self.arrived or 0.0
