"""Lets a client that is still sending its body read an early refusal.

Closing a socket with unread data resets the connection, and most clients read nothing until they have sent all.
"""

import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shengci.services.http.wire import MAX_BODY_BYTES

# A body is discarded until it is past both of these.
_DISCARD_BYTES = 2 * MAX_BODY_BYTES
_DISCARD_SECONDS = 2.0


class Lingering:
    """Sends the whole reply at once, discards the rest of the body, and only then closes."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        unread = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > 0

        async def receive_noting_end() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_lingering(message: Message) -> None:
            if unread and message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Connection"] = "close"
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})
                discarded, deadline = 0, time.monotonic() + _DISCARD_SECONDS
                while unread and (discarded < _DISCARD_BYTES or time.monotonic() < deadline):
                    discarded += len((await receive_noting_end()).get("body", b""))
                message = {"type": "http.response.body"}
            await send(message)

        await self.app(scope, receive_noting_end, send_lingering)
