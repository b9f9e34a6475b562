"""IK's polls and downloads. They are answered from memory, and never wait long for Redis."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

import redis
from fastapi import APIRouter, Request, Response
from starlette.background import BackgroundTask

from shengci.services.http.guards import IK_PREFIX
from shengci.services.http.terms import EntityType
from shengci.services.http.wire import Loaded

_REDIS_PATIENCE = 0.5

Returned = TypeVar("Returned")

router = APIRouter(include_in_schema=False)
_redis_thread = ThreadPoolExecutor(1, "ik polls")


@router.api_route(IK_PREFIX + "{channel}/ik.txt", methods=["GET", "HEAD"])
async def ik_file(request: Request, served: Loaded, kind: EntityType = None) -> Response:
    """The ETag is of the content alone, so servers agree. Last-Modified is sent only to make IK load again."""
    file, kind, headers = served.ik, kind or None, request.headers
    head, body, modified, when_sent = file.head(kind), b"", None, None
    is_due = head.etag not in headers.get("if-none-match", "")
    client = f"{request.client and request.client.host} {headers.get('user-agent')} {kind}"
    if request.method == "HEAD":
        held = headers.get("if-modified-since")
        poll = partial(served.reloads.on_poll, client, has_etag=not is_due, last_modified=held)
        is_due, modified = await _if_redis_answers(poll) or (is_due, None)
    elif is_due:
        head, body = await asyncio.to_thread(file.read, kind)
        when_sent = BackgroundTask(_if_redis_answers, partial(served.reloads.on_download, client))
    validators = {"ETag": head.etag} | ({"Last-Modified": modified} if modified else {})
    if not is_due:
        return Response(status_code=304, headers=validators)
    return Response(body, 200, validators | {"Content-Length": str(head.size)}, "text/plain; charset=utf-8", when_sent)


async def _if_redis_answers(call: Callable[[], Returned]) -> Returned | None:
    with suppress(TimeoutError, redis.RedisError):
        return await asyncio.wait_for(asyncio.wrap_future(_redis_thread.submit(call)), _REDIS_PATIENCE)
    return None
