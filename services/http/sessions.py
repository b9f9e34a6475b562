"""Signing in to the page, and out.

A session goes in a header and not in a cookie, which browsers would also send to the host's other ports.
"""

import hmac
import secrets
import time
from typing import Annotated

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from shengci.services.http.guards import SESSION_HEADER, SESSION_PATH, credentials
from shengci.services.http.wire import RefusedError, json_body, reply, shapes
from shengci.services.lexicon_store.checks import check_person
from shengci.services.store.connection import Store

SESSION_SECONDS = 30 * 86400

router = APIRouter(tags=["sessions"])


class Sessions:
    """Each is signed with the token, and listed in Redis, so that it ends for every server at once.

    Redis lacks the signatures: what it holds signs nobody in.
    """

    def __init__(self, store: Store, token: bytes) -> None:
        self._token, (self._redis, self._key) = token, store.shared("sessions")

    def start(self, name: str) -> str:
        claim, now = f"{name.encode().hex()}.{secrets.token_hex(16)}", time.time()
        self._redis.zremrangebyscore(self._key, 0, now)
        self._redis.run_replicated("ZADD", self._key, now + SESSION_SECONDS, claim)
        return f"{claim}.{self._signature(claim)}"

    def end(self, session: str) -> None:
        if claim := self._claim(session):
            self._redis.run_replicated("ZREM", self._key, claim)

    async def user(self, session: str) -> str:
        """Empty unless the session is in force. Only a signed one costs a call to Redis."""
        claim = self._claim(session)
        ends = claim and await run_in_threadpool(self._redis.zscore, self._key, claim)
        return bytes.fromhex(claim.partition(".")[0]).decode() if ends and ends > time.time() else ""

    def _claim(self, session: str) -> str:
        claim, _, signature = session.rpartition(".")
        is_signed = self._token and claim and hmac.compare_digest(signature.encode(), self._signature(claim).encode())
        return claim if is_signed else ""

    def _signature(self, claim: str) -> str:
        return hmac.new(self._token, f"session {claim}".encode(), "sha256").hexdigest()


def user_of(request: Request) -> str:
    """The name that was given to sign in, if any."""
    return request.state.session_user or credentials(request.headers)[0]


class SignIn(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    token: str


class Session(msgspec.Struct):
    user: str
    session: str


@router.post(SESSION_PATH, **shapes(Session, body=SignIn))
def sign_in(request: Request, body: Annotated[SignIn, json_body(SignIn)]) -> Response:
    """Sent as `X-Shengci-Session`, the reply's `session` stands for the name and the token."""
    if not request.app.state.guard.is_token(body.token.encode()):
        raise RefusedError(403, "That is not the token.", code="token")
    return reply(Session(body.name, request.app.state.sessions.start(check_person(body.name))))


@router.delete(SESSION_PATH, **shapes(Session))
def sign_out(request: Request) -> Response:
    """Ends the session that is sent, and so every copy of it."""
    request.app.state.sessions.end(request.headers.get(SESSION_HEADER, ""))
    return reply(Session("", ""))
