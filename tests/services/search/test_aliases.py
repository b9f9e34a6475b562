from itertools import permutations

import msgspec
import pytest

from shengci import ShengciError
from shengci.alias_discovery import find_aliases, is_short_form
from shengci.lexicon.synonyms import OneWay, synonym_lines
from shengci.miner.aliases import AliasEvidence, Writing, alias_key, promoted_aliases
from shengci.services.backup.restoring import restore_backup
from shengci.services.backup.saving import write_backup
from shengci.services.files.reader import read_alias_lists
from shengci.services.lexicon_store.alias_importing import import_aliases
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions import aliases as alias_store
from shengci.services.lexicon_store.decisions.aliases import Aliases, Pair, StoredAlias
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.stored import Decision
from shengci.services.migration.format_3 import converted_aliases
from tests.caps import cpu_cap
from tests.support import Service, json_lines, shengci

GOODS = ["保湿面膜 10片", "家用电热水壶 1.5L", "儿童牙刷 软毛", "无线蓝牙耳机 黑色", "纯棉毛巾 3条装", "不锈钢保温杯"]


def titles(lead, count=3):
    return [f"{lead}{goods}" for goods in GOODS[:count]]


def promoted(texts, *models):
    found = find_aliases(texts, models)
    return {found[key].names for key in promoted_aliases(found)}


@pytest.mark.parametrize(
    "lead", ["岚朵薇（LANDOVI）", "LANDOVI/岚朵薇 ", "今日特价：LANDOVI 岚朵薇 ", "【包邮】岚朵薇 LANDOVI "]
)
def test_a_brands_two_names_are_paired(lead):
    assert promoted(titles(lead), "commerce") == {("岚朵薇", "LANDOVI")}


def test_a_shops_own_brand_beside_goods_or_a_famous_name_is_no_alias():
    texts = [f"QZMLOO 儿童袜子 {size}码" for size in range(20, 26)] + titles("华为 QZMLOO ", 2) + titles("华为 P60 ")
    texts += [f"华为（HUAWEI）{goods} {number}" for goods in GOODS for number in range(2)]
    assert promoted(texts, "commerce") == {("华为", "HUAWEI")}


def cases_for(lead):
    return [f"{lead} {model}手机壳 防摔硅胶保护套" for model in ("A5", "Reno7", "K10", "Find X5")]


def phones(brand):
    return [f"{brand} A{number} 5G手机 {size}GB" for number in range(3, 9) for size in (64, 128, 256)]


@pytest.mark.parametrize(
    "texts",
    [
        cases_for("岚朵薇 OPPO"),
        cases_for("岚朵薇vivo"),
        titles("QZMLOO 适用 华为"),
        [*(f"QZMLOO 苹果{kind}数据线 1m" for kind in ("快充", "编织", "车载")), *(f"{n}米 苹果充电线" for n in "123")],
        [*titles("岚朵薇 OPPO "), *phones("OPPO")],
        [*cases_for("QZMLOO 华为"), *(f"适用华为{goods}" for goods in GOODS)],
        [*titles("QZMLOO 华为 "), *titles("QZMLOO ", 6), *(f"{n}米 适用华为{g}" for g in GOODS for n in "12")],
    ],
)
def test_a_seller_beside_the_brand_that_its_goods_fit_is_no_alias(texts):
    assert promoted(texts, "commerce") == set()


@pytest.mark.parametrize("lead", ["T500G岚朵薇", "K2KG 岚朵薇 ", "岚朵薇（LDW200）", "岚朵薇 Landovi3 "])
def test_a_brand_beside_a_model_or_a_size_is_no_alias(lead):
    assert promoted(titles(lead, 6), "commerce") == set()


@pytest.mark.parametrize("lead", ["岚朵薇（LANDOVI）", "LANDOVI 岚朵薇"])
def test_a_maker_of_accessories_keeps_its_alias(lead):
    assert promoted(cases_for(lead) + cases_for("岚朵薇"), "commerce") == {("岚朵薇", "LANDOVI")}


def test_a_famous_brand_keeps_its_alias_among_the_sellers_that_name_it():
    others = [f"{size}米 适用华为{goods}" for goods in GOODS for size in range(30)]
    assert promoted(titles("HUAWEI 华为 ") + others, "commerce") == {("华为", "HUAWEI")}


def test_the_order_of_windows_has_no_effect(stream):
    windows = [titles("岚朵薇 OPPO "), [*cases_for("珂缇娅 OPPO")[:1], *phones("OPPO")], titles("珂缇娅（KETIYA）")]
    windows[0].append("KETIYA 珂缇娅 儿童袜子")
    aliases, outcomes = Aliases(stream().miner.lexicon), []
    for found in permutations(find_aliases(texts, ["commerce"]) for texts in windows):
        aliases.change(dict.fromkeys)
        for each in found:
            aliases.observe(each)
        outcomes.append(aliases.all())
        assert aliases.active() == [("珂缇娅", "KETIYA")]
    assert all(outcome == outcomes[0] for outcome in outcomes)


def test_later_evidence_retracts_the_wrong_pairs_of_an_older_release(stream):
    aliases = Aliases(stream().miner.lexicon)
    for number, names in enumerate([("岚朵薇", "OPPO"), ("岚朵薇", "T500G"), ("珂缇娅", "KETIYA")]):
        evidence = [names, "brand", "tagged", [10 * number + each for each in range(3)], "".join(names)]
        assert msgspec.convert(evidence, AliasEvidence).names == names
        stored = msgspec.msgpack.encode([names, evidence, True, []])
        aliases.redis.hset(aliases.lexicon.key("aliases"), alias_key(*names), stored)
    assert len(aliases.active()) == 3
    aliases.observe(find_aliases([*cases_for("霏澜朵 OPPO")[:1], *phones("OPPO")], ["commerce"]))
    assert aliases.active() == [("珂缇娅", "KETIYA")]


def test_upgrading_retracts_the_wrong_pairs_of_an_older_release_unless_a_person_approved():
    def older(chinese, latin, example, *decisions):
        evidence = AliasEvidence((chinese, latin), "brand", "tagged", (1, 2, 3), example)
        return alias_key(chinese, latin), StoredAlias(Pair(chinese, latin), evidence, True, decisions)

    stored = [
        older("岚朵薇", "OPPO", cases_for("岚朵薇 OPPO")[1]),
        older("霏澜朵", "vivo", cases_for("霏澜朵 vivo")[0], Decision("approved", "li", 1.0, "active")),
        older("沐莱茜", "T500G", titles("T500G沐莱茜")[0]),
        older("珂缇娅", "KETIYA", cases_for("珂缇娅（KETIYA）")[0]),
        older("雅璐蒂", "YALUDI", titles("今日特价：YALUDI 雅璐蒂 ")[1]),
    ]
    converted = converted_aliases(dict(stored)).values()
    assert [alias.names[1] for alias in converted if alias and alias.state == "active"] == ["vivo", "KETIYA", "YALUDI"]


def test_a_line_of_goods_gives_way_to_the_brands_latin_name():
    def pair(latin, writing, first):
        texts = tuple(range(first, first + 4))
        return alias_key("岚朵薇", latin), AliasEvidence(
            ("岚朵薇", latin), "brand", "tagged", texts, "", writing, (), texts
        )

    line, short = pair("AirBloom", Writing.CHINESE_FIRST, 1), pair("Lando", Writing.CHINESE_FIRST, 11)
    name = pair("LANDOVI", Writing.LATIN_FIRST, 21)
    assert promoted_aliases(dict([line])) == {line[0]}
    assert promoted_aliases(dict([line, short, name])) == {short[0], name[0]}


def test_headlines_and_typed_searches_give_no_brand_alias():
    headlines = [f"岚朵薇LANDOVI{news}" for news in ("合唱引发热议", "同台演出", "机场被偶遇", "回应传闻")]
    assert promoted(headlines + [f"华为landovi{goods}" for goods in GOODS], "commerce") == set()


def test_an_organisations_short_form_is_found_but_not_a_role():
    texts = [
        "恒驰重工股份有限公司（以下简称“恒驰重工”）今日发布公告。",
        "瑞远证券股份有限公司（以下简称“发行人”）今日发布公告。",
    ]
    assert promoted(texts, "org") == {("恒驰重工股份有限公司", "恒驰重工")}
    assert is_short_form("浙大", "浙江大学")
    assert not is_short_form("浙江大学", "浙江大学医学院")
    assert not is_short_form("中国银行", "中国农业银行")


def test_evidence_adds_up_over_windows_and_a_person_outranks_it(stream):
    channel = stream(models=("commerce",))
    aliases, curator = Aliases(channel.miner.lexicon), Curator(channel.miner.lexicon, by="test")
    first, second, third = titles("岚朵薇（LANDOVI）")
    for day, text in enumerate([first, first]):
        channel.post_and_mine([text], 1e9 + day * 30 * 86400)
    assert aliases.active() == []
    channel.post_and_mine([second], 1.1e9)
    assert aliases.active() == [("岚朵薇", "LANDOVI")]
    curator.decide_aliases("reject", [("landovi", "嵐朵薇")])
    channel.post_and_mine([third], 1.2e9)
    assert aliases.active() == []
    curator.decide_aliases("undo", [("岚朵薇", "Landovi")])
    assert aliases.active() == [("岚朵薇", "LANDOVI")]


def test_under_review_they_wait_and_the_weakest_give_way(stream, monkeypatch):
    monkeypatch.setattr(alias_store, "MAX_MINED_ALIASES", 1)
    aliases = Aliases(stream(review=True).miner.lexicon)
    aliases.observe(find_aliases(titles("岚朵薇（LANDOVI）") + titles("珂缇娅（KETIYA）", 1), ["commerce"]))
    assert [(alias.names, alias.state) for alias in aliases.all().values()] == [(("岚朵薇", "LANDOVI"), "candidate")]


def test_they_are_released_rolled_back_and_backed_up_with_what_ik_has(stream, store, tmp_path):
    channel = stream()
    lexicon = channel.miner.lexicon
    curator, releases, aliases = Curator(lexicon, by="test"), Releases(lexicon), Aliases(lexicon)
    Curator(lexicon, by="test").add(["岚朵薇"])
    curator.decide_aliases("add", [("番茄", "西红柿")])
    releases.cut("spring", by="test")
    releases.pin("spring")
    releases.pin(None)
    curator.decide_aliases("reject", [("番茄", "西红柿")])
    curator.decide_aliases("add", [("土豆", "马铃薯")])
    releases.roll_back("spring", by="test")
    assert aliases.active() == [("番茄", "西红柿")]
    Curator(lexicon, by="test").undo_action()
    assert aliases.active() == [("土豆", "马铃薯")]
    before = aliases.all()
    write_backup([lexicon], tmp_path / "backup.gz")
    lexicon.redis.flushall()
    restore_backup(tmp_path / "backup.gz", store, channel.runtime.settings, replace=False, by="test")
    assert (aliases.all(), releases.items(aliases, "spring")) == (before, [("番茄", "西红柿")])
    assert [entry.text for entry in releases.read(releases.for_ik())] == ["岚朵薇"]


@pytest.mark.parametrize("names", [["番茄"], ["Lan", "ＬＡＮ"], ["番茄", "!!"], ["番茄", "西\t红柿"]])
def test_what_is_no_alias_is_refused(stream, names):
    with pytest.raises(ShengciError):
        Curator(stream().miner.lexicon, by="test").decide_aliases("add", [names])


def test_the_commands(redis_url):
    env = {"SHENGCI_REDIS": redis_url}
    shengci("alias", "add", "昂跑", "On", "b,c", "--by", "li", env=env)
    rows = json_lines(shengci("alias", "list", "--search", "ON", "--format", "jsonl", env=env).stdout)
    assert [(row["names"], row["decided_by"]) for row in rows] == [(["On", "b,c"], "li"), (["昂跑", "On"], "li")]
    exported = shengci("lexicon", "export", "--format", "synonyms", env=env)
    assert (exported.stdout, "Left out 2" in exported.stderr) == ("昂跑,b\\,c\n", True)


def test_the_routes(redis_url, tmp_path):
    with Service(tmp_path, "--role", "serve", "--redis", redis_url) as service, service.api("product") as api:
        service.wait_until_ready()

        def accepted():
            return api.post("query", json={"queries": ["番茄"]}).json()["queries"][0]["aliases"]

        api.post("aliases", json={"action": "add", "aliases": [["番茄", "西红柿"]]}).raise_for_status()
        assert (accepted(), api.get("export?format=synonyms").text) == (
            {"番茄": ["西红柿"]},
            "番茄,西红柿\n",
        )
        api.post("aliases", json={"action": "reject", "aliases": [["西红柿", "番茄"]]}).raise_for_status()
        assert (accepted(), api.get("aliases?state=rejected").json()["total"]) == ({}, 1)
        (tmp_path / "rules.txt").write_text("蕃薯 => 红薯", "utf-8")
        imported = shengci("alias", "import", tmp_path / "rules.txt", env={"SHENGCI_REDIS": redis_url})
        assert "Imported 1" in imported.stderr
        [rule] = api.get("aliases").json()["aliases"]
        assert (rule["names"], rule["one_way"]) == (["蕃薯", "红薯"], True)
        refused = api.post("query", json={"queries": ["番茄"], "field": "*"}), api.get("delivery/check")
        assert [response.is_client_error for response in refused] == [True, True]


def test_one_long_text_of_declarations_costs_linear_time():
    find_aliases(["北京大学(简称北大)"], ["org"])
    with cpu_cap(10):
        assert list(find_aliases(["北京大学(简称北大)," * 34_000], ["org"])) == ["北京大学\t北大"]


def imported(lexicon, tmp_path, content, **options):
    (path := tmp_path / "synonyms.txt").write_text(content, "utf-8")
    return "\n".join(import_aliases(Curator(lexicon, by="li", **options), list(read_alias_lists([path]))))


def test_an_import_is_one_action_and_keeps_each_rules_direction(stream, tmp_path):
    lexicon = stream().miner.lexicon
    curator, aliases = Curator(lexicon, by="li"), Aliases(lexicon)
    curator.decide_aliases("reject", [["洋芋", "马铃薯"]])
    curator.decide_aliases("add", [["单车", "自行车"]])
    rules = "土豆,马铃薯,洋芋\n蕃薯 => 蕃薯,红薯\n单车 => 自行车\n面包 => 吐司\n吐司 => 面包\nA,a"
    assert "Would import 4" in imported(lexicon, tmp_path, rules, dry_run=True)
    assert aliases.active() == [("单车", "自行车")]
    report = imported(lexicon, tmp_path, rules)
    assert "line 1, '马铃薯 = 洋芋': rejected in this channel" in report
    assert "Skipped line 6" in report
    expected = {("土豆", "马铃薯"), ("土豆", "洋芋"), OneWay("蕃薯", "红薯"), ("单车", "自行车"), ("面包", "吐司")}
    assert set(aliases.active()) == expected
    assert "Imported 0" in imported(lexicon, tmp_path, rules)
    curator.undo_action()
    assert aliases.active() == [("单车", "自行车")]


def test_a_one_way_alias_stays_so_through_approval_export_and_rollback(stream, tmp_path):
    lexicon = stream().miner.lexicon
    curator, aliases, rule = Curator(lexicon, by="li"), Aliases(lexicon), OneWay("蕃薯", "红薯")
    imported(lexicon, tmp_path, "蕃薯 => 红薯")
    curator.decide_aliases("approve", [["红薯", "蕃薯"]])
    assert aliases.active() == [rule]
    assert list(synonym_lines(aliases.active(), [])) == ["蕃薯 => 蕃薯,红薯"]
    Releases(lexicon).cut("spring", by="li")
    revision = aliases.revision()
    curator.decide_aliases("add", [["红薯", "蕃薯"]])
    assert (aliases.active(), aliases.revision() != revision) == ([("蕃薯", "红薯")], True)
    Releases(lexicon).roll_back("spring", by="li")
    assert aliases.active() == [rule]


def test_an_import_that_has_no_room_leaves_nothing_behind(stream, tmp_path, monkeypatch):
    monkeypatch.setattr(alias_store, "MAX_ALIASES", 2)
    monkeypatch.setattr(Aliases, "batch_size", 1)
    lexicon = stream().miner.lexicon
    with pytest.raises(ShengciError, match="3 pairs"):
        imported(lexicon, tmp_path, "土豆,马铃薯,洋芋")
    assert not Aliases(lexicon).all()
