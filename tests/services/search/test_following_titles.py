"""The titles and the suggestions follow a channel as it reads, decides and forgets."""

from datetime import UTC

from shengci import Snapshot
from shengci.miner.products.rows import ProductQuestion
from shengci.services.erasing.erasure import erase
from shengci.services.erasing.selections import Containing
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions.products import NamedProduct
from shengci.services.lexicon_store.follower import Follower
from shengci.services.register.reporting import channel_products
from shengci.services.search.title_follower import TitleFollower
from shengci.services.suggesting import Suggester
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.support import Service
from tests.texts import listings


def test_titles_are_added_in_place_and_an_erased_one_goes(stream):
    ours = stream()
    follower = TitleFollower(ours.miner.lexicon)
    titles = follower.step()
    assert not len(titles)
    for day, text in enumerate(["青禾保温杯", "雾屿羽绒服", "青禾雨伞"]):
        ours.post_and_mine([text, "澜川耳机"], MONDAY + day * DAY)
        assert follower.step() is titles
    assert (len(titles), titles.count(["青禾"])) == (4, 2)
    erase(ours.runtime, ours.channel, Containing("羽绒服"))
    assert (len(follower.step()), follower.titles.count(["雾屿"])) == (3, 0)


def test_an_erasure_reaches_a_title_that_has_outlasted_the_archive(stream):
    ours = stream(history="5d")
    follower = TitleFollower(ours.miner.lexicon)
    ours.post_and_mine(["雾屿羽绒服"], MONDAY)
    follower.step()
    for day in range(7, 10):
        ours.post_and_mine(listings("岚朵薇", seed=day), MONDAY + day * DAY)
    assert follower.step().count(["羽绒服"]) == 1
    erase(ours.runtime, ours.channel, Containing("羽绒服"))
    assert follower.step().count(["羽绒服"]) == 0


def test_suggestions_put_the_used_and_the_rising_first_and_leave_out_what_is_rejected_or_erased(stream, monkeypatch):
    monkeypatch.setattr("shengci.services.suggesting._ROWS_A_SECOND", 10**9)
    ours = stream(models=("commerce",))
    lexicon = ours.miner.lexicon
    curator, suggester, snapshots = Curator(lexicon, by="li"), Suggester(lexicon, UTC), Follower(lexicon, Snapshot)
    curator.add(["岚朵薇", "岚栖", "岚沐"], kind="brand")

    def suggested(typed, source):
        suggester.step()
        found = suggester.suggest(typed, 50, snapshots.current(), TitleFollower(lexicon).step())
        return [each.text for each in found if each.source == source]

    for week in range(4):
        texts = listings("岚朵薇", 30, week) + listings("岚沐", 4, week) + listings("岚栖", 25 * (week == 3), week)
        ours.post_and_mine(texts, MONDAY + 7 * week * DAY)
    assert [text for text in suggested("lan", "term") if len(text) < 4][:3] == ["岚栖", "岚朵薇", "岚沐"]
    product = next(
        each
        for each in channel_products(lexicon, ProductQuestion(search="岚朵薇"), UTC).products
        if each.name in suggested("ldw", "product")
    )
    curator.decide_products("reject", [NamedProduct(product.key, product.name)])
    assert product.name not in (left := suggested("ldw", "product"))
    assert left
    curator.reject(["岚朵薇"])
    assert not any(
        text.startswith("岚朵薇 ") or text == "岚朵薇" for text in suggested("岚", "term") + suggested("岚", "product")
    )
    assert suggested("岚栖", "product")
    erase(ours.runtime, ours.channel, Containing("岚栖"))
    assert not suggested("岚栖", "product")


def test_a_brand_with_two_names_is_suggested_before_its_products(stream):
    ours = stream(models=("commerce",))
    ours.post_and_mine([f"NIKE 耐克 Pegasus {number % 2 + 40} 男款跑鞋 {number}码" for number in range(36, 46)], MONDAY)
    lexicon = ours.miner.lexicon
    (suggester := Suggester(lexicon, UTC)).step()
    first, *others = suggester.suggest("naik", 5, Snapshot(), TitleFollower(lexicon).step())
    assert (first.text, first.texts) == ("耐克", 10)
    assert others


def test_the_route_suggests_a_term_until_it_is_rejected(redis_url, tmp_path):
    with Service(tmp_path, "--role", "serve", "--redis", redis_url) as service, service.api("product") as api:
        service.wait_until_ready()
        api.post("decisions", json={"action": "add", "terms": ["岚朵薇"], "type": "brand"}).raise_for_status()
        expected = {"text": "岚朵薇", "source": "term", "type": "brand", "texts": 0, "rising": False}
        assert api.get("suggest?q=land").json() == {"suggestions": [expected]}
        api.post("decisions", json={"action": "reject", "terms": ["岚朵薇"]}).raise_for_status()
        assert api.get("suggest?q=land").json() == {"suggestions": []}
        assert [api.get(f"suggest?{query}").status_code for query in ("q=a&limit=0", "q=" + "a" * 201)] == [422, 422]
