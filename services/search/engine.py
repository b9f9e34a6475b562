"""The user's OpenSearch or Elasticsearch, through the calls that both have."""

import base64
import re
import ssl
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlencode, urlsplit

import msgspec

from shengci.core.errors import ShengciError
from shengci.services.http_client import HttpClient, NoReplyError, Response
from shengci.services.search.surrogates import hide_lone, replace_lone, restore_lone
from shengci.services.settings import Settings
from shengci.services.tls import client_context

PAGE = 1000

_TIMEOUT_SECONDS = 30
_SEARCHES_AT_ONCE = 100
_FRESH_SECONDS = 10
"""A copy of a document is written back this soon or not at all, since the engine remembers a deletion for a minute."""
_BULK_BYTES = 4 << 20
"""Hosted engines refuse a request of over 10 MB."""
_ABSENT_ID = "shengci-trial-write-to-a-document-that-does-not-exist"
_PRIVILEGES = "give this user `read`, `write` and `manage` on the index itself, with no field or document hidden"


class SearchEngineError(ShengciError):
    """The engine cannot be reached, or refuses. Trying again is safe."""


class Shard(msgspec.Struct, frozen=True):
    index: str
    number: int
    nodes: tuple[str, ...]
    fields: tuple[str, ...]
    """Those whose text IK indexes. They share its dictionary, so all are reindexed."""
    dense_vectors: tuple[tuple[str, str], ...] = ()
    """Each such field, and the path of the `nested` object that holds it or an empty string."""


class Document(NamedTuple):
    id: str
    routing: str | None
    sequence: int
    """The engine's `_seq_no`, which rises with each write to the shard."""
    fields: dict[str, Any]


class RefusedDocument(NamedTuple):
    """Of one document, whose content the mapping no longer accepts."""

    id: str
    reason: str


class StoredDocument(msgspec.Struct, rename=lambda name: name if name in ("found", "error") else f"_{name}"):
    id: str
    found: bool = False
    error: Any = None
    version: int = 0
    routing: str | None = None
    source: msgspec.Raw = msgspec.Raw()


class _Fetched(msgspec.Struct):
    docs: list[StoredDocument]


