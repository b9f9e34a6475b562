"""The serve role: one application behind one gate."""

import socket
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from redis.exceptions import OutOfMemoryError
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shengci.core.errors import ShengciError
from shengci.services.http import (
    corrections,
    decisions,
    files,
    ik_route,
    products,
    review,
    search,
    sessions,
    suggestions,
    terms,
    texts,
    trends,
    wire,
)
from shengci.services.http.channels import Channels, NotLoadedError
from shengci.services.http.connections import answer
from shengci.services.http.guards import PAGE_PREFIX, SESSION_HEADER, Guard, Refusal
from shengci.services.http.lingering import Lingering
from shengci.services.ingest.inbox import BacklogFullError
from shengci.services.lexicon_store.lexicon import LexiconLostError, NotFoundError, VersionGoneError
from shengci.services.lexicon_store.releases import ReleaseConflictError
from shengci.services.runtime import PROBE_PATHS, Runtime
from shengci.services.search.engine import SearchEngineError
from shengci.services.store.client import RedisOutageError

_PAGE = Path(__file__).with_name("page")
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")
_STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    ReleaseConflictError: 409,
    VersionGoneError: 410,
    BacklogFullError: 429,
    SearchEngineError: 503,
    NotLoadedError: 503,
    LexiconLostError: 503,
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache, no-transform",
}

_outside_api = APIRouter(include_in_schema=False)


def serve(runtime: Runtime, listener: socket.socket) -> None:
    """Answer until the process stops."""
    channels = Channels(runtime)
    runtime.repeat("serve", channels.discover, pause=1.0)
    if channels.deliverer:
        runtime.spawn("deliver", channels.deliverer.run)
    answer(Lingering(build_app(channels)), listener, until=runtime.stopping.is_set)


def build_app(channels: Channels) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(
        title="shengci",
        version=version("shengci"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (ShengciError, RequestValidationError, ClientDisconnect, RedisOutageError), _refuse
        ),
    )
    app.state.channels, app.state.guard = channels, Guard(channels.runtime.settings)
    app.state.sessions = sessions.Sessions(channels.runtime.store, app.state.guard.token)
    for router in (
        _outside_api,
        ik_route.router,
        search.router,
        suggestions.router,
        texts.router,
        terms.router,
        trends.router,
        products.router,
        decisions.router,
        corrections.router,
        review.router,
        files.router,
        sessions.router,
    ):
        app.include_router(router)
    app.mount(PAGE_PREFIX, StaticFiles(directory=_PAGE))
    app.add_middleware(_Gate, runtime=channels.runtime, guard=app.state.guard, signed_in=app.state.sessions)
    routes_alone = app.openapi

    def openapi() -> dict[str, Any]:
        document: dict[str, Any] = routes_alone() | {"security": [{"token": []}, {}]}
        schemes = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"components": {"schemas": wire.SCHEMAS, "securitySchemes": schemes}}

    app.openapi = openapi  # type: ignore[method-assign]
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        detail = f"Bad {first['loc'][-1]}: {first['msg']}."
        if first["type"] == "string_too_long":
            return wire.problem(422, detail, code="filter_too_long", values=(first["ctx"]["max_length"],))
        return wire.problem(422, detail, code="address")
    if isinstance(error, RedisOutageError):
        detail = f"Redis is away or full ({error}): send this again."
        if isinstance(error.__cause__, OutOfMemoryError):
            return wire.problem(503, detail, code="redis_full")
        return wire.problem(503, detail, code="redis_away")
    if not isinstance(error, ShengciError):
        return wire.problem(422, str(error), code="request")
    status = error.status if isinstance(error, wire.RefusedError) else _STATUSES.get(type(error), 422)
    return wire.problem(status, str(error), code=error.code or "request", values=error.values)


def _turn_away(request: Request, refusal: Refusal) -> Response:
    """The page asks for the token itself, since nobody can sign out of a browser's own box."""
    is_page = request.scope["path"] == "/"
    problem = wire.problem(refusal.status, refusal.reason, code=refusal.code)
    if refusal.status != 401 or not (is_page or SESSION_HEADER in request.headers):
        return problem
    response = _page(401) if is_page else problem
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _page(status: int = 200) -> Response:
    return Response((_PAGE / "index.html").read_bytes(), status, media_type="text/html")


class _Gate:
    """Every request passes here: it is checked, timed, and answered with the headers that confine a browser."""

    def __init__(self, app: ASGIApp, runtime: Runtime, guard: Guard, signed_in: sessions.Sessions) -> None:
        self.app, self.runtime, self.guard, self.signed_in = app, runtime, guard, signed_in

    async def _answerer(self, request: Request) -> ASGIApp:
        try:
            user = request.state.session_user = await self.signed_in.user(request.headers.get(SESSION_HEADER, ""))
        except RedisOutageError as error:
            return await _refuse(request, error)
        key = request.query_params.get("key", "")
        refusal = self.guard.refusal(request.scope["path"], request.headers, key, is_signed_in=bool(user))
        return _turn_away(request, refusal) if refusal else self.app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started, status = Request(scope), time.perf_counter(), 500

        async def send_confined(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            answerer = await self._answerer(request)
            await answerer(scope, receive, send_confined)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            method = request.method if request.method in _METHODS else "other"
            # A request that waits for changes is slow on purpose.
            if not (route.endswith("/changes") and "wait" in request.query_params):
                self.runtime.metrics.http_seconds.labels(route, method, status).observe(time.perf_counter() - started)


@_outside_api.api_route("/", methods=["GET", "HEAD"])
async def page() -> Response:
    return _page()


async def probe(request: Request, channels: wire.AllChannels) -> Response:
    status, content_type, body = channels.runtime.probe(request.scope["path"])
    return Response(body, status, media_type=content_type)


for _path in PROBE_PATHS:
    _outside_api.add_api_route(_path, probe, methods=["GET", "HEAD"])
