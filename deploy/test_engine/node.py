"""What OpenSearch and Elasticsearch have in common, as one node on loopback that tests fill and search."""

import json
import os
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import httpx

from deploy.test_broker.broker import free_port, wait_for_port

_SMALL_JVM = ("-Xms512m", "-Xmx512m", "-XX:+UseSerialGC", "-Xlog:disable")


class Node(ABC):
    """It can be killed and started again. A subclass installs the engine, and sets `url` and `http`."""

    url: str
    http: httpx.Client

    def __init__(self) -> None:
        # Not under the project: the engines refuse to run as root, and `nobody` may be unable to read there.
        self._scratch = tempfile.TemporaryDirectory(prefix="search-engine-")
        self.folder, self.port = Path(self._scratch.name), free_port()
        self._config, self._java_home = self.folder / "config", self.folder / "conda/lib/jvm"

    @abstractmethod
    def start(self) -> None: ...

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def create(self, index: str, body: dict[str, Any], titles: Sequence[str] = ()) -> None:
        """An index whose documents are numbered from 0."""
        created = self.http.put(f"/{index}", json=body)
        assert created.is_success, created.text
        for start in range(0, len(titles), 5000):
            numbered = enumerate(titles[start : start + 5000], start)
            rows = [row for number, title in numbered for row in ({"index": {"_id": number}}, {"title": title})]
            assert not self._post_lines(f"/{index}/_bulk?refresh=true&filter_path=errors", rows)["errors"]

    def hits(self, index: str, queries: Sequence[dict[str, Any]], size: int = 200) -> list[list[int]]:
        """Each query's documents, best first. They are searched one after another."""
        found, path = [], f"/{index}/_msearch?max_concurrent_searches=1&filter_path=*.status,*.error,*.hits.hits.fields"
        # Reading stored fields would take longer than searching.
        options = {"size": size, "stored_fields": "_none_", "docvalue_fields": ["_id"]}
        for start in range(0, len(queries), 500):
            rows = [row for query in queries[start : start + 500] for row in ({}, {"query": query, **options})]
            for response in self._post_lines(path, rows)["responses"]:
                assert "error" not in response, response
                found.append([int(hit["fields"]["_id"][0]) for hit in response.get("hits", {}).get("hits", [])])
        return found

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.http.close()
        self._scratch.cleanup()

    def _install(self, package: str) -> None:
        install = ["create", "--quiet", "--yes", "--prefix", self.folder / "conda", "--channel", "conda-forge", package]
        subprocess.run(["micromamba", *install], check=True, stdout=subprocess.DEVNULL)

    def _configure(self, home: Path, *, short_lived: bool) -> None:
        shutil.copytree(home / "config", self._config)
        options = (self._config / "jvm.options").read_text().splitlines()
        kept = [line for line in options if "G1" not in line and "gc.log" not in line]
        quick_start = ["-XX:TieredStopAtLevel=1"] * short_lived
        (self._config / "jvm.options").write_text("\n".join([*kept, *_SMALL_JVM, *quick_start]))

    def _run(self, program: Path, variables: Mapping[str, Path], settings: Mapping[str, object]) -> None:
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "path.data": self.folder / "data",
            "path.logs": self.folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
            # With the serial collector, garbage alone would trip it.
            "indices.breaker.total.use_real_memory": "false",
            **settings,
        }
        if user := "nobody" if os.geteuid() == 0 else None:
            for path in (self.folder, self._config, *self._config.rglob("*")):
                shutil.chown(path, user)
        command = [str(program), *(f"-E{name}={value}" for name, value in settings.items())]
        log, env = self.folder / "engine.log", {"PATH": os.defpath, **variables}
        with log.open("a") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output, env=env, cwd=self.folder, user=user)
        wait_for_port(self.port, self.process, log)
        self.http.get("/_cluster/health?wait_for_status=yellow&timeout=100s").raise_for_status()

    def _post_lines(self, path: str, rows: Sequence[object]) -> Any:
        body = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        return self.http.post(path, content=body, headers={"Content-Type": "application/x-ndjson"}).json()