class SearchEngine:
    def __init__(self, settings: Settings) -> None:
        if not (settings.search_url and settings.search_index):
            raise ShengciError(
                "The search engine is not set: set search_url, search_index and search_field.", code="no_engine"
            )
        self.index, self.field = settings.search_index, settings.search_field
        url, self.address = _parsed(settings.search_url.get_secret_value())
        self._headers = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}
        if user := settings.search_username or unquote(url.username or ""):
            secret = settings.search_password
            login = f"{user}:{secret.get_secret_value() if secret else unquote(url.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        elif settings.search_api_key:
            self._headers["Authorization"] = f"ApiKey {settings.search_api_key.get_secret_value()}"
        self._http = HttpClient(timeout=_TIMEOUT_SECONDS, tls=_tls(settings), keeps_alive=True)

    def close(self) -> None:
        self._http.close()

    def call(self, index: str, action: str, body: object = None, *, reply: Any = dict, **parameters: str) -> Any:
        """A GET, or with a body a POST. Bytes are sent as they are."""
        content = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        url = f"{self.address}/{quote(index, safe='')}/{action}?{urlencode(parameters)}".removesuffix("?")
        try:
            response = self._http.send(url, self._headers, content)
            if not response.is_success:
                raise self._refusal(response, action)
            readable = hide_lone if reply is _Fetched else replace_lone
            return msgspec.json.decode(readable(response.body), type=reply)
        except NoReplyError as error:
            raise self.error(
                f"cannot be reached ({error})",
                "start it, or correct search_url and its TLS",
                code="engine_away",
                values=(self.address,),
            ) from None
        except msgspec.DecodeError:
            raise self.error(
                "does not answer as a search engine does",
                "correct search_url",
                code="engine_reply",
                values=(self.address,),
            ) from None

    @contextmanager
    def reading_replies(self) -> Iterator[None]:
        """A reply of another shape, as from an engine that is starting or from a proxy, must not stop the service."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise self.error(
                f"gave an unexpected reply ({error!r:.100})",
                "wait, or correct search_url",
                code="engine_reply",
                values=(self.address,),
            ) from error

    def error(self, cause: str, remedy: str, *, code: str, values: tuple[object, ...] = ()) -> SearchEngineError:
        message = " ".join(f"The search engine at {self.address} {cause}: {remedy}.".split())
        return SearchEngineError(message, code=code, values=values)

    def indexes(self) -> dict[str, Any]:
        """The mappings and flat settings of each index that `search_index` names."""
        indexes: dict[str, Any] = self.call(self.index, "", flat_settings="true")
        if not all(isinstance(index, dict) and "mappings" in index for index in indexes.values()):
            raise self.error(
                "does not answer as a search engine does",
                "correct search_url",
                code="engine_reply",
                values=(self.address,),
            )
        if not indexes:
            raise self.error(
                f"has no index {self.index}", "correct search_index", code="engine_index", values=(self.index,)
            )
        return indexes

    def search(self, shard: Shard, body: dict[str, Any], *, node: str | None = None) -> Any:
        preference = f"_shards:{shard.number}" + f"|_only_nodes:{node}" * bool(node)
        options = {"preference": preference, "allow_partial_search_results": "false", "request_cache": "false"}
        return self.call(shard.index, "_search", {"track_total_hits": False, **body}, **options)

    def refresh(self) -> None:
        self._on_every_shard("_refresh")

    def flush(self) -> None:
        self._on_every_shard("_flush")

    def last_flushed(self) -> dict[tuple[str, int], int]:
        """By index and shard, the `_seq_no` up to which every copy is on disk."""
        kept = "indices.*.shards.*.commit.user_data.local_checkpoint"
        indexes = self.call(self.index, "_stats/docs", level="shards", filter_path=kept).get("indices", {})
        return {
            (name, int(number)): min(int(copy["commit"]["user_data"]["local_checkpoint"]) for copy in copies)
            for name, index in indexes.items()
            for number, copies in index["shards"].items()
        }

    def has_word(self, shard: Shard, node: str, word: str) -> bool:
        """Whether IK on that node keeps a word whole. Only a search can be sent to one node."""
        query = {"match": {shard.fields[0]: {"query": word, "analyzer": "ik_max_word"}}}
        profile = self.search(shard, {"size": 1, "profile": True, "query": query}, node=node)["profile"]
        # From Elasticsearch 9.5 on, the rest of the profile repeats the request, and so the word.
        return word in str(profile["shards"])

    def last_sequence(self, shard: Shard) -> int:
        hits = self.search(shard, {"size": 1, "_source": False, "sort": {"_seq_no": "desc"}})["hits"]["hits"]
        return int(hits[0]["sort"][0]) if hits else -1

    def documents(self, shard: Shard, after: int, through: int) -> Iterator[list[Document]]:
        """In pages, in the order of writing. No scroll is kept open, so it can resume anywhere."""
        while after < through:
            query = {"range": {"_seq_no": {"gt": after, "lte": through}}}
            body = {"size": PAGE, "query": query, "sort": "_seq_no", "_source": False, "fields": shard.fields}
            if not (hits := self.search(shard, body)["hits"]["hits"]):
                return
            yield list(map(_document, hits))
            after = hits[-1]["sort"][0]

    def first_match(self, shard: Shard, query: object) -> list[Document]:
        """One document without its fields, or none."""
        body = {"size": 1, "query": query, "sort": "_seq_no", "_source": False}
        return list(map(_document, self.search(shard, body)["hits"]["hits"]))

    def best_hits(self, queries: Sequence[str]) -> Iterator[dict[str, Any]]:
        """The fields of each query's first few hits."""
        for start in range(0, len(queries), _SEARCHES_AT_ONCE):
            body = b""
            for query in queries[start : start + _SEARCHES_AT_ONCE]:
                match = {"match": {self.field: {"query": query, "operator": "and"}}}
                body += b"{}\n%b\n" % msgspec.json.encode({"query": match, "_source": False, "fields": [self.field]})
            for response in self.call(self.index, "_msearch", body, max_concurrent_searches="1")["responses"]:
                self._check_item(response.get("error"), "_msearch")
                yield from (hit.get("fields", {}) for hit in response["hits"]["hits"])

    def reindex(self, shard: Shard, documents: Sequence[Document]) -> list[RefusedDocument]:
        """Write documents back as they are now. One that is changed or deleted meanwhile is left alone.

        `_update_by_query` would raise `_version`, and an indexer that sets versions would then lose its next write.
        """
        return self.write(shard, self.copies(shard, documents), version_type="external_gte")

    def copies(self, shard: Shard, documents: Sequence[Document]) -> Iterator[StoredDocument]:
        """Of those that still exist. Each is given only while it is fresh enough to write back."""
        if not documents:
            return
        started = time.monotonic()
        wanted = [{"_id": each.id} | ({"routing": each.routing} if each.routing else {}) for each in documents]
        for copy in self.call(shard.index, "_mget", {"docs": wanted}, reply=_Fetched).docs:
            self._check_item(copy.error, "_mget")
            if time.monotonic() - started > _FRESH_SECONDS:
                raise self.error("is too slow to reindex safely", "lower its load, or search_rate", code="engine_slow")
            if copy.found:
                yield copy

    def write(self, shard: Shard, copies: Iterable[StoredDocument], *, version_type: str) -> list[RefusedDocument]:
        """Each with its own version and routing, and its source byte for byte."""
        body, items = bytearray(), []
        for copy in copies:
            action = {"_id": copy.id, "version": copy.version, "version_type": version_type}
            action |= {"routing": copy.routing} if copy.routing else {}
            # In JSON, a raw line end is only ever spacing.
            source = restore_lone(bytes(copy.source)).replace(b"\n", b" ")
            body += b"%b\n%b\n" % (msgspec.json.encode({"index": action}), source)
            if len(body) > _BULK_BYTES:
                items += self._bulk(shard, bytes(body))
                body.clear()
        refusals = []
        for item in items + (self._bulk(shard, bytes(body)) if body else []):
            if item["error"].get("type", "").endswith("parsing_exception"):
                refusals.append(RefusedDocument(item["_id"], _reason(item["error"])))
            elif item["error"].get("type") != "version_conflict_engine_exception":
                self._check_item(item["error"], "_bulk")
        return refusals

    def try_update(self, shard: Shard) -> None:
        """Of a document that does not exist, so nothing changes.

        A block or a role that cannot write refuses it. So does a role that hides fields or documents, which may
        overwrite a whole document with the part that it sees, but may not update one.
        """
        action = msgspec.json.encode({"update": {"_id": _ABSENT_ID, "routing": _ABSENT_ID}})
        for item in self._bulk(shard, b'%b\n{"doc":{}}\n' % action):
            if item["error"].get("type") != "document_missing_exception":
                self._check_item(item["error"], "_bulk")

    def document_error(self, shard: Shard, refusal: RefusedDocument) -> SearchEngineError:
        cause = f"refuses to index the document {refusal.id} of {shard.index} again ({refusal.reason})"
        return self.error(cause, "correct that document or the mapping", code="engine_document", values=(refusal.id,))

    def _bulk(self, shard: Shard, body: bytes) -> list[dict[str, Any]]:
        """The items that failed."""
        reply = self.call(shard.index, "_bulk", body, pipeline="_none", filter_path="items.*.error,items.*._id")
        return [item for each in reply.get("items", []) for item in each.values() if "error" in item]

    def _on_every_shard(self, action: str) -> None:
        for failure in self.call(self.index, action, b"").get("_shards", {}).get("failures", []):
            self._check_item(failure["reason"], action)

    def _check_item(self, error: dict[str, Any] | None, action: str) -> None:
        if error:
            raise self._explained(error, action)

    def _explained(self, error: dict[str, Any], action: str) -> SearchEngineError:
        match error.get("type"):
            case "index_not_found_exception":
                return self.error(
                    f"has no index {self.index}", "correct search_index", code="engine_index", values=(self.index,)
                )
            case "cluster_block_exception":
                return self.error(
                    f"blocks {action} ({_reason(error)})", "lift the block", code="engine_blocked", values=(self.index,)
                )
            case "security_exception" | "status_exception":
                return self.error(
                    f"forbids {action} on {self.index} ({_reason(error)})",
                    _PRIVILEGES,
                    code="engine_forbids",
                    values=(self.index,),
                )
        return self.error(f"refused {action} ({_reason(error)})", "see its log", code="engine_refused")

    def _refusal(self, response: Response, action: str) -> SearchEngineError:
        if response.status == 401:
            return self.error(
                "refused the login",
                "correct search_username and search_password, or search_api_key",
                code="engine_login",
            )
        with suppress(msgspec.DecodeError):
            if isinstance(error := msgspec.json.decode(replace_lone(response.body), type=dict).get("error"), dict):
                return self._explained(error, action)
        if response.status == 403:
            return self.error(
                f"forbids {action} on {self.index}", _PRIVILEGES, code="engine_forbids", values=(self.index,)
            )
        return self.error(
            f"answered {response.status} to {action}", "correct search_url", code="engine_reply", values=(self.address,)
        )


