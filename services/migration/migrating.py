"""Opening a store for a command that writes. One that only reads takes older data as it finds it."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import redis

from shengci.core.errors import ShengciError
from shengci.services.settings import Settings
from shengci.services.store.connection import FORMAT_VERSION, Store, open_store

_QUIET_SECONDS = 7
"""A busy mine worker shows itself every five."""
_PATIENCE_SECONDS = 30

log = logging.getLogger("shengci")


@contextmanager
def open_to_write(settings: Settings, *, waits_for_ever: bool = False) -> Iterator[Store]:
    with open_store(settings) as store:
        if store.format < FORMAT_VERSION:
            _wait_for_older_workers(store, math.inf if waits_for_ever else _PATIENCE_SECONDS)
            _migrate(store, settings)
        yield store


def _migrate(store: Store, settings: Settings) -> None:
    """Any number of processes may do this at once, or stop half way."""
    from shengci.services.migration.format_3 import migrate_channel

    if (stored := store.check()) < FORMAT_VERSION:
        log.info("Bringing the data in Redis from format %d to %d.", stored, FORMAT_VERSION)
    if stored < 2:
        for channel in store.channels():
            store.client(channel).script(Path(__file__).with_name("format_2.lua"), store.key(channel, ""))()
        _set_format(store, 2)
    if stored < 3:
        for channel in store.channels():
            migrate_channel(store, settings.for_channel(channel))
        store.erase_old_writes()
        _set_format(store, 3)
    store.check()


def _set_format(store: Store, version: int) -> None:
    client, key = store.shared("format")
    client.script(Path(__file__).with_name("set_format.lua"), key)(version)


def _wait_for_older_workers(store: Store, patience: float) -> None:
    if store.server and store.server.was_started_here:
        return
    channels, started, has_said = store.channels(), time.monotonic(), False
    # The line above has just touched one of the keys that are watched.
    while (quiet := _seconds_since_a_worker(store, channels)) < _QUIET_SECONDS and store.check() < FORMAT_VERSION:
        waited = time.monotonic() - started
        if waited > patience:
            raise ShengciError(
                f"Workers of an older release are still using Redis at {store.address}: stop them, and run this again."
            )
        if not has_said and quiet + 2 < waited:
            log.warning("Waiting for the workers of an older release to stop, before their data is migrated.")
            has_said = True
        time.sleep(0.5)


def _seconds_since_a_worker(store: Store, channels: list[str]) -> float:
    """Older workers do not announce themselves, so this goes by the keys that each role keeps using."""

    def idle(client: Any, key: str) -> float:
        try:
            seconds = client.object("IDLETIME", key)
        except redis.ResponseError:
            # Under an LFU policy Redis keeps no idle times.
            return math.inf
        return math.inf if seconds is None else float(seconds)

    registry, times = idle(*store.shared("channels")), list[float]()
    for channel in channels:
        client = store.client(channel)
        jobs, files, changes = (
            idle(client, store.key(channel, name)) for name in ("stream:jobs", "stream:files:rows", "lexicon:changes")
        )
        # A server reads both of these all the time. `status` reads only the one, and a user's program only the other.
        serving = registry if changes == math.inf else max(registry, changes)
        now = store.version_now(channel) / 10**6
        partitions = (now - float(end.split()[1]) for end in client.hvals(store.key(channel, "stream:ends")))
        batches = (now - float(delay.split()[2]) for delay in client.hvals(store.key(channel, "stream:delays")))
        times += jobs, files, serving, *partitions, *batches
    return min(times, default=math.inf)
