"""A real OpenSearch on loopback, from conda-forge. It has the IK plugin if IK_PLUGIN names the plugin's zip file."""

import os
import shutil
import zipfile
from collections.abc import Sequence
from typing import Any
from xml.sax.saxutils import escape

import httpx

from deploy.test_engine.node import Node

VERSION = "3.5.0"
IK_PLUGIN = os.environ.get("IK_PLUGIN")
IK_INDEX = {
    "mappings": {"properties": {"title": {"type": "text", "analyzer": "ik_max_word", "search_analyzer": "ik_smart"}}}
}

# It starts sooner without the others.
_MODULES = ("analysis-common", "ingest-common", "lang-painless", "reindex", "transport-netty4")


def can_run() -> bool:
    return bool(shutil.which("micromamba"))


def plain_queries(texts: Sequence[str], operator: str = "and") -> list[dict[str, Any]]:
    return [{"match": {"title": {"query": text, "operator": operator}}} for text in texts]


class Engine(Node):
    """`dictionary` is IK's `remote_ext_dict`."""

    def __init__(self, dictionary: str = "", *, local_dictionary: bytes = b"", short_lived: bool = True) -> None:
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self._home = self.folder / "conda/libexec/opensearch"
        self._install(f"opensearch={VERSION}")
        (self._home / "plugins").mkdir()
        for module in (self._home / "modules").iterdir():
            if module.name not in _MODULES:
                shutil.rmtree(module)
        self._configure(self._home, short_lived=short_lived)
        if IK_PLUGIN:
            self._add_ik(IK_PLUGIN, dictionary, local_dictionary)

    def start(self) -> None:
        paths = {"JAVA_HOME": self._java_home, "OPENSEARCH_PATH_CONF": self._config, "OPENSEARCH_TMPDIR": self.folder}
        self._run(self._home / "bin/opensearch", paths, {})

    def _add_ik(self, archive: str, dictionary: str, local_dictionary: bytes) -> None:
        plugin = self._home / "plugins/analysis-ik"
        with zipfile.ZipFile(archive) as files:
            files.extractall(plugin)
        (plugin / "config/local.dic").write_bytes(local_dictionary)
        (plugin / "config/IKAnalyzer.cfg.xml").write_text(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            '<!DOCTYPE properties SYSTEM "http://java.sun.com/dtd/properties.dtd">\n'
            '<properties><entry key="ext_dict">local.dic</entry>'
            f'<entry key="remote_ext_dict">{escape(dictionary)}</entry></properties>\n'
        )
