"""One message to a webhook, in the shape that its service takes. The address is a secret, and is in no error."""

import base64
import hashlib
import hmac
import re
import time
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlencode, urlsplit

import msgspec
from selectolax.lexbor import LexborHTMLParser

from shengci.core.errors import ShengciError
from shengci.services.http_client import HttpClient, NoReplyError
from shengci.services.settings import WebhookFormat
from shengci.services.tables import harmless

TIMEOUT_SECONDS = 10

_FORMATS: dict[str | None, WebhookFormat] = {
    "qyapi.weixin.qq.com": "wecom",
    "oapi.dingtalk.com": "dingtalk",
    "open.feishu.cn": "feishu",
    "open.larksuite.com": "feishu",
}
_MOST_BYTES = 4000
"""WeCom takes 4,096, and the others more."""
_LONGEST_REPLY = 1 << 14
_LONGEST_QUOTE = 300
_SHORTEST_KEY, _LONG_SEGMENT = 4, 16
# The chat services have no escapes, so what could make a link, a tag or a mention becomes its full-width form.
_MARKUP = re.compile(r"[\\`*_\[\]<>~#@]|(?<=:)/")


class Message(NamedTuple):
    id: str
    """The same in every attempt."""
    title: str
    lines: Sequence[str]
    fields: dict[str, Any]
    """What plain JSON has besides."""


class WebhookError(ShengciError):
    """The message may or may not have arrived."""


def post(address: str, format: WebhookFormat | None, secret: str | None, message: Message) -> None:
    host, format = urlsplit(address).hostname, _format_of(address, format)
    url, headers, body = _request(address, format, secret, message)
    try:
        # A redirect is a failure, since following it would send a GET without the message.
        reply = HttpClient(timeout=TIMEOUT_SECONDS, uses_proxy=True).send(url, headers, body, max_bytes=_LONGEST_REPLY)
    except NoReplyError as error:
        raise WebhookError(f"{host} did not answer ({error})") from None
    if format == "json":
        if not reply.is_success:
            raise WebhookError(f"{host} answered {reply.status}")
    # The chat services also refuse with status 200: by a code, or when they throttle, by a web page or other JSON.
    elif not (reply.is_success and _confirms(reply.body, format)):
        said = _without_secrets(_as_text(reply.body), url)[:_LONGEST_QUOTE] or "an empty reply"
        raise WebhookError(f"{host} answered {reply.status} and did not confirm the message: {said}")


def fits(address: str, format: WebhookFormat | None, message: Message) -> bool:
    """Whether the service takes all of it."""
    lines = [message.title, *message.lines]
    return _format_of(address, format) == "json" or sum(len(_inert(line).encode()) + 2 for line in lines) <= _MOST_BYTES


def _format_of(address: str, format: WebhookFormat | None) -> WebhookFormat:
    return format or _FORMATS.get(urlsplit(address).hostname, "json")


def _confirms(answer: bytes, format: WebhookFormat) -> bool:
    try:
        reply = msgspec.json.decode(answer, type=dict)
    except (ValueError, RecursionError):
        return False
    # Feishu's older replies have only StatusCode.
    code = reply.get("code", reply.get("StatusCode")) if format == "feishu" else reply.get("errcode")
    return str(code) == "0"


def _as_text(answer: bytes) -> str:
    """A reply on one line: JSON with its escapes undone, or the words of a web page."""
    try:
        text = msgspec.json.encode(msgspec.json.decode(answer)).decode()
    except (ValueError, RecursionError):
        page = LexborHTMLParser(answer.decode(errors="replace"))
        page.strip_tags(["script", "style"])
        text = page.text(separator=" ")
    return harmless(" ".join(text.split()))


def _without_secrets(text: str, address: str) -> str:
    """A reply may quote the address, whose key is in the query (WeCom, DingTalk) or ends the path (Feishu)."""
    parts = urlsplit(address)
    keys = [pair.split("=", 1)[-1] for pair in parts.query.split("&")]
    *folders, last = parts.path.rstrip("/").split("/")
    keys += [name for name in (*folders, last) if len(name) >= _LONG_SEGMENT] + [last] * (not parts.query)
    forms = {form for key in keys for form in (key, unquote(key), quote(key, safe="")) if len(form) >= _SHORTEST_KEY}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "***")
    return text


def _request(
    address: str, format: WebhookFormat, secret: str | None, message: Message
) -> tuple[str, dict[str, str], bytes]:
    headers = {"Content-Type": "application/json; charset=utf-8", "Idempotency-Key": message.id}
    title, *lines = _fitted([message.title, *message.lines])
    body: dict[str, Any]
    if format == "wecom":
        body = {"msgtype": "markdown", "markdown": {"content": "\n".join([f"### {title}", *lines])}}
    elif format == "dingtalk":
        body = {"msgtype": "markdown", "markdown": {"title": title, "text": "\n\n".join([f"### {title}", *lines])}}
        if secret:
            stamp = round(time.time() * 1000)
            signed = urlencode({"timestamp": stamp, "sign": _signature(secret, f"{stamp}\n{secret}")})
            address += ("&" if "?" in address else "?") + signed
    elif format == "feishu":
        body = {"msg_type": "text", "content": {"text": "\n".join([title, *lines])}}
        if secret:
            stamp = int(time.time())
            body |= {"timestamp": str(stamp), "sign": _signature(f"{stamp}\n{secret}", "")}
    else:
        body = {"id": message.id, "text": "\n".join([message.title, *message.lines]), **message.fields}
    data = msgspec.json.encode(body)
    if secret and format == "json":
        headers["X-Shengci-Signature"] = "sha256=" + hmac.new(secret.encode(), data, hashlib.sha256).hexdigest()
    return address, headers, data


def _signature(key: str, text: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), text.encode(), hashlib.sha256)).decode()


def _inert(line: str) -> str:
    return _MARKUP.sub(lambda match: chr(ord(match[0]) + 0xFEE0), harmless(line))


def _fitted(lines: list[str]) -> list[str]:
    """Callers split what does not fit, so this cuts only a message whose single word or example is too long."""
    fitted, room = list[str](), _MOST_BYTES
    for line in map(_inert, lines):
        if len(line.encode()) + 2 > room:
            return [*fitted, line.encode()[:room].decode(errors="ignore") + "…"]
        fitted.append(line)
        room -= len(line.encode()) + 2
    return fitted
