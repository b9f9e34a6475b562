"""The listening socket of a process, and the health and metrics server of one that has no serve role."""

import errno
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from shengci.core.errors import ShengciError
from shengci.services.runtime import PROBE_PATHS, Runtime
from shengci.services.settings import Settings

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

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path not in PROBE_PATHS:
                self.send_error(404)
                return
            status, content_type, body = runtime.probe(path)
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object, **__: object) -> None:
            pass

    server = ThreadingHTTPServer(("", 0), Handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
