import base64
import hmac
import json
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from deploy.test_broker.broker import free_port
from deploy.test_engine.certificates import authority, server_certificate
from shengci.core.errors import ShengciError
from shengci.services.records.decoder import Record
from shengci.services.settings import load_settings
from shengci.services.store.client import RedisOutageError
from shengci.services.trends import posting
from shengci.services.trends.posting import Message, WebhookError, post
from shengci.services.trends.webhook import Webhook
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.trends.test_reports import write
from tests.support import eventually, shengci
from tests.texts import invented_brands, listings, posts

KEY = "k3y-0f-the-gr0up"
MESSAGE = Message(
    "digest-1", "标题", ["[点我](http://example.com) <@all>", *["很长的一行" * 20] * 50], {"event": "digest"}
)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, reply = self.server.replies.pop(0) if self.server.replies else (200, {"errcode": 0, "code": 0})
        self.server.received.append((self.path, self.headers, body, json.loads(body)))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def receiving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.received, server.replies = [], []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/send?key={KEY}"
        server.bodies = lambda: [body for *_, body in server.received]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


def signature(key, text):
    return base64.b64encode(hmac.digest(key.encode(), text.encode(), "sha256")).decode()


def test_each_service_gets_its_own_shape_and_signature(receiver):
    for format in (None, "wecom", "dingtalk", "feishu"):
        post(receiver.url, format, "密钥", MESSAGE)
    (_, headers, raw, plain), (*_, wecom), (path, *_, dingtalk), (*_, feishu) = receiver.received
    assert (plain["id"], plain["event"], headers["Idempotency-Key"]) == ("digest-1", "digest", "digest-1")
    assert headers["X-Shengci-Signature"] == "sha256=" + hmac.digest("密钥".encode(), raw, "sha256").hex()
    assert (wecom["msgtype"], dingtalk["msgtype"], feishu["msg_type"]) == ("markdown", "markdown", "text")
    query = {name: value for name, [value] in parse_qs(urlsplit(path).query).items()}
    assert (query["key"], query["sign"]) == (KEY, signature("密钥", f"{query['timestamp']}\n密钥"))
    assert feishu["sign"] == signature(f"{feishu['timestamp']}\n密钥", "")
    assert (len(query["timestamp"]), len(feishu["timestamp"]), dingtalk["markdown"]["title"]) == (13, 10, "标题")
    for text in wecom["markdown"]["content"], dingtalk["markdown"]["text"], feishu["content"]["text"]:
        assert len(text.encode()) <= 4096
        assert "点我" in text
        assert [piece for piece in ("](", "<@", "://") if piece in text] == []


@pytest.mark.parametrize("reply", [(500, {}), (302, {}), (200, {"errcode": 93000}), (200, {"code": 19021}), None])
def test_a_refusal_is_an_error_that_keeps_the_address_secret(receiver, reply):
    receiver.replies.append(reply)
    with pytest.raises(WebhookError, match=r"127\.0\.0\.1") as raised:
        post(receiver.url if reply else f"http://127.0.0.1:{free_port()}/{KEY}", "wecom", None, MESSAGE)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(("format", "code"), [("wecom", "errcode"), ("dingtalk", "errcode"), ("feishu", "code")])
def test_only_a_chat_services_own_success_counts_and_what_it_said_is_quoted(receiver, format, code):
    page = f"<html><script>var a</script><h1>访问太频繁</h1>\n<p>{receiver.url}</p></html>"
    refusals = {
        "访问太频繁": (200, page.encode()),
        '"punish":"deny"': (200, {"status": 1111, "punish": "deny", "url": receiver.url}),
        "发送太快": (200, {code: 130101, "errmsg": "发送太快"}),
        "Bad Request": (400, {code: 9499, "msg": "Bad Request"}),
        "an empty reply": (200, b""),
        "[0]": (200, [0]),
        "null": (200, {code: None}),
        "false": (200, {code: False}),
        "[[[": (200, b"[" * 50_000),
        "\ufffd": (200, b'{"errmsg": "\xff"}'),
    }
    for said, reply in refusals.items():
        receiver.replies.append(reply)
        with pytest.raises(WebhookError) as raised:
            post(receiver.url, format, None, MESSAGE)
        error = str(raised.value)
        assert said in error
        assert (KEY in error, "\n" in error, len(error) < 400) == (False, False, True)
    receiver.replies.append((200, {code: 0}))
    post(receiver.url, format, None, MESSAGE)


