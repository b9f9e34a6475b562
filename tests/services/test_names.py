"""What a channel remembers reaches every reader, and never feeds itself."""

import json
from contextlib import closing

from shengci import LiveLexicon, QueryRewriter
from shengci.lexicon.folding import Batch
from shengci.lexicon.names import Reading
from shengci.services.lexicon_store import names
from shengci.services.lexicon_store.follower import Follower
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.settings import load_settings
from shengci.services.store.connection import Store
from tests.support import Service, eventually, json_lines, shengci
from tests.texts import in_clear_contexts, posts

TEXTS = [*in_clear_contexts("锈鹿电波", "band"), *posts("邵予棠", 10), *posts("成都", 10), *posts("显眼包", 10)]


def lexicon_of(url, channel):
    return Lexicon(Store(url, prefix="shengci"), load_settings().for_channel(channel))


def replay(url, folder, channel, days):
    rows = [{"text": text, "ts": 1_767_240_000 + day * 86400} for day in range(days) for text in TEXTS]
    path = folder / f"{channel}.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)), "utf-8")
    where = ["--redis", url, "--channel", channel]
    shengci("run", "--once", path, "--window", "2d", "--hop", "1d", *where, env={"SHENGCI_MODELS": "general,music"})
    terms = json_lines(shengci("lexicon", "list", "--format", "jsonl", *where).stdout)
    return {term["term"]: term["type"] for term in terms}, lexicon_of(url, channel).names_after(0).verdicts


def test_a_replay_in_many_windows_does_not_drift(redis_url, tmp_path):
    terms, remembered = replay(redis_url, tmp_path, "once", 1)
    assert remembered["成都"].type == "place"
    assert "成都" not in terms
    assert "邵予棠" in terms
    assert replay(redis_url, tmp_path, "often", 30) == (terms, remembered)


def test_readers_follow_the_names_by_redis_and_by_http(redis_url, tmp_path):
    lexicon = lexicon_of(redis_url, "product")
    lexicon.names.remember({"成都": Reading("place", 3), "苹果": Reading("brand", 1)})

    def held(live):
        return [[None, *live.names.readings][number] for number in live.names.table.get(Batch.of(["成都", "苹果"]))]

    with Service(tmp_path, "--role", "serve", "--redis", redis_url) as service:
        service.wait_until_ready()
        with closing(LiveLexicon(redis_url)) as direct, closing(LiveLexicon(service.url)) as remote:
            assert held(direct) == held(remote) == [("place", 3), ("brand", 1)]
            lexicon.names.remember({"苹果": None})
            eventually(lambda: held(direct) == held(remote) == [("place", 3), None])


def test_a_followed_rewriter_tags_with_the_names(redis_url):
    lexicon = lexicon_of(redis_url, "product")
    lexicon.names.remember({"苹果": Reading("brand", 1)})
    assert Follower(lexicon, QueryRewriter).current().snapshot.names.readings == [("brand", 1)]


def test_redis_forgets_the_oldest_names(redis_url, monkeypatch):
    monkeypatch.setattr(names, "MAX_NAMES", 2)
    store = lexicon_of(redis_url, "product").names
    for name in "甲甲", "乙乙", "甲甲", "丙丙":
        store.remember({name: Reading("work", 0)})
    page = store.after(0)
    assert list(page.verdicts) == ["甲甲", "丙丙"]
    assert store.after(page.revision).verdicts == {}
