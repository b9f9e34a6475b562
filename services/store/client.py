"""Commands to the primary of one hash slot, and what Redis's errors mean to us."""

import hashlib
import logging
import math
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

import redis
from redis import exceptions
from redis.commands import CoreCommands

from shengci.services.store.topology import Replication, Topology

_REDIRECTS = (exceptions.AskError, exceptions.TryAgainError)
"""MOVED is a kind of ASK. With each of these, the command has not run."""
_PASSING = (
    *_REDIRECTS,
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.OutOfMemoryError,
    exceptions.ReadOnlyError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
)
_PASSING_CODES = ("BUSY", "MISCONF", "NOREPLICAS", "UNBLOCKED")

_CLIENT_SETTINGS = re.compile(r"<redis\.client\.Redis\(.*?> - \S+?: ")

_REDIRECT_SECONDS = 10
_REPLICA_MS = 3000
_MEMORY_SHARE = 0.75

Returned = TypeVar("Returned")

log = logging.getLogger("shengci")


class RedisOutageError(redis.RedisError):
    """Redis is down, loading, busy, full or failing over. A write may have been applied all the same."""


def cause_of(error: Exception) -> str:
    # A failed pipeline's message quotes its command, which may hold users' text; Sentinel's, each client's settings.
    return _CLIENT_SETTINGS.sub("", str(error).rpartition("caused error: ")[2]).rstrip(".")


def _may_pass(error: Exception) -> bool:
    return isinstance(error, _PASSING) or getattr(error, "status_code", None) in _PASSING_CODES


class OptionalCommands:
    """INFO and WAIT, which proxies and hosted servers may forbid. Each is tried once, and its lack is logged once."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._allowed: dict[str, bool] = {}
        self._lock = threading.Lock()

    def allows_info(self, primary: Any) -> bool:
        lacking = "its version, its free memory and its replicas are unknown, and a failover can lose the latest writes"
        return self._allows(primary, "INFO", ["replication"], lacking)

    def allows_wait(self, primary: Any) -> bool:
        lacking = "writes are acknowledged before its replica has them, and a failover can lose the latest ones"
        return self._allows(primary, "WAIT", [0, 1], lacking)

    def _allows(self, primary: Any, command: str, arguments: list[Any], lacking: str) -> bool:
        if command in self._allowed:
            return self._allowed[command]
        try:
            primary.execute_command(command, *arguments)
        except redis.ResponseError as error:
            if _may_pass(error):
                raise
            # A primary that was just demoted knows WAIT, and refuses it as any replica does.
            if "replica instances" in str(error):
                return True
            with self._lock:
                if command not in self._allowed:
                    remedy = f"Allow {command} (`+{command.lower()}` in an ACL), or connect without a proxy"
                    log.warning("Redis at %s refuses %s, so %s. %s.", self._address, command, lacking, remedy)
                self._allowed[command] = False
        return self._allowed.setdefault(command, True)


class Client(CoreCommands):
    """Replies are bytes. It repeats only what Redis refused to run, and raises RedisOutageError for what may pass."""

    def __init__(self, topology: Topology, key: str, optional: OptionalCommands) -> None:
        self._topology, self._key, self._optional = topology, key, optional
        self._waiting: dict[int, float] = {}
        self._memory_checked, self._nearly_full = -math.inf, False

    def execute_command(self, *arguments: Any, **options: Any) -> Any:
        return self.run(lambda primary: primary.execute_command(*arguments, **options))

    def pipeline(self, *, transaction: bool = False) -> "Pipeline":
        """Redis refuses a transaction when it is full, even one that only reads."""
        return Pipeline(self, transaction)  # type: ignore[abstract]

    def script(self, path: Path, prefix: str) -> "Script":
        return Script(self, *_source_and_digest(path), prefix)

    def run(self, call: Callable[[Any], Returned]) -> Returned:
        """`call` is given redis-py's client of the primary."""
        thread = threading.get_ident()
        self._waiting[thread] = started = time.monotonic()
        try:
            while True:
                primary = None
                try:
                    primary = self._topology.primary(self._key)
                    return call(primary)
                except (redis.RedisError, exceptions.RedisClusterException) as error:
                    if not _may_pass(error):
                        raise
                    self._topology.refresh(primary)
                    if not isinstance(error, _REDIRECTS):
                        raise RedisOutageError(cause_of(error)) from error
                    if time.monotonic() - started > _REDIRECT_SECONDS:
                        raise RedisOutageError("its slot is moving to another shard") from error
                    time.sleep(0.05)
        finally:
            self._waiting.pop(thread, None)

    def run_replicated(self, *command: Any) -> Any:
        """The reply to a write, once a failover would keep that write."""

        def call(primary: Any) -> Any:
            if not (before := self.replicas_to_await(primary)):
                return primary.execute_command(*command)
            # WAIT speaks only of its own connection.
            both = primary.pipeline(transaction=False).execute_command(*command).wait(before.replicas, _REPLICA_MS)
            reply, copies = both.execute()
            if copies < before.replicas:
                after = self._topology.replication(primary)
                if after.primary != before.primary or copies < after.replicas:
                    raise RedisOutageError("its replica has not confirmed the write")
            return reply

        return self.run(call)

    def replicas_to_await(self, primary: Any) -> Replication | None:
        """None if there is no replica, or no way to hear from it."""
        if not self._optional.allows_info(primary):
            return None
        replication = self._topology.replication(primary)
        return replication if replication.replicas and self._optional.allows_wait(primary) else None

    def longest_wait(self) -> float:
        """For how many seconds the oldest command in flight has had no reply."""
        now = time.monotonic()
        return now - min(self._waiting.copy().values(), default=now)

    def is_nearly_full(self) -> bool:
        """Whether what is left of `maxmemory` should be kept for mining, which is what frees it."""
        if time.monotonic() - self._memory_checked > 0.05:
            with suppress(redis.ResponseError):
                memory = self.execute_command("INFO", "memory")
                self._nearly_full = 0 < _MEMORY_SHARE * memory.get("maxmemory", 0) < memory["used_memory"]
            self._memory_checked = time.monotonic()
        return self._nearly_full


