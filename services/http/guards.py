"""Who may ask what. Light to import, since the check of the address runs before anything starts."""

import base64
import hmac
import ipaddress
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from shengci.core.errors import ShengciError
from shengci.services.runtime import PROBE_PATHS
from shengci.services.settings import Settings

IK_PREFIX = "/lexicons/"
PAGE_PREFIX = "/page/"
SESSION_PATH = "/api/session"
SESSION_HEADER = "x-shengci-session"


class Refusal(NamedTuple):
    status: int
    reason: str
    code: str


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False


def check_exposure(settings: Settings) -> None:
    if not (is_loopback(settings.host) or Guard(settings).token):
        raise ShengciError(
            f"On {settings.host or 'all addresses'} anyone could read and change the lexicon: "
            "set SHENGCI_TOKEN to a long random string, or listen on 127.0.0.1."
        )


def credentials(headers: Mapping[str, str]) -> tuple[str, bytes]:
    """The user's name, if any, and the token: from a program's Bearer, or from Basic authentication."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return "", value.strip().encode("latin-1")
    with suppress(ValueError):
        name, _, password = base64.b64decode(value).partition(b":")
        return name.decode(), password
    return "", b""


class Guard:
    def __init__(self, settings: Settings) -> None:
        self.token = settings.token.get_secret_value().strip().encode() if settings.token else b""
        self.ik_key = settings.ik_key.get_secret_value() if settings.ik_key else ""
        if self.token and not self.ik_key:
            # The same in every server, and of no use for working out the token.
            self.ik_key = hmac.new(self.token, b"ik", "sha256").hexdigest()[:32]

    def is_token(self, given: bytes) -> bool:
        return bool(self.token) and hmac.compare_digest(given, self.token)

    def refusal(self, path: str, headers: Mapping[str, str], key: str, *, is_signed_in: bool) -> Refusal | None:
        """`key` is the one in the URL."""
        # A site that points its own name at 127.0.0.1 is the same origin to the browser, but it has no token.
        if not self.token and not is_loopback(_host_name(headers.get("host", ""))):
            return Refusal(403, "Use localhost or 127.0.0.1, or set SHENGCI_TOKEN to serve other names.", code="host")
        if _from_another_site(headers) and (path, headers.get("sec-fetch-dest")) != ("/", "document"):
            return Refusal(403, "Pages of other sites may not use this service.", code="other_site")
        if path in (*PROBE_PATHS, SESSION_PATH) or path.startswith(PAGE_PREFIX):
            return None
        has_token = is_signed_in or self.is_token(credentials(headers)[1])
        if path.startswith(IK_PREFIX):
            allowed = has_token or not self.ik_key or hmac.compare_digest(key.encode(), self.ik_key.encode())
            return (
                None
                if allowed
                else Refusal(403, "Add ?key=KEY: the review page shows the whole address.", code="request")
            )
        if self.token and not has_token:
            return Refusal(
                401, "Send `Authorization: Bearer TOKEN`, or sign in with your name and the token.", code="signed_out"
            )
        return None


def _host_name(host: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname
    return None


def _from_another_site(headers: Mapping[str, str]) -> bool:
    # Browsers say so themselves, which holds behind a proxy too, but only to HTTPS and localhost.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
