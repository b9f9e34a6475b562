"""The states of a channel's items in Redis. append.lua changes them in the step that stores their rows."""

import struct
from collections.abc import Iterable, Sequence

from shengci.services.records.decoder import Record
from shengci.services.records.items import ItemState, followed, keys_of
from shengci.services.windows.keys import StreamKeys

_STATE = struct.Struct("<QQIIQ?3x")
_ABSENT = bytes(_STATE.size)
_KEYS_AT_ONCE = 5000


def follow_items(keys: StreamKeys, records: Sequence[Record]) -> tuple[Sequence[Record], bytes]:
    """The records that add something; and for append.lua each key that was read, with its old state and its new."""
    if not (of_items := [record for record in records if record.item or record.change]):
        return records, b""
    names = _names(of_items)
    packed = (
        state
        for start in range(0, len(names), _KEYS_AT_ONCE)
        for state in keys.redis.hmget(keys["items"], names[start : start + _KEYS_AT_ONCE])
    )
    old = dict(zip(names, packed, strict=True))
    states = {name: ItemState(*_STATE.unpack(state)) for name, state in old.items() if state}
    kept = list(followed(records, states))
    new = {name: _STATE.pack(*state) for name, state in states.items()}
    return kept, b"".join([name.encode() + (old[name] or _ABSENT) + new.get(name, _ABSENT) for name in names])


def forget_items(keys: StreamKeys, records: Iterable[Record]) -> None:
    """So that a corrected reading of these records is not taken for a change that adds nothing."""
    names = _names(records)
    for start in range(0, len(names), _KEYS_AT_ONCE):
        keys.redis.hdel(keys["items"], *names[start : start + _KEYS_AT_ONCE])


def _names(records: Iterable[Record]) -> list[str]:
    return list({key for record in records for key in keys_of(record)})