class Pipeline(CoreCommands):
    """It may be sent twice, so unless it is a transaction it should only read."""

    def __init__(self, client: Client, transaction: bool) -> None:
        self._client, self._transaction = client, transaction
        self._commands: list[tuple[tuple[Any, ...], dict[str, Any]]] = []

    def execute_command(self, *arguments: Any, **options: Any) -> Self:
        self._commands.append((arguments, options))
        return self

    def execute(self) -> Any:
        def call(primary: Any) -> Any:
            pipeline = primary.pipeline(self._transaction)
            for arguments, options in self._commands:
                pipeline.execute_command(*arguments, **options)
            return pipeline.execute()

        return self._client.run(call)


@cache
def _source_and_digest(path: Path) -> tuple[bytes, str]:
    source = path.read_bytes()
    return source, hashlib.sha1(source, usedforsecurity=False).hexdigest()


class Script:
    """Its first key is the prefix of those that it uses.

    No key has that name, so a cluster refuses the script while the slot is moving, and never runs half of it.
    """

    def __init__(self, client: Client, source: bytes, digest: str, prefix: str) -> None:
        self._client, self._source, self._digest, self._prefix = client, source, digest, prefix

    def __call__(self, *arguments: Any, keys: Sequence[str] = (), replicated: bool = False) -> Any:
        send = self._client.run_replicated if replicated else self._client.execute_command
        rest = 1 + len(keys), self._prefix, *keys, *arguments
        try:
            return send("EVALSHA", self._digest, *rest)
        except exceptions.NoScriptError:
            return send("EVAL", self._source, *rest)
