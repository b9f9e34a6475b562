import gzip
import socket
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shengci.services import http_client
from shengci.services.http_client import HttpClient, NoReplyError

LOGIN = {"Authorization": "Bearer 芝麻"}
PACKED = gzip.compress(b"word " * 1000)
REPLIES = {
    "/moved": (302, {"Location": "/"}, b""),
    "/to-a-file": (302, {"Location": "file:///no/such/file"}, b""),
    "/gone": (410, {}, b""),
    "/packed": (200, {"Content-Encoding": "gzip"}, PACKED),
    "/half-packed": (200, {"Content-Encoding": "gzip"}, PACKED[:20]),
    "/cut-off": (200, {"Content-Length": "100"}, b"{}"),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        login = self.headers["Authorization"]
        self.server.seen.append((self.path, login and login.encode("latin-1").decode()))
        status, headers, body = REPLIES.get(self.path, (200, {}, b"here"))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class Persistent(BaseHTTPRequestHandler):
    """Answers with the client's port, and hangs up unannounced after /last."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n%5d" % self.client_address[1])
        if self.path == "/last":
            self.connection.shutdown(socket.SHUT_WR)
            self.server.hung_up.set()


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.seen, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def client(**options):
    return HttpClient(timeout=30, **options)


def test_a_redirect_is_followed_only_if_asked_and_without_the_login(server):
    assert client().send(server.url + "/moved", LOGIN).status == 302
    following = client(follows_redirects=True)
    assert following.send(server.url + "/moved", LOGIN) == (200, b"here")
    assert server.seen == [("/moved", "Bearer 芝麻"), ("/moved", "Bearer 芝麻"), ("/", None)]
    assert [following.send(server.url + path, {}).status for path in ("/gone", "/to-a-file")] == [410, 302]


def test_the_environments_proxy_is_used_only_if_asked(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    for uses_proxy in False, True:
        client(uses_proxy=uses_proxy).send(server.url + "/", {})
    assert [path for path, _ in server.seen] == ["/", server.url + "/"]


def test_a_kept_connection_is_replaced_once_closed_broken_or_idle(server, monkeypatch):
    server.RequestHandlerClass, server.hung_up = Persistent, threading.Event()
    with closing(client(keeps_alive=True)) as kept:

        def port(path="/"):
            return kept.send(server.url + path, {}).body

        first = port()
        assert port("/last") == first
        assert server.hung_up.wait(30)
        assert first != (second := port()) == port()
        with pytest.raises(NoReplyError):
            kept.send(server.url, {"Authorization": "a\nb"})
        assert (third := port()) != second
        monkeypatch.setattr(http_client, "_IDLE_SECONDS", -1)
        assert port() != third


def test_a_compressed_reply_is_unpacked_up_to_the_limit(server):
    assert client().send(server.url + "/packed", {}).body == b"word " * 1000
    assert client().send(server.url + "/packed", {}, max_bytes=7).body == b"word wo"


@pytest.mark.parametrize(
    ("path", "login"), [("/cut-off", ""), ("/half-packed", ""), ("/open sesame", ""), ("/", "sesame\nX: 1")]
)
def test_a_broken_request_or_reply_is_one_error_that_quotes_no_secret(server, path, login):
    with pytest.raises(NoReplyError) as raised:
        client().send(server.url + path, {"Authorization": login})
    assert "sesame" not in str(raised.value)
