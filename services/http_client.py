"""HTTP requests to the search engine, to a webhook, and to another shengci.

It is built on urllib, since users' own programs import it: that starts quickly, logs no address, and keeps no
connection that a forked process would share.
"""

import gzip
import http.client
import ssl
import zlib
from collections.abc import Mapping
from typing import NamedTuple
from urllib import request
from urllib.error import HTTPError, URLError

from shengci.services.tls import client_context


class NoReplyError(ConnectionError):
    """The request may or may not have arrived. The message quotes no address and no header, which may be secrets."""


class Response(NamedTuple):
    status: int
    body: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


class HttpClient:
    """`timeout` is in seconds, for connecting and for each read. `uses_proxy` honours HTTPS_PROXY and its like."""

    def __init__(
        self, *, timeout: float, tls: ssl.SSLContext | None = None, uses_proxy: bool, follows_redirects: bool = False
    ) -> None:
        self._timeout, self._opener = timeout, request.OpenerDirector()
        self._opener.add_handler(request.HTTPHandler())
        self._opener.add_handler(request.HTTPSHandler(context=tls or client_context()))
        self._opener.add_handler(request.UnknownHandler())
        if uses_proxy:
            self._opener.add_handler(request.ProxyHandler())
        if follows_redirects:
            for handler in request.HTTPErrorProcessor, request.HTTPRedirectHandler, request.HTTPDefaultErrorHandler:
                self._opener.add_handler(handler())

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
        except (OSError, http.client.HTTPException, EOFError, zlib.error) as error:
            cause = error.reason if isinstance(error, URLError) else error
            words = cause if isinstance(cause, str) else getattr(cause, "strerror", None)
            raise NoReplyError(words or type(cause).__name__) from None
        except ValueError:
            raise NoReplyError("the address or a header is malformed") from None
