"""The serve role's thread."""

import socket

from shengci.services.monitoring.probes import serve_probes
from shengci.services.runtime import Runtime


def serve(runtime: Runtime, listener: socket.socket) -> None:
    serve_probes(runtime, listener)
    runtime.stopping.wait()