def test_a_receiver_is_trusted_by_the_authority_in_ssl_cert_file(tmp_path, monkeypatch):
    certificate = server_certificate(tmp_path, private := authority(tmp_path, "private"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.file, certificate.key)
    with receiving(context) as receiver:
        with pytest.raises(WebhookError, match="did not answer"):
            post(receiver.url, None, None, MESSAGE)
        monkeypatch.setenv("SSL_CERT_FILE", str(private.file))
        post(receiver.url, None, None, MESSAGE)
        assert len(receiver.received) == 1


def test_a_key_in_the_path_is_not_quoted_either(receiver):
    receiver.replies.append((200, {"code": 19001, "msg": f"no hook {KEY}"}))
    with pytest.raises(WebhookError, match=r"no hook \*\*\*"):
        post(f"http://127.0.0.1:{receiver.server_port}/hook/{KEY}", "feishu", None, MESSAGE)


@pytest.mark.parametrize("address", [f"127.0.0.1/{KEY}", f"http://127.0.0.1/a b{KEY}", f"http://me:{KEY}@127.0.0.1/"])
def test_a_bad_address_is_refused_at_the_start_and_not_shown(address):
    with pytest.raises(ShengciError, match="Bad setting webhook") as raised:
        load_settings(webhook=address)
    assert KEY not in str(raised.value)


def test_many_workers_send_a_digest_once_and_try_again_after_a_failure(stream, receiver, three_weeks, tmp_path, caplog):
    ours = stream(window="7d", hop="7d", webhook=receiver.url)
    workers = [Webhook(ours.runtime, ours.channel) for _ in range(4)]
    ours.read(write(tmp_path / "weeks.jsonl", three_weeks))
    ours.work()
    assert [workers[0].step(), receiver.received] == [True, []]
    ours.mine_all()
    receiver.replies.append((503, {}))
    with ThreadPoolExecutor(len(workers)) as threads:
        eventually(lambda: all(list(threads.map(Webhook.step, workers))))
    assert Webhook(ours.runtime, ours.channel).step()
    failed, sent = receiver.bodies()
    assert failed == sent
    assert (sent["event"], sent["report"]["end"]) == ("digest", "2026-01-25")
    assert "月饼" in [row["term"] for row in sent["report"]["trends"]]
    assert "answered 503" in caplog.text
    assert KEY not in caplog.text

    # A week later: only once there is newer text.
    ours.keys.redis.hincrby(ours.runtime.store.key("product", "webhook:sent"), "digest_slot", -7)
    assert [Webhook(ours.runtime, ours.channel).step(), len(receiver.received)] == [True, 2]
    ours.post_and_mine(listings("珂缇娅"), MONDAY + 27 * DAY)
    workers[0].step()
    assert [body["report"]["end"] for body in receiver.bodies()[2:]] == ["2026-02-01"]


def test_a_watched_word_is_posted_when_it_surges_and_not_again_that_day(stream, receiver):
    ours = stream(hop="1h", webhook=receiver.url, watch="漏水，珂缇娅", digest_every="0d")
    webhook = Webhook(ours.runtime, ours.channel)
    start = time.time() - 3 * DAY - 5 * 3600
    for day in range(4):
        ours.post_and_mine(listings("珂缇娅", 40, seed=day) + posts("漏水", 1, seed=day), start + day * DAY)
        webhook.step()
    assert receiver.received == []
    for hour in (2, 4):
        ours.inbox.post([Record(text, start + 3 * DAY + hour * 3600) for text in posts("漏水", 20, hour)], str(hour))
        ours.sealer.seal_live()
        ours.mine_all()
        webhook.step()
    [body] = receiver.bodies()
    assert [(surge["term"], surge["before"]) for surge in body["surges"]] == [("漏水", 1)]
    assert "漏水" in body["text"]


def read_surges(ours, path, words, *, age):
    """Three usual days, then one on which each of the words is in 20 texts. It ends `age` seconds ago."""
    end = int(time.time() - age)
    rows = [(text, end - day * DAY) for day in range(4) for text in listings("珂缇娅", 300, seed=day)]
    rows += [(text, end) for seed, word in enumerate(words) for text in posts(word, 20, seed)]
    ours.read(write(path, rows))
    ours.mine_all()


def texts_of(bodies):
    return [body["markdown"].get("content") or body["markdown"]["text"] for body in bodies]


@pytest.mark.parametrize(("age", "phrase"), [(60, "近 24 小时"), (5 * 3600, "截至"), (2 * DAY, None), (60 * DAY, None)])
def test_a_surge_says_when_it_was_and_history_has_none(stream, receiver, tmp_path, age, phrase):
    ours = stream(webhook=receiver.url, watch="漏水", digest_every="0d")
    read_surges(ours, tmp_path / "days.jsonl", ["漏水"], age=age)
    assert Webhook(ours.runtime, ours.channel).step()
    assert [phrase and f"漏水：{phrase}" in body["text"] for body in receiver.bodies()] == [True] * bool(phrase)


def test_nothing_is_posted_while_redis_is_too_full_to_record_it(stream, receiver, tmp_path):
    ours = stream(webhook=receiver.url, watch="漏水", digest_every="0d")
    read_surges(ours, tmp_path / "days.jsonl", ["漏水"], age=60)
    ours.keys.redis.config_set("maxmemory", 1)
    try:
        with pytest.raises(RedisOutageError):
            Webhook(ours.runtime, ours.channel).step()
    finally:
        ours.keys.redis.config_set("maxmemory", 0)
    assert receiver.received == []


def test_surges_that_do_not_fit_go_next_even_after_a_throttled_message(stream, receiver, tmp_path, caplog):
    words = invented_brands(60)
    ours = stream(webhook=receiver.url, webhook_format="dingtalk", watch=words, digest_every="0d")
    read_surges(ours, tmp_path / "days.jsonl", words, age=60)
    receiver.replies += (200, {"errcode": 0}), (200, "<p>请稍后再试</p>".encode())
    eventually(Webhook(ours.runtime, ours.channel).step)
    first, throttled, *rest = texts_of(receiver.bodies())
    assert throttled == rest[0]
    assert [word for word in words if "".join([first, *rest]).count(f"\n{word}：") != 1] == []
    assert max(len(text.encode()) for text in (first, *rest)) <= 4096
    assert "请稍后再试" in caplog.text


def test_a_digest_that_does_not_fit_gives_each_word_once(stream, receiver, three_weeks, tmp_path, monkeypatch):
    monkeypatch.setattr(posting, "_MOST_BYTES", 160)
    ours = stream(window="7d", hop="7d", webhook=receiver.url, webhook_format="wecom")
    ours.read(write(tmp_path / "weeks.jsonl", three_weeks))
    ours.mine_all()
    receiver.replies += (200, {"errcode": 0}), (200, {"errcode": 45009})
    # Each attempt is by another worker.
    eventually(lambda: Webhook(ours.runtime, ours.channel).step())
    first, _refused, *rest = texts_of(receiver.bodies())
    assert ["".join([first, *rest]).count(f"{word} (") for word in ("岚朵薇", "琦芙栖", "月饼")] == [1, 1, 1]
    assert sorted(ours.keys.redis.hkeys(ours.runtime.store.key("product", "webhook:sent"))) == [
        b"digest_end",
        b"digest_slot",
    ]


def test_a_live_stream_that_always_has_a_job_waiting_still_gets_its_digest(stream, receiver, three_weeks):
    ours, now = stream(window="7d", hop="7d", webhook=receiver.url), time.time()
    last = date.fromisoformat(max(day for _, day in three_weeks))
    moved = [Record(text, now - DAY * ((last - date.fromisoformat(day)).days + 1)) for text, day in three_weeks]
    ours.inbox.post(moved, "weeks")
    ours.post_and_mine(["今天的第一条"], now)
    ours.inbox.post([Record("今天的第二条")], "waiting")
    ours.sealer.seal_live()
    assert ours.progress.pending_jobs
    Webhook(ours.runtime, ours.channel).step()
    assert [body["event"] for body in receiver.bodies()] == ["digest"]


def test_a_single_run_posts_what_is_due(receiver, three_weeks, tmp_path, redis_url):
    (secret := tmp_path / "address").write_text(receiver.url + "\n")
    env = {"SHENGCI_WEBHOOK_FILE": str(secret), "SHENGCI_WEBHOOK_FORMAT": "wecom"}
    # An undated row is stored under today, which must not become the digest's period.
    shengci(
        "run",
        "--once",
        write(tmp_path / "weeks.jsonl", [*three_weeks, ("没有日期", None)]),
        "--redis",
        redis_url,
        env=env,
    )
    [body] = receiver.bodies()
    assert "岚朵薇 (新 14)" in body["markdown"]["content"]
