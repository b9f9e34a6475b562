"""Uses an installed shengci as its manual says, so that each dependency does some real work.

check-install runs this in a folder that holds product.txt. With `extras`, it uses the optional dependencies instead.
"""

import json
import os
import socket
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path
from urllib.parse import quote

from shengci.services.http_client import HttpClient, NoReplyError, Response

SHENGCI = str(Path(sys.executable).with_name("shengci"))
TEXTS = Path("product.txt").read_text("utf-8").splitlines()


def shengci(*arguments: str, status: int = 0) -> str:
    done = subprocess.run([SHENGCI, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == status, (arguments, done.stderr)
    assert "Traceback" not in done.stderr, (arguments, done.stderr)
    return done.stdout


def write_workbook(path: str, cells: list[str]) -> None:
    rows = "".join(f'<row><c t="inlineStr"><is><t>{escape(cell)}</t></is></c></row>' for cell in cells)
    relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    parts = {
        "_rels/.rels": f'<Relationships><Relationship Id="r1" Type="{relationships}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook xmlns:r="{relationships}"><sheets><sheet name="a" sheetId="1" r:id="r1"/>'
        "</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": f'<Relationships><Relationship Id="r1" Type="{relationships}/worksheet" '
        'Target="worksheets/a.xml"/></Relationships>',
        "xl/worksheets/a.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(path, "w") as workbook:
        for name, content in parts.items():
            workbook.writestr(name, content)


def use_the_commands() -> str:
    """Gives the best term."""
    assert "lexicon" in shengci("--help")
    assert "--algorithm" in shengci("mine", "--help")
    shengci("mine", "--algorithm", "none-such", "product.txt", status=2)
    term = shengci("mine", "product.txt", "--format", "ik").split()[0]
    assert '"brand"' in shengci("tag", "product.txt", "--model", "commerce", "--format", "jsonl")
    shengci("run", "--once", "product.txt")
    assert term in shengci("lexicon", "export", "--format", "ik").split()
    assert "product" in shengci("status")
    shengci("backup", "backup.jsonl")
    shengci("restore", "backup.jsonl", "--data-dir", "restored")
    assert term in shengci("lexicon", "export", "--format", "ik", "--data-dir", "restored").split()
    return term


def use_the_readers() -> None:
    texts = TEXTS[:50]
    Path("gbk.txt").write_text("\n".join(texts), "gb18030")
    Path("page.html").write_text("".join(f"<p>{escape(text)}</p>" for text in texts), "utf-8")
    write_workbook("book.xlsx", ["title", *texts])
    tagged = shengci("tag", "gbk.txt", "page.html", "book.xlsx", "--model", "org", "--format", "jsonl")
    assert [json.loads(line)["text"] for line in tagged.splitlines()] == texts * 3


def use_the_server(term: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    client = HttpClient(timeout=120)

    def ask(path: str, **body: object) -> Response:
        content = json.dumps(body).encode() if body else None
        return client.send(f"http://127.0.0.1:{port}{path}", {"Content-Type": "application/json"}, content)

    with subprocess.Popen([SHENGCI, "run", "--port", str(port)]) as server:
        try:
            wait_until_ready(server, ask)
            channel = "/api/channels/product"
            assert json.loads(ask(f"{channel}/texts", texts=TEXTS[:3]).body)["stored"] == 3
            assert json.loads(ask(f"{channel}/tag", texts=[f"我想买{term}"]).body)["entities"][0]
            assert ask(f"{channel}/term?text={quote(term)}").status == 200
            assert ask(f"{channel}/terms?limit=many").status == 422
            assert "/api/channels/{channel}/trends" in json.loads(ask("/api/openapi.json").body)["paths"]
            assert b"<html" in ask("/").body
            assert b"shengci_ready 1" in ask("/metrics").body
        finally:
            server.terminate()
    assert server.returncode == 0


def wait_until_ready(server: subprocess.Popen[bytes], ask: Callable[[str], Response]) -> None:
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(NoReplyError):
            if ask("/readyz").is_success:
                return
        time.sleep(0.2)
    sys.exit("The server did not become ready.")


def use_the_kafka_client() -> None:
    """There is no broker here, so this goes as far as the refused connection."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        reading = ["--kafka", f"127.0.0.1:{unheard.getsockname()[1]}", "--topic", "titles"]
        done = subprocess.run([SHENGCI, "run", "--once", *reading], capture_output=True, encoding="utf-8")
    assert "Cannot use Kafka" in done.stderr, done.stderr


def use_the_extras() -> None:
    import pandas

    import shengci as library

    frame = pandas.DataFrame({"title": TEXTS})
    frame.to_parquet("titles.parquet")
    terms = library.mine(frame["title"])
    assert terms[0].text == shengci("mine", "titles.parquet", "--format", "ik").split()[0]
    assert len(library.to_frame(terms)) == len(terms)
    # With no redis-server on PATH, the extra's own server is used.
    os.environ["PATH"] = str(Path(SHENGCI).parent)
    shengci("lexicon", "add", "珂缇娅", "--data-dir", "valkey")
    assert "珂缇娅" in shengci("lexicon", "export", "--format", "ik", "--data-dir", "valkey")


if sys.argv[1:] == ["extras"]:
    use_the_extras()
else:
    best = use_the_commands()
    use_the_readers()
    use_the_server(best)
    use_the_kafka_client()
