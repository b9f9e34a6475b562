"""The listening socket of a process, and the health and metrics server of one that has no serve role."""

import errno
import selectors
import socket
import threading
from typing import TYPE_CHECKING

from shengci.core.errors import ShengciError
from shengci.services.runtime import PROBE_PATHS, Runtime
from shengci.services.settings import Settings

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

SERVE_PORT = 8470
WORKER_PORTS = range(8471, 8600)


def listen(settings: Settings, *, serving: bool) -> socket.socket:
    """The port that was asked for; else SERVE_PORT, or for a worker the first free one after it."""
    ports = [settings.port] if settings.port is not None else [SERVE_PORT] if serving else [*WORKER_PORTS, 0]
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    while True:
        port = ports.pop(0)
        try:
            return socket.create_server((settings.host, port), family=family, backlog=1024)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or not ports:
                cause = str(error.strerror).partition(" (")[0]
                raise ShengciError(
                    f"Cannot listen on {settings.host}:{port}: {cause}. Change --port or --host."
                ) from None


def serve_probes(runtime: Runtime, listener: socket.socket) -> None:
    """Answer in the background for as long as the process lives."""

    async def app(scope: "Scope", _: "Receive", send: "Send") -> None:
        known = scope["path"] in PROBE_PATHS
        status, content_type, body = runtime.probe(scope["path"]) if known else (404, "text/plain", b"Not found\n")
        headers = [(b"content-type", content_type.encode()), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    def serve() -> None:
        # A short run is never probed, and need not pay for importing a server.
        first_client.select()
        first_client.close()
        from shengci.services.http.connections import answer

        answer(app, listener, until=lambda: False)

    first_client = selectors.DefaultSelector()
    first_client.register(listener, selectors.EVENT_READ)
    threading.Thread(target=serve, name="probes", daemon=True).start()
