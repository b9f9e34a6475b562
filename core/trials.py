"""The guard on all that a channel learns from people: it is used only while it does no worse on held-out examples."""

import zlib

import msgspec

FOLDS = 5


class Trial(msgspec.Struct, frozen=True):
    """One score, the higher the better, `before` and `after` learning. Neither saw the `held_out` of the `examples`."""

    examples: int = 0
    held_out: int = 0
    before: float = 0.0
    after: float = 0.0

    @property
    def passed(self) -> bool:
        return self.examples > 0 and self.after >= self.before


def fold_of(key: str) -> int:
    """It depends on nothing but the example, so every worker holds out the same ones."""
    return zlib.crc32(key.encode(errors="replace")) % FOLDS
