"""uvicorn, with a limit on connections and a timeout for stalled clients. It has neither for a half-sent request."""

import asyncio
import logging
import resource
import socket
import time
from collections.abc import Callable
from typing import cast

import h11
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

STALL_SECONDS = 20.0
"""How far a client that the server waits for may fall behind SLOWEST_RATE. The server's own time does not count."""
SLOWEST_RATE = 100
"""Bytes a second."""

_STALL_SECONDS_WHEN_FULL = 2.0
_TICK_SECONDS = 0.5
_DRAIN_SECONDS = 10
_WARNING_SECONDS = 60
# The other files are for Redis, Kafka and input.
_SHARE_OF_FILES = 0.75
_MOST_UNSENT_BYTES = 1 << 17

log = logging.getLogger("shengci")


def answer(app: ASGIApp, listener: socket.socket, *, until: Callable[[], bool]) -> None:
    """Serve until told, then let the requests under way end."""
    config = uvicorn.Config(
        app,
        interface="asgi3",
        log_config=None,
        log_level="error",
        access_log=False,  # it would hold the IK key
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    # Connections inherit these. asyncio turns Nagle's delay off only where the socket names its protocol.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # With megabytes waiting in the system's buffer, a slow reader would look like one that has stopped.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _MOST_UNSENT_BYTES)
    listener.setblocking(False)
    _Server(config, listener, until).run(sockets=[])


class _Connection(H11Protocol):
    stalled = 0.0
    """Seconds by which the client is behind."""
    _unsent = 0

    def data_received(self, data: bytes) -> None:
        self._note_progress(len(data))
        super().data_received(data)

    def resume_writing(self) -> None:
        self.stalled = 0.0
        super().resume_writing()

    def on_response_complete(self) -> None:
        self.stalled = 0.0
        super().on_response_complete()

    def tick(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._note_progress(max(self._unsent - unsent, 0))
        self._unsent = unsent
        awaits_request = self.cycle is None or self.cycle.response_complete
        awaits_body = self.conn.their_state is h11.SEND_BODY and not self.flow.read_paused
        self.stalled = self.stalled + _TICK_SECONDS if unsent or awaits_request or awaits_body else 0.0
        if self.stalled > STALL_SECONDS:
            self.transport.abort()

    def _note_progress(self, size: int) -> None:
        self.stalled = max(self.stalled - size / SLOWEST_RATE, 0.0)


class _Server(uvicorn.Server):
    """Accepts connections itself: asyncio would take them until no file is left, and log each failure after that."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket, until: Callable[[], bool]) -> None:
        super().__init__(config)
        self._listener, self._until = listener, until
        self._connections = cast(set[_Connection], self.server_state.connections)
        self._most = int(resource.getrlimit(resource.RLIMIT_NOFILE)[0] * _SHARE_OF_FILES)
        self._next_warning = 0.0
        self._opening: set[asyncio.Task[object]] = set()

    async def main_loop(self) -> None:
        with self._listener:
            async with asyncio.TaskGroup() as group:
                tasks = group.create_task(self._accept()), group.create_task(self._time_out())
                await super().main_loop()
                for task in tasks:
                    task.cancel()

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._until()

    async def _time_out(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            for connection in self._connections:
                connection.tick()

    async def _accept(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await self._make_room()
            try:
                client, _ = await loop.sock_accept(self._listener)
            except OSError as error:
                self._warn(f"Cannot accept a connection: {error.strerror}.")
                await asyncio.sleep(_TICK_SECONDS)
                continue
            # Not awaited, or a busy server would take only one connection in each round of its loop.
            opening = loop.create_task(
                loop.connect_accepted_socket(lambda: _Connection(self.config, self.server_state, {}), client)
            )
            self._opening.add(opening)
            opening.add_done_callback(self._opening.discard)

    async def _make_room(self) -> None:
        while len(self._connections) + len(self._opening) >= self._most:
            if self._opening:
                await asyncio.wait(self._opening)
                continue
            self._warn(f"{self._most} connections are open, so new ones wait. For more, raise `ulimit -n`.")
            slowest = max(self._connections, key=lambda connection: connection.stalled)
            if slowest.stalled > _STALL_SECONDS_WHEN_FULL:
                slowest.transport.abort()
                await asyncio.sleep(0)
            else:
                await asyncio.sleep(_TICK_SECONDS / 10)

    def _warn(self, message: str) -> None:
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _WARNING_SECONDS
            log.warning("%s", message)
