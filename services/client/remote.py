"""A lexicon to follow from another program, by the service's URL, that of its Redis, or its data folder."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec

from shengci.core.errors import ShengciError
from shengci.lexicon.terms import Entry
from shengci.services.http_client import HttpClient
from shengci.services.lexicon_store.corrections import CorrectionSet
from shengci.services.lexicon_store.follower import LexiconSource
from shengci.services.lexicon_store.lexicon import Lexicon, Lineage, VersionGoneError
from shengci.services.lexicon_store.names import NamePage
from shengci.services.lexicon_store.reports import ChangePage, EntryPage
from shengci.services.lexicon_store.stored import Change
from shengci.services.settings import Settings, check_channel
from shengci.services.store.connection import Store, open_store

_TIMEOUT_SECONDS = 30
_ADVICE = {401: "pass the service's token= (to a command, SHENGCI_TOKEN)", 404: "check the URL and the channel"}

Address = str | os.PathLike[str]
Reply = TypeVar("Reply")

log = logging.getLogger("shengci")


@contextmanager
def open_remote(address: Address, channel: str, *, token: str | None, key_prefix: str) -> Iterator[LexiconSource]:
    url = os.fspath(address)
    scheme = url.partition("://")[0].lower()
    if scheme in ("http", "https"):
        yield HttpLexicon(url, channel, token)
        return
    # Reading needs no setting, so the program's own SHENGCI_* variables are not looked at.
    settings = Settings.model_construct(data_dir=Path(url), key_prefix=key_prefix)
    with ExitStack() as stack:
        if "://" not in url:
            store = stack.enter_context(open_store(with_data_folder(settings)))
        elif scheme.partition("+")[0] in ("redis", "rediss", "unix"):
            store = Store(url, prefix=key_prefix)
            store.check()
        else:
            raise ShengciError("The URL names no service: write it as http://HOST:8470 or redis://HOST:6379/0.")
        if channel not in store.channels():
            log.warning("Redis at %s has no channel %s yet.", store.address, channel)
        yield Lexicon(store, settings.for_channel(channel))


def with_data_folder(settings: Settings) -> Settings:
    """A reader must not make an empty lexicon of a mistyped path."""
    if not settings.redis and not (settings.data_dir / "users.lock").exists():
        raise ShengciError(
            f"{str(settings.data_dir).rpartition('@')[2]} is no data folder of shengci's: name one, "
            "or a URL such as http://HOST:8470 or redis://HOST:6379/0."
        )
    return settings


class _Summary(msgspec.Struct):
    version: int
    lineage: Lineage = Lineage()


class HttpLexicon:
    def __init__(self, url: str, channel: str, token: str | None) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise ShengciError("The address names no server: write it as http://HOST:8470.")
        if "@" in urlsplit(url).netloc:
            raise ShengciError("The URL holds credentials: pass token= instead.")
        self.name, self._url = channel, f"{url.rstrip('/')}/api/channels/{check_channel(channel)}"
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._http = HttpClient(timeout=_TIMEOUT_SECONDS, uses_proxy=True, follows_redirects=True)

    def version(self) -> int:
        return self._get("", _Summary).version

    def lineage(self) -> Lineage:
        return self._get("", _Summary).lineage

    def entries(self, cursor: int) -> tuple[int, list[Entry]]:
        page = self._get("/entries", EntryPage, cursor=cursor)
        return page.cursor, [row.entry for row in page.entries]

    def changes_after(self, version: int, *, wait: float) -> list[Change]:
        rows = self._get("/changes", ChangePage, since=version, wait=wait).changes
        return [Change(row.action, row.entry, 0, row.by, row.version) for row in rows]

    def names_after(self, revision: int) -> NamePage:
        return self._get("/names", NamePage, since=revision)

    def corrections_unless(self, revision: str) -> CorrectionSet:
        return self._get("/corrections/all", CorrectionSet, unless=revision)

    def _get(self, path: str, kind: type[Reply], /, **parameters: object) -> Reply:
        response = self._http.send(f"{self._url}{path}?{urlencode(parameters)}", self._headers)
        if not response.is_success:
            failure = VersionGoneError if response.status == 410 else ShengciError
            raise failure(f"{self._url} answered {response.status}: {_ADVICE.get(response.status, 'see its /readyz')}.")
        try:
            return msgspec.json.decode(response.body, type=kind)
        except msgspec.DecodeError as error:
            raise ShengciError(f"{self._url} did not answer as shengci does ({error!r}): check the URL.") from None
