"""What users' programs share when they follow a lexicon: loading it, a thread, outages and forks."""

import logging
import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Generic, Self

from redis import RedisError

from shengci.core.errors import ShengciError
from shengci.services.client.remote import Address, open_remote
from shengci.services.lexicon_store.follower import Copy, Follower, LexiconSource

FAILURES = (OSError, RedisError, ShengciError)
UNREACHABLE = "The lexicon cannot be reached, so its last words stay in use: %s"

_WAIT_SECONDS = 2.0
"""For a change to a term, which ends the wait. Names and corrections are looked at after it."""
_RETRY_SECONDS = 0.5

log = logging.getLogger("shengci")


def loaded(source: LexiconSource, empty: Callable[[], Copy]) -> Follower[Copy]:
    follower = Follower(source, empty)
    try:
        follower.step()
    except (OSError, RedisError) as error:
        raise ShengciError(f"Cannot load the lexicon of {source.name}: {error}. Check the URL.") from None
    return follower


class LiveClient(ABC, Generic[Copy]):
    """A subclass calls `_load`, then `_start`, and in `_apply` puts the follower's copy to use."""

    lock: threading.RLock

    def _load(self, address: Address, channel: str, token: str | None, prefix: str, empty: Callable[[], Copy]) -> None:
        self._closed = self._failing = False
        self._processes: dict[int, object] = {os.getpid(): None}
        with ExitStack() as stack:
            source = stack.enter_context(open_remote(address, channel, token=token, key_prefix=prefix))
            self._follower = loaded(source, empty)
            self._let_go = weakref.finalize(self, _close_in, os.getpid(), stack.pop_all())

    def close(self) -> None:
        """Stop following. The words stay as they are."""
        self._closed = True
        self._let_go()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _apply(self) -> None: ...

    def _start(self) -> None:
        threading.Thread(target=_follow, args=[weakref.ref(self)], name="shengci lexicon", daemon=True).start()

    def _resume_if_forked(self) -> None:
        """To be called before each use, which is when a forked process starts following for itself."""
        if os.getpid() not in self._processes and self._processes.setdefault(os.getpid(), mine := object()) is mine:
            self.lock = threading.RLock()
            while self._step(0):
                pass
            self._start()

    def _step(self, wait: float) -> bool:
        """Whether there was a change."""
        if self._closed:
            return False
        earlier = self._follower.copy.version
        try:
            self._follower.step(wait=wait)
        except FAILURES as error:
            if not self._failing and self._let_go.alive:
                log.warning(UNREACHABLE, error)
            self._failing = True
        else:
            self._failing = False
        with self.lock:
            if not self._closed:
                self._apply()
        return self._follower.copy.version != earlier


def _close_in(process: int, held: ExitStack) -> None:
    """A forked process shares its parent's hold on a data folder, and must not give that up."""
    if os.getpid() == process:
        held.close()


def _follow(reference: "weakref.ref[Any]") -> None:
    """Ends when the client is closed or dropped."""
    while (client := reference()) is not None and not client._closed:
        client._step(_WAIT_SECONDS)
        pause = _RETRY_SECONDS * client._failing
        del client
        time.sleep(pause)
