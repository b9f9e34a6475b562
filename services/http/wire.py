"""JSON in and out by msgspec, which a batch of entities needs for speed, and its place in the OpenAPI document."""

from typing import Annotated, Any

import msgspec
from fastapi import Depends, Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from shengci.core.errors import ShengciError
from shengci.services.http.channels import Channels, ServedChannel
from shengci.services.settings import CHANNEL_PATTERN

MAX_BODY_BYTES = 8 * 10**6
MAX_BATCH = 10_000
MAX_PAGE = 1000

SCHEMAS: dict[str, Any] = {}
"""Filled as routes are declared."""


class Problem(msgspec.Struct, omit_defaults=True):
    """`code` names the cause, and `values` are what `detail` speaks of."""

    detail: str
    code: str
    values: list[str] = []


class RefusedError(ShengciError):
    def __init__(self, status: int, message: str, *, code: str, values: tuple[object, ...] = ()) -> None:
        super().__init__(message, code=code, values=values)
        self.status = status


def too_large(limit: int, what: str = "The body") -> RefusedError:
    message = f"{what} is over the limit of {limit} bytes: send it in parts."
    return RefusedError(413, message, code="too_large", values=(limit // 10**6,))


def reply(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def problem(status: int, detail: str, *, code: str, values: tuple[object, ...] = ()) -> Response:
    advice = {401: {"WWW-Authenticate": 'Basic realm="shengci", charset="UTF-8"'}, 429: {"Retry-After": "5"}}
    detail, *texts = (str(each).encode(errors="replace").decode() for each in (detail, *values))
    return reply(Problem(detail, code, texts), status, advice.get(status))


def shapes(result: object, *, body: object = None) -> dict[str, Any]:
    """A route's options that document it. `bytes` stands for a file."""
    responses = {
        200: {"description": "Done.", "content": _content(result)},
        "4XX": {"description": "Refused; nothing has changed.", "content": _content(Problem)},
        503: {"description": "Redis is away. It is safe to ask again.", "content": _content(Problem)},
    }
    extra = {"requestBody": {"required": True, "content": _content(body)}} if body else None
    return {"response_class": Response, "responses": responses, "openapi_extra": extra}


def _content(kind: object) -> dict[str, Any]:
    if kind is bytes:
        return {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    (schema,), components = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
    SCHEMAS.update(components)
    return {"application/json": {"schema": schema}}


async def raw_body(request: Request) -> bytes:
    return await body_up_to(MAX_BODY_BYTES, request)


async def body_up_to(limit: int, request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large(limit)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large(limit)
    return bytes(body)


def json_body(kind: type[msgspec.Struct]) -> Any:
    decode = msgspec.json.Decoder(kind).decode

    async def read(request: Request) -> object:
        try:
            return decode((await raw_body(request)).removeprefix(b"\xef\xbb\xbf"))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error)[:300]
            raise ShengciError(f"Bad JSON body: {cause}. See /api/openapi.json.", code="request") from None

    return Depends(read)


ChannelName = Annotated[str, Path(pattern=CHANNEL_PATTERN, examples=["product"])]


async def _channels(request: Request) -> Channels:
    channels: Channels = request.app.state.channels
    return channels


AllChannels = Annotated[Channels, Depends(_channels)]


async def _existing(channel: ChannelName, channels: AllChannels) -> ServedChannel:
    return channels.served.get(channel) or await run_in_threadpool(channels.find, channel)


async def _loaded(served: Annotated[ServedChannel, Depends(_existing)]) -> ServedChannel:
    await served.loaded()
    return served


Existing = Annotated[ServedChannel, Depends(_existing)]
Loaded = Annotated[ServedChannel, Depends(_loaded)]
