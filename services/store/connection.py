"""The connection to Redis, the names of keys, and the version of what is stored."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import redis

from shengci.core.errors import ShengciError
from shengci.services.settings import Settings, check_channel
from shengci.services.store.client import Client, OptionalCommands, RedisOutageError, cause_of
from shengci.services.store.embedded import OLDEST_REDIS, EmbeddedServer, is_recent_enough
from shengci.services.store.topology import URL_FORMS, open_topology

FORMAT_VERSION = 3

_FROZEN_SECONDS = 4
# By the words, since Sentinel's client reports its causes only as text.
_REFUSED_LOGIN = re.compile("authenticat|password", re.IGNORECASE)

log = logging.getLogger("shengci")


class Store:
    """One Redis database under one prefix."""

    def __init__(self, url: str, *, prefix: str, password: str | None = None, server: EmbeddedServer | None = None):
        self.prefix, self.server = prefix, server
        self._topology = open_topology(url, password)
        self._clients: dict[str, Client] = {}
        self.address = self._topology.address
        self._optional = OptionalCommands(self.address)
        self.format = FORMAT_VERSION
        """That of the stored data, when it was last checked."""
        self._format, self._channels = f"{prefix}:format", f"{prefix}:channels"

    def key(self, channel: str, name: str) -> str:
        """A channel's keys share one hash tag."""
        return f"{self.prefix}:{{{check_channel(channel)}}}:{name}"

    def client(self, channel: str) -> Any:
        """For the keys of one channel. redis-py types replies as unions with awaitables, which no caller could use."""
        return self._client_of(self.key(channel, ""))

    def shared(self, name: str) -> tuple[Any, str]:
        """The client and the full name of a key that belongs to no channel."""
        key = f"{self.prefix}:{name}"
        return self._client_of(key), key

    def channels(self) -> list[str]:
        return sorted(name.decode() for name in self._client_of(self._channels).smembers(self._channels))

    def version_now(self, channel: str) -> int:
        """Redis's clock as a lexicon's version, in microseconds."""
        seconds, microseconds = self.client(channel).time()
        return int(seconds * 10**6 + microseconds)

    def register(self, channel: str) -> None:
        """Make a channel known to the mine and serve roles. Do this before each write to one that may be new."""
        registry = self._client_of(self._channels)
        if not registry.sismember(self._channels, check_channel(channel)):
            self._client_of(self._format).set(self._format, FORMAT_VERSION, nx=True)
            now, meta = self.version_now(channel), self.key(channel, "lexicon:meta")
            self.client(channel).run_replicated("HSETNX", meta, "registered_version", now)
            registry.run_replicated("SADD", self._channels, channel)

    def check(self) -> int:
        """Refuse a server that cannot be reached, is too old, or holds data from a newer release. Gives the format."""
        try:
            with suppress(redis.ResponseError):
                self._check_server(self._client_of(self._format).info("server"))
            stored = int(self._client_of(self._format).get(self._format) or FORMAT_VERSION)
        except redis.RedisError as error:
            raise self.failure(error) from None
        if stored > FORMAT_VERSION:
            raise ShengciError(
                f"Redis at {self.address} holds format {stored}, and this release reads up to {FORMAT_VERSION}: "
                "upgrade shengci."
            )
        self.format = stored
        return stored

    def erase_old_writes(self) -> bool:
        """Have the embedded server's files hold only what it holds now. False for a user's own Redis."""
        if self.server:
            self.server.rewrite_files()
        return self.server is not None

    def cause(self, error: Exception) -> str:
        return (self.server and self.server.disk_trouble()) or cause_of(error)

    def failure(self, error: redis.RedisError) -> ShengciError:
        unreachable = isinstance(error.__cause__, redis.ConnectionError | redis.exceptions.RedisClusterException)
        remedy = "Start it, or correct --redis" if unreachable and not self.server else "Check the server"
        if _REFUSED_LOGIN.search(str(error)):
            remedy = "Correct the user and the password"
        return ShengciError(f"Cannot use Redis at {self.address}: {self.cause(error)}. {remedy}.")

    def warn_if_unsafe(self) -> None:
        # INFO, since hosted servers often forbid CONFIG.
        with suppress(redis.RedisError):
            # This logs it if INFO or WAIT is refused.
            registry = self._client_of(self._channels)
            registry.run(registry.replicas_to_await)
            infos = [primary.info() for primary in self._topology.primaries()]
            if any(info.get("maxmemory_policy", "noeviction") != "noeviction" for info in infos):
                log.warning("Redis may evict shengci's keys when it is full: set maxmemory-policy to noeviction.")
            if not all(info.get("aof_enabled") for info in infos):
                log.warning("Redis has no append-only file, so a crash loses recent changes: set appendonly yes.")

    def ping(self) -> None:
        """Redis also refuses a PING while it cannot write to its disk."""
        if self.server and (trouble := self.server.disk_trouble()):
            raise RedisOutageError(trouble)
        self._client_of(self._channels).ping()

    def is_frozen(self) -> bool:
        """Whether a reply is long overdue. The command itself fails only much later."""
        return any(client.longest_wait() > _FROZEN_SECONDS for client in self._clients.copy().values())

    def revive(self) -> None:
        """After an outage: start the embedded server again if it has died, unless its next write would end it too."""
        if self.server and not self.server.disk_trouble():
            self.server.ensure_running()

    def close(self) -> None:
        self._topology.close()

    def _check_server(self, info: dict[str, Any]) -> None:
        version, mode = str(info["redis_version"]), info.get("redis_mode", info.get("server_mode"))
        if not is_recent_enough(version):
            raise ShengciError(f"Redis at {self.address} is version {version}: use {OLDEST_REDIS} or later.")
        if mode in ("cluster", "sentinel") and mode != self._topology.mode:
            raise ShengciError(f"Redis at {self.address} runs in {mode} mode: write its URL as {URL_FORMS[mode]}.")

    def _client_of(self, key: str) -> Any:
        if key not in self._clients:
            self._clients.setdefault(key, Client(self._topology, key, self._optional))  # type: ignore[abstract]
        return self._clients[key]


@contextmanager
def open_store(settings: Settings) -> Iterator[Store]:
    """The user's Redis if one is set, else the embedded server of the data folder. Older data is not migrated."""
    with ExitStack() as stack:
        if settings.redis:
            password = settings.redis_password and settings.redis_password.get_secret_value()
            store = Store(settings.redis.get_secret_value(), prefix=settings.key_prefix, password=password or None)
        else:
            server = EmbeddedServer(settings.data_dir)
            stack.enter_context(server.in_use())
            store = Store(server.url, prefix=settings.key_prefix, server=server)
        stack.callback(store.close)
        try:
            store.check()
            yield store
        except redis.RedisError as error:
            raise store.failure(error) from None
