"""A real engine without the IK plugin, made to look as if it had it, so that deliveries can be tested anywhere.

Each index defines analyzers and tokenizers under IK's names, and a proxy on loopback hides those definitions. All else
passes through as it is, so searches, writes, blocks and privileges are the engine's own. On OpenSearch the tokenizer
takes the longest word of the dictionary, or else one character. Elastic's test build has no tokenizer with a
dictionary, so there a token is one character until words are loaded, and then every run of two to eight.
"""

import http.server
import json
import re
import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import httpx

from deploy.test_engine.elasticsearch import Elasticsearch
from deploy.test_engine.node import Node

_NAMES = ("ik_smart", "ik_max_word")
_RUNS = {"type": "shingle", "max_shingle_size": 8, "token_separator": "", "output_unigrams": False}


class IkStandIn:
    """Use it in place of the node. `edit` holds functions that change the replies to an action, such as `_mget`."""

    def __init__(self, node: Node, local_words: Collection[str] = ()) -> None:
        self._node, self._local_words, self._words = node, set(local_words), set[str]()
        self._indexes: list[str] = []
        self._loading = threading.Lock()
        self.edit: dict[str, Callable[[Any], None]] = {}
        verify = node.tls if isinstance(node, Elasticsearch) else True
        self._upstream = httpx.Client(base_url=node.url, verify=verify, timeout=120, trust_env=False)
        self._proxy = http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Forwarder)
        self._proxy.forward = self._forward
        self.url = f"http://127.0.0.1:{self._proxy.server_port}"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._node, name)

    def create(self, index: str, body: dict[str, Any], titles: Sequence[str] = ()) -> None:
        self._node.create(index, body | {"settings": body.get("settings", {}) | self._analysis()}, titles)
        self._indexes.append(index)

    def load(self, words: Collection[str]) -> None:
        """As when IK loads its remote dictionary: documents keep the tokens that they have."""
        if set(words) == self._words:
            return
        self._words = set(words)
        with self._loading:
            for index in self._indexes:
                self.http.post(f"/{index}/_close").raise_for_status()
                changed = self.http.put(f"/{index}/_settings", json=self._analysis())
                assert changed.is_success, changed.text
                self.http.post(f"/{index}/_open?wait_for_active_shards=1").raise_for_status()

    def __enter__(self) -> Self:
        threading.Thread(target=self._proxy.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._proxy.shutdown()
        self._proxy.server_close()
        self._upstream.close()

    def _analysis(self) -> dict[str, object]:
        if isinstance(self._node, Elasticsearch):
            tokenizer, filters = {"type": "standard"}, ["runs"] if self._words else []
        else:
            words = sorted(self._local_words | self._words, key=len, reverse=True)
            pattern = "|".join([*(f"\\Q{word}\\E" for word in words), "[a-z0-9]+", r"\p{L}"])
            tokenizer, filters = {"type": "pattern", "pattern": f"(?i){pattern}", "group": 0}, ["lowercase"]
        analysis = {
            "filter": {"runs": _RUNS},
            "tokenizer": dict.fromkeys(_NAMES, tokenizer),
            "analyzer": {name: {"tokenizer": name, "filter": filters} for name in _NAMES},
        }
        return {"analysis": analysis, "max_shingle_diff": _RUNS["max_shingle_size"]}

    def _forward(self, method: str, path: str, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
        with self._loading:
            response = self._upstream.request(method, path, headers=headers, content=body)
        action = response.url.path.split("/")[2]
        edits = [edit for edit in (_DISGUISES.get(action), self.edit.get(action)) if edit]
        if not (edits and response.is_success):
            return response.status_code, response.content
        reply = response.json()
        for edit in edits:
            edit(reply)
        return response.status_code, json.dumps(reply, ensure_ascii=False).encode(errors="backslashreplace")


def _hide_definitions(indexes: dict[str, Any]) -> None:
    for index in indexes.values():
        settings = index["settings"].items()
        index["settings"] = {
            name: value for name, value in settings if not re.match(r"index\.analysis\.\w+\.ik_", name)
        }


def _mark_lone_characters(reply: dict[str, Any]) -> None:
    for token in reply["tokens"]:
        if len(token["token"]) == 1 and not token["token"].isascii():
            token["type"] = "CN_CHAR"


_DISGUISES = {"": _hide_definitions, "_analyze": _mark_lone_characters}


class _Forwarder(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        headers = {name: self.headers[name] for name in ("Authorization", "Content-Type") if name in self.headers}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, content = self.server.forward(self.command, self.path, headers, body)
        except httpx.TransportError:
            status, content = 502, b""
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass
