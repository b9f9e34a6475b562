import json

import pytest

from shengci import LiveLexicon, Recognizer
from shengci.services.backup.restoring import restore_backup
from shengci.services.backup.saving import write_backup
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.settings import load_settings
from shengci.services.store.connection import open_store
from tests.support import eventually, shengci
from tests.texts import courier_texts, with_labels

MODELS = ("commerce", "org", "music")
UNSEEN = [text for text, _ in courier_texts(10, seed=1)]


COURIERS = [with_labels(text, courier=name) for text, name in courier_texts(30)]


def correct(api, *texts, **more):
    return api.post("/corrections", json={"texts": texts, **more}).raise_for_status().json()


def tagged(api, *texts):
    found = api.post("/tag", json={"texts": texts}).json()["entities"]
    return [[(each["text"], each["type"]) for each in entities] for entities in found]


def as_pairs(found):
    return [[(each.text, each.type) for each in entities] for entities in found]


def couriers(found):
    return sum(kind == "courier" for entities in found for _, kind in entities)


def test_every_reader_learns_the_same_and_one_undo_takes_it_back(service, api, channel):
    api.post("/decisions", json={"action": "add", "terms": ["锈鹿电波"]})
    with LiveLexicon(service.url, channel) as by_http, LiveLexicon(service.redis.url, channel) as by_redis:
        readers = [Recognizer.load(*MODELS, lexicon=each) for each in (by_http, by_redis)]
        before, outcome = tagged(api, *UNSEEN), correct(api, *COURIERS, types=["courier"])
        assert couriers(tagged(api, *(each["text"] for each in COURIERS))) == len(outcome["changed"]) == 30
        # No one asks the readers to tag, and they learn all the same.
        eventually(lambda: all((trial := each.trial()) and trial.passed for each in readers), 120)
        eventually(lambda: not api.get("/corrections/learning").json()["is_learning"], 120)
        assert couriers(after := tagged(api, *UNSEEN)) >= 8
        assert [as_pairs(each.tag_many(UNSEEN)) for each in readers] == [after, after]

        trial = api.get("/corrections/learning").json()["trials"]["corrections"]
        labels = {"channel": channel, "learner": "corrections"}
        eventually(lambda: service.metric("shengci_held_out_score", stage="after", **labels) == trial["after"] > 0.8)
        assert service.metric("shengci_learned_in_use", **labels) == trial["in_use"] == 1

        api.post("/decisions", json={"action": "undo", "at": outcome["at"]})
        eventually(lambda: [as_pairs(each.tag_many(UNSEEN)) for each in readers] == [before, before])
        assert tagged(api, *UNSEEN) == before


def test_the_commands_teach_a_reader_with_no_service(service, channel, tmp_path):
    place, files = ["--redis", service.redis.url, "--channel", channel], [tmp_path / "a.jsonl", tmp_path / "b.txt"]
    files[0].write_text("\n".join(map(json.dumps, COURIERS)))
    files[1].write_text("\n".join(UNSEEN), "utf-8")
    assert "It is in use" in shengci("corrections", "add", files[0], "--type", "courier", *place).stderr
    assert shengci("tag", files[1], "--model", "commerce", "--format", "tsv", *place).stdout.count("courier") >= 8
    status = json.loads(shengci("status", "--format", "jsonl", *place).stdout)
    assert (status["corrections_examples"], status["corrections_in_use"]) == (30, True)


def test_a_files_types_can_be_renamed_and_a_list_goes_to_another_channel_as_it_is(service, channel, tmp_path):
    (path := tmp_path / "a.txt").write_text("找 O\n阿 B-PER\n岚 I-PER\n", "utf-8")
    for name, options in (channel, ["--type", "PER=person"]), (f"{channel}-copy", []):
        place = ["--redis", service.redis.url, "--channel", name]
        shengci("corrections", "add", path, *options, *place)
        path.write_text(listed := shengci("corrections", "list", "--format", "jsonl", *place).stdout, "utf-8")
        assert (json.loads(listed)["types"], json.loads(listed)["entities"][0]["type"]) == (["person"], "person")


def test_a_later_correction_keeps_the_types_that_it_leaves_out(api):
    text = "岚朵薇面膜由鸿骏速运发货"
    [key] = correct(api, with_labels(text, brand="岚朵薇"))["changed"]
    assert correct(api, with_labels(text, brand="岚朵薇"))["unchanged"] == 1
    correct(api, with_labels(text, courier="鸿骏速运"), types=["courier"])
    assert tagged(api, text) == [[("岚朵薇", "brand"), ("鸿骏速运", "courier")]]
    assert api.get("/actions").json()["actions"][0]["parts"][0]["terms"] == [text]
    assert api.post("/corrections/withdraw", json={"ids": [key, "无"]}).json()["skipped"] == ["无"]
    assert api.get("/corrections").json()["total"] == 0


def test_a_listed_correction_can_be_sent_back_as_it_is(api):
    correct(api, COURIERS[0], types=["courier"])
    assert correct(api, *api.get("/corrections").json()["corrections"])["unchanged"] == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"text": " ", "entities": []},
        {"text": "长" * 5001, "entities": []},
        {"text": "面膜", "entities": [{"start": 0, "end": 3, "type": "product"}]},
        {"text": "面膜", "entities": [{"start": 0, "end": 2, "type": "a b"}]},
        {"text": "面膜贴", "entities": [{"start": 0, "end": 2, "type": "a"}, {"start": 1, "end": 3, "type": "a"}]},
        {"text": "面膜"},
    ],
)
def test_one_bad_text_stores_nothing(api, bad):
    assert api.post("/corrections", json={"texts": [COURIERS[0], bad]}).status_code == 422
    assert api.get("/corrections").status_code == 404


def test_corrections_are_masked_released_backed_up_and_forgotten(service, api, channel, tmp_path):
    first, second, third = "电话13812345678找阿岚订面膜", "雾屿山房的茶", "青禾小筑的花"
    api.post("/texts", json={"texts": [{"text": second, "author": "ann"}]})
    correct(api, with_labels(first, person="阿岚"), with_labels(second, shop="雾屿山房"))
    api.post("/releases", json={"name": "one"})
    correct(api, with_labels(third, shop="青禾小筑"), with_labels(first, shop="阿岚"))

    def listed():
        return {row["text"]: row["entities"][0]["type"] for row in api.get("/corrections").json()["corrections"]}

    released = {"电话***********找阿岚订面膜": "person", second: "shop"}
    assert tagged(api, first) == [[("阿岚", "shop")]]
    with open_store(settings := load_settings(redis=service.redis.url)) as store:
        lexicon, latest = Lexicon(store, settings.for_channel(channel)), listed()
        write_backup([lexicon], tmp_path / "backup")
        api.post("/releases/one/rollback")
        assert listed() == released
        restore_backup(tmp_path / "backup", store, settings, replace=True, by="test")
        assert listed() == latest

        assert api.post("/forget", json={"containing": "阿岚", "dry_run": True}).json()["corrections"] == 1
        assert listed() == latest
        for asked in {"containing": "阿岚"}, {"author": "ann"}:
            assert api.post("/forget", json=asked).json()["corrections"] == 1
        assert listed() == {third: "shop"}
        lexicon.redis.config_set("rdbcompression", "no")
        dump = b"".join(lexicon.redis.dump(key) or b"" for key in lexicon.redis.scan_iter(lexicon.key("*")))
        assert [word for word in ("阿岚", "雾屿山房", "13812345678", third) if word.encode() in dump] == [third]
