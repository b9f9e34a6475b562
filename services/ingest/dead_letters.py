"""Messages that could not be read, kept with their position and the reason."""

from collections.abc import Iterator

import msgspec

from shengci.services.windows.keys import StreamKeys

MAX_PAYLOAD = 16_384


class DeadLetter(msgspec.Struct, frozen=True):
    position: str
    reason: str
    payload: bytes
    size: int
    """Of the whole message. The payload is only its start if that is over MAX_PAYLOAD."""
    replayable: bool
    """Whether the payload is a whole message. A table's row is kept as a JSON object."""
    ts: float | None
    """Kafka's time for the message."""
    row: tuple[str, int] | None = None
    """For a file's row, the name by which the file is remembered, and the row's place in it."""
    possible_authors: tuple[str, ...] = ()
    """For a payload that is not JSON, the pseudonyms of the phone numbers and the like that were masked in it."""

    @classmethod
    def of(
        cls,
        position: str,
        reason: str,
        payload: bytes,
        *,
        is_message: bool,
        ts: float | None = None,
        row: tuple[str, int] | None = None,
    ) -> "DeadLetter":
        printable = [text[:1000].encode(errors="replace").decode() for text in (position, reason)]
        return cls(
            printable[0],
            printable[1],
            payload[:MAX_PAYLOAD],
            len(payload),
            is_message and len(payload) <= MAX_PAYLOAD,
            ts,
            row,
        )


def read_dead_letters(keys: StreamKeys) -> Iterator[tuple[str, DeadLetter]]:
    """Oldest first, each with its id."""
    after = "-"
    while entries := keys.redis.xrange(keys["dead"], after, count=500):
        for entry_id, fields in entries:
            yield entry_id.decode(), msgspec.msgpack.decode(fields[b"letter"], type=DeadLetter)
        after = f"({entries[-1][0].decode()}"