def _document(hit: dict[str, Any]) -> Document:
    return Document(hit["_id"], hit.get("_routing"), hit["sort"][0], hit.get("fields", {}))


def _reason(error: dict[str, Any]) -> str:
    return str(error.get("reason"))[:200]


def _parsed(written: str) -> tuple[SplitResult, str]:
    """The URL, and its address in ASCII without the login. No error quotes it, since it may hold a password."""
    # These characters end the host, so the rest of such a password would be shown, and sent to a wrong host.
    if re.search("//.*[/?#].*@", written, re.DOTALL):
        raise SearchEngineError(
            "search_url has /, ? or # in its login: use search_username and search_password.", code="engine_setting"
        )
    with suppress(ValueError):
        if (url := urlsplit(written.strip())).scheme in ("http", "https") and url.hostname and url.port != 0:
            host = url.netloc.rpartition("@")[2].lower().replace(url.hostname, url.hostname.encode("idna").decode(), 1)
            return url, f"{url.scheme}://{host}{quote(url.path.rstrip('/'), safe='/%')}"
    raise SearchEngineError(
        "search_url is no address: write it as http://HOST:9200 or https://HOST:9200.", code="engine_setting"
    )


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        return client_context(settings.search_ca_file, settings.search_cert_file, settings.search_key_file)
    except OSError as error:
        raise SearchEngineError(
            f"Bad search_ca_file, search_cert_file or search_key_file ({error}): use readable PEM files.",
            code="engine_tls",
        ) from None
