"""The connection to Redis, the names of keys, and the version of what is stored."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from shengci.core.errors import ShengciError
from shengci.services.settings import Settings, check_channel
from shengci.services.store.embedded import EmbeddedServer

FORMAT_VERSION = 1

OUTAGES = (redis.ConnectionError, redis.TimeoutError, redis.exceptions.OutOfMemoryError, redis.ReadOnlyError)
"""What Redis raises while it is down, loading, full or failing over. A write may have been applied all the same."""

_MEMORY_SHARE = 0.75

log = logging.getLogger("shengci")


class Store:
    """One Redis database under one prefix. It never retries by itself, and replies are bytes."""

    def __init__(self, url: str, *, prefix: str, password: str | None = None, server: EmbeddedServer | None = None):
        try:
            # redis-py's replies are typed as unions with awaitables, which no caller could use.
            self.redis: Any = redis.Redis.from_url(
                url,
                password=password,
                protocol=2,
                retry=Retry(NoBackoff(), 0),
                socket_connect_timeout=5,
                socket_timeout=30,
            )
        except ValueError:
            raise ShengciError("The Redis URL is not valid: write it as redis://HOST:PORT/DB or rediss://...") from None
        self.prefix = prefix
        self.server = server
        self._memory_checked, self._nearly_full = -math.inf, False

    @property
    def address(self) -> str:
        """Where the server is, without credentials."""
        options = self.redis.get_connection_kwargs()
        return str(options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}")

    def key(self, channel: str, name: str) -> str:
        """A channel's keys share one hash tag."""
        return f"{self.prefix}:{{{check_channel(channel)}}}:{name}"

    def script(self, path: Path) -> Any:
        """A Lua file, callable with `keys` and `args`."""
        return self.redis.register_script(path.read_text("utf-8"))

    def channels(self) -> list[str]:
        return sorted(name.decode() for name in self.redis.smembers(f"{self.prefix}:channels"))

    def register(self, channel: str) -> None:
        """Make a channel known to the mine and serve roles. Do this before each write to one that may be new."""
        with self.redis.pipeline() as pipeline:
            pipeline.set(f"{self.prefix}:format", FORMAT_VERSION, nx=True)
            pipeline.sadd(f"{self.prefix}:channels", check_channel(channel))
            pipeline.execute()

    def check(self) -> None:
        """Refuse a server that cannot be reached, or that holds data from a newer release."""
        try:
            stored = int(self.redis.get(f"{self.prefix}:format") or FORMAT_VERSION)
        except redis.RedisError as error:
            raise self.failure(error) from None
        if stored > FORMAT_VERSION:
            raise ShengciError(
                f"Redis at {self.address} holds format {stored}, and this release reads up to {FORMAT_VERSION}: "
                "upgrade shengci."
            )

    def failure(self, error: redis.RedisError) -> ShengciError:
        # A failed pipeline's message quotes its command, which may hold users' text.
        cause = str(error).rpartition("caused error: ")[2].rstrip(".")
        remedy = "Start it, or correct --redis" if isinstance(error, redis.ConnectionError) else "Check the server"
        return ShengciError(f"Cannot use Redis at {self.address}: {cause}. {remedy}.")

    def warn_if_unsafe(self) -> None:
        # INFO, since hosted servers often forbid CONFIG.
        with suppress(redis.ResponseError):
            info = self.redis.info()
            if info.get("maxmemory") and info.get("maxmemory_policy", "").startswith("allkeys"):
                log.warning("Redis may evict the lexicon when it is full: set maxmemory-policy to noeviction.")
            if not info.get("aof_enabled"):
                log.warning("Redis has no append-only file, so a crash loses recent changes: set appendonly yes.")

    def is_nearly_full(self) -> bool:
        """Whether what is left of `maxmemory` should be kept for mining, which is what frees it."""
        if time.monotonic() - self._memory_checked > 0.05:
            with suppress(redis.ResponseError):
                memory = self.redis.info("memory")
                self._nearly_full = 0 < _MEMORY_SHARE * memory.get("maxmemory", 0) < memory["used_memory"]
            self._memory_checked = time.monotonic()
        return self._nearly_full

    def revive(self) -> None:
        """After an outage: start the embedded server again if it has died."""
        if self.server:
            self.server.ensure_running()


@contextmanager
def open_store(settings: Settings) -> Iterator[Store]:
    """The user's Redis if one is set, else the embedded server of the data folder."""
    with ExitStack() as stack:
        if settings.redis:
            password = settings.redis_password and settings.redis_password.get_secret_value()
            store = Store(settings.redis.get_secret_value(), prefix=settings.key_prefix, password=password or None)
        else:
            server = EmbeddedServer(settings.data_dir)
            stack.enter_context(server.in_use())
            store = Store(server.url, prefix=settings.key_prefix, server=server)
        stack.callback(store.redis.close)
        store.check()
        try:
            yield store
        except redis.RedisError as error:
            raise store.failure(error) from None
