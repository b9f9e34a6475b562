"""A message's entities, as the messages of the entities topic."""

from collections.abc import Iterator

import msgspec

from shengci.recognizer.entities import Entity

MAX_ECHOED_CHARACTERS = 50_000
MAX_ENTITIES = 4000

KeyValue = tuple[bytes, bytes]
"""One part of a result, as Kafka gets it. The key is the same however often the message is tagged."""

_encode = msgspec.json.Encoder().encode


class Origin(msgspec.Struct, gc=False, omit_defaults=True):
    topic: str
    partition: int
    offset: int
    row: int | None = None
    """For a change feed's message, which of its records this is."""

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}" + (f"#{self.row}" if self.row else "")


class TaggedMessage(msgspec.Struct, gc=False):
    source: Origin
    id: str | None
    text: str | None
    entities: list[Entity]
    lexicon_version: int
    part: int = 0
    parts: int = 1


def size_of(part: KeyValue) -> int:
    return len(part[0]) + len(part[1])


def fitted(result: TaggedMessage, room: int) -> tuple[list[KeyValue], bool]:
    """The fullest form whose parts each fit in `room` bytes, else the smallest; and whether it had to be reduced.

    No entity is ever left out. The first part is the largest, so a topic that takes it takes them all.
    """
    text = result.text if len(result.text or "") <= MAX_ECHOED_CHARACTERS else None
    parts = _parts(result, result.id, text, MAX_ENTITIES)
    if size_of(parts[0]) <= room:
        return parts, False
    for parts in _reduced_forms(result):
        if size_of(parts[0]) <= room:
            break
    return parts, True


def _reduced_forms(result: TaggedMessage) -> Iterator[list[KeyValue]]:
    """Without the text, in ever more parts; then the same without the id. `source` leads to both."""
    for identity in (result.id, None):
        entities_each = min(len(result.entities), MAX_ENTITIES) or 1
        while entities_each:
            yield _parts(result, identity, None, entities_each)
            entities_each //= 2


def _parts(result: TaggedMessage, identity: str | None, text: str | None, entities_each: int) -> list[KeyValue]:
    source, entities, version = result.source, result.entities, result.lexicon_version
    key = str(source).encode()
    if len(entities) <= entities_each:
        return [(key, _encode(TaggedMessage(source, identity, text, entities, version)))]
    starts = range(0, len(entities), entities_each)
    values = [
        _encode(
            TaggedMessage(source, identity, text, entities[start : start + entities_each], version, part, len(starts))
        )
        for part, start in enumerate(starts)
    ]
    later = [(b"%b:%d" % (key, part), value) for part, value in enumerate(values) if part]
    # JSON may end in spaces.
    return [(key, values[0].ljust(max(map(size_of, later)) - len(key))), *later]
