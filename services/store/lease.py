"""A right that one process holds at a time, and that lapses if the process dies."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import redis

_RETRY_SECONDS = 0.05


class Lease:
    def __init__(self, client: Any, prefix: str, name: str, *, seconds: float) -> None:
        self._redis, self._seconds, self._token = client, seconds, secrets.token_hex(8)
        self._keys = [prefix + name, f"{prefix}{name}:count"]
        self._script = client.script(Path(__file__).with_name("lease.lua"), prefix)

    def take(self, seconds: float | None = None, *, replicated: bool = False) -> int | None:
        """Take or renew it. Gives how many times it has been taken, or None while another holds it."""
        milliseconds = round((seconds or self._seconds) * 1000)
        count: int | None = self._script(self._token, milliseconds, keys=self._keys, replicated=replicated)
        return count

    def release(self) -> None:
        self._script(self._token, 0, keys=self._keys)

    def is_held(self) -> bool:
        """By anyone, this process included."""
        return self.count_if_free() is None

    def count_if_free(self) -> int | None:
        """How many times it has been taken, or None while it is held."""
        holder, count = self._redis.mget(self._keys)
        return None if holder else int(count or 0)

    def count(self) -> int:
        return int(self._redis.get(self._keys[1]) or 0)

    @contextmanager
    def held(self) -> Iterator[int]:
        """Wait for it, and keep renewing it. Gives what `take` gave."""
        while (count := self.take()) is None:
            time.sleep(_RETRY_SECONDS)
        finished = threading.Event()

        def renew() -> None:
            while not finished.wait(self._seconds / 5):
                with suppress(redis.RedisError):
                    self.take()

        (renewing := threading.Thread(target=renew, daemon=True)).start()
        try:
            yield count
        finally:
            finished.set()
            renewing.join()
            with suppress(redis.RedisError):
                self.release()
