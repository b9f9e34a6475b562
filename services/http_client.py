"""HTTP requests to the search engine, to a webhook, and to another shengci.

It is built on urllib, since users' own programs import it: that starts quickly, logs no address, and by default keeps
no connection that a forked process would share.
"""

import gzip
import http.client
import select
import ssl
import time
import zlib
from collections.abc import Mapping
from typing import NamedTuple
from urllib import request
from urllib.error import HTTPError, URLError

from shengci.services.tls import client_context

_CONNECT_SECONDS = 5
_IDLE_SECONDS = 5
"""A firewall may drop a connection that is idle for long, and tell neither end."""


class NoReplyError(ConnectionError):
    """The request may or may not have arrived. The message quotes no address and no header, which may be secrets."""


class Response(NamedTuple):
    status: int
    body: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


class _KeepAlive(request.BaseHandler):
    """Reuses one connection. urllib opens one for each request, which over TLS takes as long as a small request."""

    def __init__(self, tls: ssl.SSLContext) -> None:
        self._tls, self._last_used = tls, 0.0
        self._connection: http.client.HTTPConnection | None = None

    def default_open(self, outgoing: request.Request) -> http.client.HTTPResponse:
        connection = self._reusable() or self._connect(outgoing)
        connection.request(outgoing.get_method(), outgoing.selector, outgoing.data, dict(outgoing.header_items()))
        reply = connection.getresponse()
        self._last_used = time.monotonic()
        return reply

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _reusable(self) -> http.client.HTTPConnection | None:
        if not (self._connection and self._connection.sock) or time.monotonic() - self._last_used > _IDLE_SECONDS:
            return None
        # Between requests, a socket is readable only if the server has closed it.
        (events := select.poll()).register(self._connection.sock, select.POLLIN)
        return None if events.poll(0) else self._connection

    def _connect(self, outgoing: request.Request) -> http.client.HTTPConnection:
        self.close()
        if outgoing.type == "https":
            self._connection = http.client.HTTPSConnection(outgoing.host, timeout=_CONNECT_SECONDS, context=self._tls)
        else:
            self._connection = http.client.HTTPConnection(outgoing.host, timeout=_CONNECT_SECONDS)
        self._connection.connect()
        self._connection.sock.settimeout(outgoing.timeout)
        return self._connection


class HttpClient:
    """`timeout` is in seconds, for each read. `uses_proxy` honours HTTPS_PROXY and its like.

    `keeps_alive` is for one thread that asks one server, with no proxy and no redirects.
    """

    def __init__(
        self,
        *,
        timeout: float,
        tls: ssl.SSLContext | None = None,
        uses_proxy: bool = False,
        follows_redirects: bool = False,
        keeps_alive: bool = False,
    ) -> None:
        self._timeout, self._opener, tls = timeout, request.OpenerDirector(), tls or client_context()
        self._kept = _KeepAlive(tls)
        self._opener.add_handler(request.HTTPHandler())
        self._opener.add_handler(request.HTTPSHandler(context=tls))
        self._opener.add_handler(request.UnknownHandler())
        if keeps_alive:
            self._opener.add_handler(self._kept)
        if uses_proxy:
            self._opener.add_handler(request.ProxyHandler())
        if follows_redirects:
            for handler in request.HTTPErrorProcessor, request.HTTPRedirectHandler, request.HTTPDefaultErrorHandler:
                self._opener.add_handler(handler())

    def close(self) -> None:
        self._kept.close()

    def send(
        self, url: str, headers: Mapping[str, str], body: bytes | None = None, *, max_bytes: int | None = None
    ) -> Response:
        """A GET, or with a body a POST. Any status is returned. The headers are not sent on after a redirect."""
        try:
            outgoing = request.Request(url, body)
            for name, value in headers.items():
                # urllib writes a header in Latin-1, and a token may be any UTF-8.
                outgoing.add_unredirected_header(name, value.encode().decode("latin-1"))
            with self._opener.open(outgoing, timeout=self._timeout) as reply:
                stream = gzip.GzipFile(fileobj=reply) if reply.headers["Content-Encoding"] == "gzip" else reply
                return Response(reply.status, stream.read(max_bytes))
        except HTTPError as error:
            with error:
                return Response(error.code, b"")
        except (OSError, http.client.HTTPException, EOFError, zlib.error, ValueError) as error:
            self.close()
            raise NoReplyError(_cause(error.reason if isinstance(error, URLError) else error)) from None


def _cause(error: BaseException | str) -> str:
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    if isinstance(error, ValueError):
        return "the address or a header is malformed"
    return error if isinstance(error, str) else type(error).__name__
