"""Each of the page's views, in headless Chromium."""

import csv
import gzip
import io
import json
import os
import re
import subprocess
import sys

import msgspec
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import shengci
from shengci.services.search.check import QueryEffect
from shengci.services.search.delivery_store import DeliveryProgress, DeliveryStore, HeldWord, IndexState
from shengci.services.search.reports import DryRun, HeldRow
from shengci.services.settings import load_settings
from shengci.services.store.connection import open_store
from tests.services.page.conftest import NARROW, WIDE
from tests.services.trends.conftest import appliances, weeks_of_listings
from tests.support import eventually
from tests.texts import courier_texts, invented_brands, listings

TOKENIZING = """
import sys, shengci
tokenizer = shengci.LiveTokenizer(sys.argv[1], sys.argv[2])
for line in sys.stdin:
    print(*tokenizer.cut(line.strip(), HMM=False), flush=True)
"""
OVERFLOW = """Math.max(
    ...[...document.querySelectorAll("html, main, #rows, .tabs, dialog")]
        .map((each) => each.scrollWidth - each.clientWidth)
)"""
SWITCHING = """async () => {
    (await import("./page/words.js")).switchLanguage();
    (await import("./page/dom.js")).redraw();
}"""
SELECTING = """(paragraph, wanted) => {
    const start = paragraph.textContent.indexOf(wanted), range = new Range();
    const nodes = document.createTreeWalker(paragraph, NodeFilter.SHOW_TEXT);
    for (let at = 0; nodes.nextNode(); at += nodes.currentNode.length) {
        if (at <= start) range.setStart(nodes.currentNode, Math.min(start - at, nodes.currentNode.length));
        const end = start + wanted.length - at;
        if (end > 0) range.setEnd(nodes.currentNode, Math.min(end, nodes.currentNode.length));
    }
    getSelection().removeAllRanges();
    getSelection().addRange(range);
}"""


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def states(api, *terms):
    found = api.post("lookup", json={"terms": terms}).json()["terms"]
    return [each["term"] and each["term"]["state"] for each in found]


def axe_faults(page):
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
    return [(each["id"], each["nodes"][0]["html"]) for each in found]


def audit(page):
    """Axe finds nothing at all in what is on show, and it fits a phone in both languages."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    assert axe_faults(page) == []
    size = page.viewport_size
    page.set_viewport_size(NARROW)
    for _ in range(2):
        page.evaluate(SWITCHING)
        assert page.evaluate(OVERFLOW) == 0
    page.set_viewport_size(size)


def mine(api, texts):
    api.post("files", content="\n".join(texts)).raise_for_status()
    eventually(lambda: not api.get("progress").json()["windows"])


@pytest.fixture(scope="module")
def shop(service):
    """Three weeks of listings, an alias, a release, and a delivery's rollback that is half done."""
    with service.api("shop") as api, open_store(load_settings(redis=service.redis.url)) as store:
        mine(api, ["text,ts", *(f"{text},{day}" for text, day in weeks_of_listings())])
        api.post("aliases", json={"action": "add", "aliases": [["岚朵薇", "Landovie"]]})
        api.post("releases", json={"name": "spring"})
        api.post("decisions", json={"action": "add", "terms": ["剪毛球器"], "type": "product"})
        api.put("pin", json={"release": "spring"})
        api.put("pin", json={"release": None})
        api.post("delivery/rollback").raise_for_status()
        api.post("delivery/resume")
        delivery = DeliveryStore(store, "shop")
        # As if another server had the engine.
        delivery.lease.take(3600)
        delivery.save(IndexState("titles", "", [], {}))
        delivery.report(DeliveryProgress("reindexing", documents=1200, share_done=0.4))
        delivery.change_held({"剪毛球器": HeldWord("剪毛球器", "毛球器", 9, 4, "家用剪毛球器", at=0)}, [])
        yield api


def test_a_first_run_turns_pasted_text_into_terms_and_a_rejection_reaches_every_reader(service, api, channel, open_tab):
    api.post("texts", json={"texts": ["你好"]})
    command = [sys.executable, "-c", TOKENIZING, service.url, channel]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as other:

        def is_in_tokenizer():
            print("买岚朵薇了", file=other.stdin, flush=True)
            return "岚朵薇" in other.stdout.readline().split()

        tab = open_tab()
        page = tab.page
        page.fill("#pasted", "\n".join(listings("岚朵薇")))
        assert not is_in_tokenizer()
        page.click("#mine")
        tab.row("岚朵薇").click()
        expect(page.locator("#detail mark").first).to_have_text("岚朵薇")
        eventually(is_in_tokenizer)
        assert "岚朵薇\n" in service.get(f"/lexicons/{channel}/ik.txt")[1]

        tagging = open_tab("texts", beside=tab).page
        tagging.fill("#text", "😀 岚朵薇连衣裙")
        expect(tagging.locator("#tagged b, #tagged .words span", has_text="岚朵薇")).to_have_text("岚朵薇")
        tab.press("r")
        expect(tagging.locator("#tagged mark", has_text=re.compile("^岚朵薇$"))).to_have_count(0)
        eventually(lambda: not is_in_tokenizer())
        assert "岚朵薇\n" not in service.get(f"/lexicons/{channel}/ik.txt")[1]
    tagging.fill("#text", "好。" * 10_001)
    expect(tagging.locator(".warning")).to_have_text("Only the first 20,000 of 20,002 characters were read.")


def test_a_file_is_previewed_its_columns_are_asked_for_in_chinese_and_its_warnings_stay(api, open_tab):
    api.post("texts", json={"texts": ["你好"]})
    tab = open_tab("terms", locale="zh-CN")
    page, rows = tab.page, [*map(",".join, zip(listings("珂缇娅"), listings("沐莱茜"), strict=True))]
    table = "\n".join(["east,west", *rows[:4], f"{rows[0]},{rows[1]}", *rows[4:]])
    page.set_input_files("#texts", file("titles.xlsx", b"PK\x03\x04" + bytes(99)))
    expect(page.locator(".failure p")).to_have_text(re.compile("^无法读取这个工作簿（[^A-Za-z]+）"))
    expect(page.locator(".failure code")).to_contain_text("no workbook that can be read")
    page.set_input_files("#texts", file("titles.csv.gz", gzip.compress(table.encode("gbk"))))
    expect(page.locator("#file-question")).to_contain_text("这些列都可能是文本")
    expect(page.locator(".file-columns b")).to_have_text(["east", "west"])
    expect(page.locator(".cells").first).to_contain_text(listings("珂缇娅")[0])
    expect(page.locator("#read-file")).to_have_count(0)
    audit(page)
    page.get_by_label("“west”读作").select_option("text")
    expect(page.locator("#file-preview ul.warning")).to_contain_text("第 6 行有 4 格")
    page.click("#read-file")
    expect(page.get_by_role("link", name="查看词语")).to_be_visible()
    assert states(api, "沐莱茜", "珂缇娅") == ["active", None]
    expect(page.locator("#file-warnings")).to_contain_text("第 6 行有 4 格")
    audit(page)
    tab.button("知道了").click()
    expect(tab.row("沐莱茜")).to_be_visible()


def test_a_broken_file_names_its_line_and_once_mended_on_disk_is_chosen_again(api, open_tab, tmp_path):
    api.post("texts", json={"texts": ["你好"]})
    tab, path = open_tab("texts"), tmp_path / "posts.json"
    page, posts = tab.page, [{"text": text, "posted": "2026-01-05"} for text in listings("岚朵薇")]
    path.write_text(json.dumps(posts, indent=1)[:-9])
    page.set_input_files("#texts", path)
    expect(page.locator(".failure")).to_contain_text(re.compile(r"The JSON is broken or ends early at line \d"))
    path.write_text(json.dumps(posts))
    os.utime(path, (0, 0))
    tab.button("Try again").click()
    expect(page.locator(".failure")).to_contain_text("“posts.json” has changed or moved since it was chosen")
    audit(page)
    with page.expect_file_chooser() as chooser:
        tab.button("Choose the file again").click()
    chooser.value.set_files(path)
    expect(page.locator(".roles")).to_have_text("Text: text · Time: posted")
    page.get_by_label("Read “posted” as").select_option(label="Not read")
    expect(page.locator("#file-preview")).to_contain_text("No dates are read")
    expect(page.locator("#read-file")).to_have_text(f"Read {len(posts)} texts")


def test_a_selection_in_an_example_mends_or_splits_a_term_as_one_action(api, open_tab):
    mine(api, ["😀" + text for text in listings("锈鹿岚漾")])
    tab = open_tab("terms?search=锈鹿岚漾&term=锈鹿岚漾")
    example = tab.page.locator(".example", has=tab.page.locator("mark")).first
    wider = re.search("锈鹿岚漾..", example.inner_text())[0]
    example.evaluate(SELECTING, wider)
    tab.button(f"Change to {wider}").click()
    tab.saved()
    assert states(api, "锈鹿岚漾", wider) == ["rejected", "active"]
    tab.press("u")
    tab.saved()
    assert states(api, "锈鹿岚漾", wider) == ["active", None]
    example.evaluate(SELECTING, "锈鹿")
    tab.button("Split into 锈鹿 | 岚漾").click()
    tab.saved()
    assert states(api, "锈鹿岚漾", "锈鹿", "岚漾") == ["rejected", "active", "active"]


def test_under_review_the_queue_comes_first_and_a_family_is_decided_at_once(service, open_tab):
    family = ["岚朵薇面膜", "珂缇娅面膜", "沐莱茜面膜"]
    with service.api("reviewed") as api:
        api.post("releases", json={"name": "empty"})
        api.post("decisions", json={"action": "add", "terms": ["琦芙栖", *family]})
        api.post("releases/empty/rollback")
        tab = open_tab(channel="reviewed")
        expect(tab.page.locator(".tabs [aria-current=page]")).to_have_text("To review")
        tab.row(family[1]).click()
        tab.press("f")
        expect(tab.page.locator(".family")).to_have_text("3 terms with “面膜”")
        assert set(tab.ticked.all_inner_texts()) == set(family)
        tab.press("a")
        tab.saved()
        assert states(api, "琦芙栖", *family) == ["candidate", "active", "active", "active"]
        tab.page.get_by_role("link", name="New").click()
        expect(tab.row("琦芙栖")).to_be_visible()


def test_a_pasted_list_is_many_terms_and_what_ik_will_not_get_is_said(service, open_tab):
    with service.api("pinned") as api:
        api.post("releases", json={"name": "spring"})
        api.put("pin", json={"release": "spring"})
        page = open_tab("dictionary", channel="pinned").page
        page.fill("#new-terms", "岚朵薇 显眼包，iPhone 15\r\n锈鹿电波、岚朵薇")
        expect(page.locator("#to-add li")).to_have_text(
            ["岚朵薇", "显眼包", "iPhone 15IK will not get this", "锈鹿电波"]
        )
        expect(page.locator("main")).to_contain_text("IK is pinned to spring")
        page.click("#add")
        expect(page.locator("p.warning", has_text="Added, but")).to_contain_text("iPhone 15")
        assert len(api.get("terms").json()["terms"]) == 4


def test_an_import_is_previewed_then_made_undone_and_exported(api, open_tab):
    api.post("decisions", json={"action": "add", "terms": ["显眼包", "青禾"]})
    tab = open_tab("dictionary", locale="zh-CN")
    page = tab.page
    page.set_input_files("#import", file("ours.txt", "臺灣鳳梨酥\n珍珠奶茶\n鹽酥雞\n蚵仔煎\n滷肉飯\n".encode("big5")))
    expect(page.locator("#file-preview")).to_contain_text("无法确定文件的编码")
    assert "--" not in page.locator("main").inner_text()
    page.get_by_label("编码").select_option("big5")
    expect(page.locator("#preview")).to_contain_text("珍珠奶茶")
    page.set_input_files("#import", file("ours.csv", "甲,乙\n岚朵薇,珂缇娅\n晚棠,沐莱茜\n栖鹭,云杪\n".encode()))
    page.get_by_label("读作").last.select_option("term")
    expect(page.locator("#preview")).to_contain_text("沐莱茜")
    page.set_input_files("#import", file("ours.dic", "岚朵薇 3 nt\n晚棠 5\n???\n青禾 0\n显眼包 2 nr\n".encode()))
    expect(page.locator("#preview .facts div")).to_have_text(["新增2", "改类型1", "拒绝1", "跳过1"])
    expect(page.locator("#preview .warning").first).to_contain_text("显眼包（无类型 → 人物）")
    audit(page)
    expect(page.locator("#preview details td:last-child")).to_have_text("只有符号，或是乱码")
    assert states(api, "岚朵薇") == [None]
    page.click("#import-now")
    expect(tab.status).to_have_text("已导入：新增 2、改类型 1、拒绝 1")
    expect(page.locator("#file-warnings")).to_contain_text("第 3 行：???（只有符号，或是乱码）")
    with page.expect_download() as download:
        tab.button("jieba").click()
    assert "岚朵薇 30000 org\n" in download.value.path().read_text("utf-8")
    page.click("#undo")
    tab.saved()
    assert states(api, "岚朵薇", "晚棠", "显眼包") == [None, None, "active"]


def test_a_comparison_is_whole_and_outlasts_a_write(api, open_tab):
    api.post("decisions", json={"action": "add", "terms": ["显眼包"]})
    tab = open_tab("releases")
    page, terms = tab.page, sorted(set(invented_brands(700)))
    for name, said in (("双 11", "with no spaces"), ("双十一", "Created release 双十一")):
        page.fill("#release-name", name)
        tab.press("Enter")
        expect(page.locator("body")).to_contain_text(said)
    api.post("decisions", json={"action": "add", "terms": terms})
    tab.button("Compare").click()
    shown = page.locator("#difference li")
    expect(shown).to_have_count(500)
    first = shown.all_inner_texts()
    api.post("decisions", json={"action": "retype", "terms": ["显眼包"], "type": "slang"})
    expect(page.locator(".notice")).to_be_visible()
    assert shown.all_inner_texts() == first
    tab.button("Next page").click()
    expect(shown).to_have_count(len(terms) + 1 - 500)
    assert {text.split()[1] for text in first + shown.all_inner_texts()} >= set(terms)

    for action in ("Roll back", "Delete"):
        page.locator("main").get_by_role("button", name=action).click()
        page.locator("dialog").get_by_role("button", name=action).click()
        tab.saved()
    assert (api.get("terms").json()["total"], api.get("releases").json()) == (1, [])


def test_activity_has_a_line_for_each_action_with_pages_filters_and_links(api, open_tab):
    terms = sorted(set(invented_brands(90)))
    api.post("decisions", params={"by": "Bo"}, json={"action": "add", "terms": ["显眼包"]})
    for term in terms[50:75]:
        api.post("decisions", json={"action": "add", "terms": [term]})
    api.post("decisions", json={"action": "reject", "terms": terms[:50]})
    tab = open_tab("activity")
    page, lines = tab.page, tab.page.locator("#activity > li")
    expect(lines).to_have_count(25)
    tab.button("38 more").click()
    expect(lines.first.locator(".terms a")).to_have_text(terms[:50])
    page.get_by_role("link", name="Older").click()
    expect(lines).to_have_count(2)
    page.get_by_label("Person").fill("bo")
    expect(lines).to_have_count(1)
    page.get_by_role("link", name="显眼包").click()
    expect(page.locator("#detail h2")).to_have_text("显眼包")


def test_the_page_the_routes_and_python_tell_the_same_trends(service, shop, open_tab):
    page = open_tab("trends?days=28", channel="shop").page
    expect(page.locator("#empty")).to_contain_text("too late for two periods of 28 days")
    audit(page)
    with pytest.raises(shengci.ShengciError, match="past is too short"):
        shengci.trends(service.url, channel="shop", period="28d")

    page.get_by_role("button", name="Use a period of 10 days").click()
    expect(page.locator(".headline h2")).to_have_text("2026-01-16 to 2026-01-25")
    page.get_by_label("Length of a period").select_option("7")
    row = page.locator("#rising li", has=page.locator(".name", has_text="月饼"))
    expect(row).to_contain_text("3 → 27")
    expect(page.locator("#new .name", has_text="岚朵薇")).to_be_visible()
    report = shop.get("trends", params={"period": "7d", "end": "2026-01-25"}).json()
    series = next(each["series"] for each in report["trends"] if each["term"] == "月饼")
    expect(row.get_by_role("img")).to_have_accessible_name(", ".join(map(str, series)))
    assert msgspec.to_builtins(shengci.trends(service.url, channel="shop")) == report["trends"]
    with page.expect_download() as download:
        page.get_by_role("button", name="HTML").click()
    assert "<b>月饼</b>" in download.value.path().read_text("utf-8")
    assert "岚朵薇" in shop.get("export", params={"order": "rising", "format": "ik"}).text.split()
    assert shop.get("trends", params={"period": "1h"}).status_code == 422


def test_trends_say_why_they_are_empty_what_they_leave_out_and_which_texts_a_row_counts(shop, open_tab):
    tab = open_tab("trends?end=2026-02-01&containing=雾屿岛", channel="shop")
    page = tab.page
    expect(page.locator("#empty p")).to_contain_text("no text from 2026-01-26 to 2026-02-01")
    tab.button("Go to the latest period").click()
    expect(page.locator("#empty p")).to_have_text("No text from 2026-01-19 to 2026-01-25 holds “雾屿岛”.")
    whole = shop.get("trends").json()
    page.route(re.compile(r"/trends\?(?!.*limit)"), lambda route: route.continue_(url=route.request.url + "&limit=1"))
    tab.button("Clear the word").click()
    rising = page.locator(".card", has=page.locator("#rising"))
    expect(rising.locator("h2 small")).to_have_text(f"1 of {whole['totals']['rising']}")
    rising.get_by_role("button", name="Show all").click()
    expect(page.locator("#rising > li")).to_have_count(whole["totals"]["rising"])

    tab.button("月饼").click()
    expect(page.locator("#row-texts h3")).to_have_text("27 texts hold “月饼” in this period")
    expect(page.locator("#row-texts mark")).to_have_count(10)
    audit(page)
    for row in whole["trends"]:
        texts = shop.get("trends/texts", params={"term": row["term"], "limit": 1000}).json()["texts"]
        assert len(texts) == row["now"]
        assert all(row["term"] in each["text"] and each["day"] >= whole["start"] for each in texts)
    assert "只列出：品牌" in shop.get("digest", params={"type": "brand"}).text


def test_a_comparison_and_its_questions_count_aliases_corrections_and_the_words_in_ik(service, channel, api, open_tab):
    api.post("decisions", json={"action": "add", "terms": ["显眼包", "iPhone 15", "Cotia"]})
    api.post("releases", json={"name": "spring"})
    api.post("aliases", json={"action": "add", "aliases": [["岚朵薇", "Landovie"]]})
    api.post(
        "corrections", json={"texts": [{"text": "岚朵薇面膜", "entities": [{"start": 0, "end": 3, "type": "brand"}]}]}
    )
    tab = open_tab("releases?compare=spring")
    page, dialog = tab.page, tab.page.locator("#confirm")
    expect(page.locator("#difference li")).to_have_text(["+ 岚朵薇 = Landovie", "+ [岚朵薇/brand]面膜"])
    # The question counts what has come since the list was shown, too.
    api.post("decisions", json={"action": "add", "terms": ["锈鹿电波", "晚棠"]})
    api.post("decisions", json={"action": "reject", "terms": ["显眼包"]})
    tab.button("Roll back").click()
    counted = ["Terms: 1 brought back, 2 taken back", "Aliases: 1 taken back", "Corrections: 1 taken back"]
    expect(dialog.locator("b")).to_have_text(counted)
    audit(page)
    tab.button("Cancel").click()
    tab.button("Pin IK").click()
    expect(dialog).to_contain_text("It gains 1 word, loses 2")
    tab.button("Cancel").click()
    api.delete("releases/spring")
    tab.button("Roll back").click()
    expect(tab.trouble).to_contain_text("There is no release “spring”")
    tab.button("Close").click()

    tab.visit("Search")
    assert len(service.get(f"/lexicons/{channel}/ik.txt")[1].split()) == 2
    expect(page.locator("#delivery dd")).to_have_text(["2"])
    expect(page.locator("#delivery")).to_contain_text("2 words are left out")
    stuck = {"phase": "idle", "error": "It has no index.", "code": "engine_index", "values": ["titles"]}
    status = api.get("delivery").json() | stuck
    page.route("**/delivery", lambda route: route.fulfill(json=status))
    page.click("#language")
    expect(page.locator("#delivery .failure")).to_contain_text("搜索引擎中没有索引 titles")
    audit(page)


def test_aliases_are_added_decided_in_conflict_undone_and_shown_in_activity(api, open_tab):
    api.post("aliases", json={"action": "add", "aliases": [["珂缇娅", "Cotia"]]})
    tab = open_tab("aliases")
    expect(tab.rows).to_have_count(1)
    tab.page.get_by_label("A name", exact=True).fill("岚朵薇")
    tab.page.get_by_label("Another name").fill("Landovie")
    tab.page.click("#add-alias")
    expect(tab.rows).to_have_count(2)
    api.post("aliases", params={"by": "Bo"}, json={"action": "reject", "aliases": [["Cotia", "珂缇娅"]]})
    tab.press("Shift+X r")
    expect(tab.trouble).to_contain_text("Rejected by Bo")
    assert api.get("aliases").json()["total"] == 0
    tab.close_notice()
    tab.press("u")
    tab.saved()
    assert [row["names"] for row in api.get("aliases").json()["aliases"]] == [["岚朵薇", "Landovie"]]

    api.post("decisions", json={"action": "add", "terms": ["显眼包"]})
    api.post("aliases", json={"action": "undo", "aliases": [["Cotia", "珂缇娅"]]})
    rows, page = [], {"next": 2**53}
    while page["next"]:
        page = api.get("actions", params={"limit": 2, "before": page["next"]}).json()
        rows += [(row["by"], part["action"], *part["terms"]) for row in page["actions"] for part in row["parts"]]
    ours, theirs = "岚朵薇 = Landovie", "珂缇娅 = Cotia"
    assert rows == [
        ("api", "undone", theirs),
        ("api", "added", "显眼包"),
        ("Ann", "undone", ours),
        ("Ann", "rejected", ours),
        ("Bo", "rejected", theirs),
        ("Ann", "added", ours),
        ("api", "added", theirs),
    ]
    tab.visit("Activity")
    tab.page.get_by_label("Term, alias or product").fill("landovie")
    expect(tab.page.locator("#activity .terms a")).to_have_text([ours] * 3)
    tab.page.get_by_role("link", name=ours).first.click()
    expect(tab.cursor).to_have_text(ours)


def test_search_shows_a_query_s_reading_a_delivery_and_a_release_s_effect(shop, open_tab):
    # On a machine that has not compiled the corrector yet, a first search takes longer than the page is given.
    shop.post("query?trial=true", json={"queries": ["我想买岚多薇面膜"]}, timeout=300).raise_for_status()
    tab = open_tab("search", channel="shop")
    page = tab.page
    page.fill("#query", "岚朵薇面膜")
    expect(page.locator("#reading")).to_contain_text("岚朵薇 → Landovie")
    page.fill("#query", "我想买岚多薇面膜")
    expect(page.locator("#corrected p")).to_have_text("我想买岚朵薇面膜")
    expect(page.locator("#dropped .words")).to_contain_text("我想买")
    page.get_by_label("Index", exact=True).select_option("existing")
    expect(page.locator("#reading pre")).not_to_contain_text("title.")
    expect(page.locator("#delivery [aria-current=step]")).to_contain_text("1,200 documents")
    expect(page.locator("#held")).to_contain_text("“毛球器” would lose 4 of its 9 hits")
    expect(tab.button("Take back the last delivery")).to_have_count(0)
    for action, paused in (("Pause", True), ("Resume", False)):
        tab.button(action).click()
        tab.saved()
        assert shop.get("delivery").json()["paused"] is paused

    tab.visit("Releases")
    tab.button("Effect on queries").click()
    expect(page.locator("#effect .failure")).to_contain_text("This server has no search engine set")
    # tests/services/search checks the dry run itself, on a real engine.
    effects = [QueryEffect(f"口红{number}", 2, 0, 0, 2) for number in range(51)]
    run = DryRun(3, 0, 70, 5, 60, 0, 51, 51, effects, [HeldRow("珂缇娅", "", "珂口红", 2, 2, "珂缇娅口红", True)])
    page.route("**/delivery/check*", lambda route: route.fulfill(body=msgspec.json.encode(run)))
    waiting = shop.get("delivery").json() | {"phase": "waiting"}
    page.route("**/delivery", lambda route: route.fulfill(json=waiting))
    expect(page.locator("#effect")).to_contain_text("IK is loading other words")
    page.unroute("**/delivery")
    tab.button("Next page").click()
    expect(page.locator("#effect tbody td")).to_have_text(["口红50", "2 → 0", "", "−2"])
    page.get_by_role("button", name="Words that cost hits").click()
    expect(page.locator("#effect .name")).to_have_text("珂缇娅")
    expect(page.locator("#effect tbody")).to_contain_text("If it left IK, the query “珂口红” would lose 2 of its 2")
    audit(page)


def test_a_tag_is_fixed_by_selecting_text_then_listed_changed_and_undone(api, open_tab):
    mine(api, [text for text, _ in courier_texts(40)])
    tab = open_tab("corrections", viewport=NARROW)
    page, text = tab.page, "𠮷野<b>🙂鸿骏速运送的电饭煲"

    def stored():
        tab.saved()
        rows = api.get("corrections").json()["corrections"]
        return [{row["text"][tag["start"] : tag["end"]]: tag["type"] for tag in row["entities"]} for row in rows]

    page.fill("#own", text)
    own, listed = page.locator("#own-tags"), page.locator("#corrected li")
    own.locator(".editable").evaluate(SELECTING, "鸿骏速运")
    own.get_by_label("A new type").fill("courier")
    tab.button("Use it").click()
    page.evaluate(Axe().axe_script)
    assert (axe_faults(page), page.evaluate(OVERFLOW)) == ([], 0)
    tab.button("Save").click()
    expect(listed.locator(".tagged")).to_have_text(text)
    assert stored()[0].items() >= {"鸿骏速运": "courier", "电饭煲": "product"}.items()
    expect(page.locator("[data-learner=corrections]")).to_contain_text("In use")

    listed.locator("mark", has_text="电饭煲").click()
    tab.button("No entity").click()
    tab.button("Save").click()
    expect(listed.get_by_role("button", name="Saved")).to_be_visible()
    assert "电饭煲" not in stored()[0]
    page.click("#undo")
    expect(listed.locator("mark", has_text="电饭煲")).to_be_visible()

    first = page.locator("#suggested .editor").first
    name = re.search("..(速运|快递|物流)", first.locator(".tagged").text_content())[0]
    first.get_by_label("Select or type words").fill(name)
    first.get_by_role("button", name="courier").click()
    first.get_by_role("button", name="Save").click()
    page.click("#waiting")
    expect(listed).to_have_count(2)
    assert stored()[0][name] == "courier"
    listed.first.get_by_role("button", name="Withdraw").click()
    expect(listed.first).to_contain_text("Withdrawn")
    assert len(stored()) == 1


@pytest.mark.parametrize(("locale", "viewport", "scheme"), [("zh-CN", NARROW, "light"), ("en-GB", WIDE, "dark")])
def test_every_view_fits_its_screen_and_axe_finds_nothing(shop, open_tab, locale, viewport, scheme):
    page = open_tab(channel="shop", locale=locale, viewport=viewport, color_scheme=scheme).page
    views = {
        "terms?tab=active": ".item .spark",
        "terms?term=岚朵薇": ".example mark",
        "trends": ".movers .bars",
        "aliases": ".item",
        "search?query=岚朵薇面膜": "#held td",
        "releases?compare=spring": ".differences",
        "dictionary": "#new-terms",
        "texts": "#pasted",
        "corrections": "#suggested .editor",
        "activity": "#activity",
    }
    page.evaluate(Axe().axe_script)
    for place, ready in views.items():
        page.evaluate("(place) => location.hash = `shop/${place}`", place)
        expect(page.locator(ready).first).to_be_visible()
        assert (place, axe_faults(page), page.evaluate(OVERFLOW)) == (place, [], 0)


def test_a_phone_shows_dates_and_trends_and_decides_from_the_detail(shop, open_tab):
    tab = open_tab("terms?tab=active", channel="shop", viewport=NARROW, has_touch=True)
    first, second = tab.names()[:2]
    for part in (".date", ".spark", ".number"):
        expect(tab.row(first).locator(part)).to_be_in_viewport(ratio=1)
    tab.row(first).locator(".name").tap()
    expect(tab.page.locator(".example").first).to_be_in_viewport()
    box = tab.page.locator("#reject").bounding_box()
    with tab.within_an_instant():
        for _ in range(2):
            tab.page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
    expect(tab.status).to_contain_text("A double click changes nothing")
    assert states(shop, first, second) == ["active", "active"]
    tab.page.wait_for_timeout(600)
    tab.page.tap("#reject")
    expect(tab.page.locator("#detail h2")).to_have_text(second)
    tab.saved()
    assert states(shop, first, second) == ["rejected", "active"]
    tab.page.click("#undo")
    tab.saved()


@pytest.fixture(scope="module")
def catalogue(service):
    with service.api("catalogue") as goods:
        rows = "\n".join(map(json.dumps, appliances(new_models=54)))
        goods.post("files", params={"name": "goods.jsonl"}, content=rows).raise_for_status()
        eventually(lambda: not goods.get("progress").json()["windows"])
        yield goods


@pytest.fixture
def goods(catalogue):
    """The catalogue, whose decisions are taken back after the test."""
    yield catalogue
    if rows := catalogue.get("products/decisions").json()["products"]:
        catalogue.post("products/decisions", json={"action": "reinstate", "products": rows}).raise_for_status()


def listed(goods, **query):
    return {row["name"]: row for row in goods.get("products", params=query).json()["products"]}


def decided(goods):
    return {row["name"]: row["into"] or row["state"] for row in goods.get("products/decisions").json()["products"]}


def test_a_buyer_pages_filters_and_exports_and_is_told_why_there_is_no_report(goods, open_tab):
    tab, names = open_tab("products", channel="catalogue"), list(listed(goods))
    page = tab.page
    assert (len(names), tab.names()) == (55, names[:50])
    expect(page.locator("#range")).to_have_text("1–50 / 55")
    with page.expect_download() as download:
        tab.button("Export CSV").click()
    assert [row["name"] for row in csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))] == names
    tab.button("Next page").click()
    expect(tab.rows.locator(".name")).to_have_text(names[50:])

    page.get_by_label("What is new").select_option(label="New brand (1)")
    expect(tab.rows).to_have_count(1)
    expect(page.locator("#detail")).to_contain_text("The brand was never seen before")
    page.get_by_label("Category").fill("厨房")
    tab.button("Clear the filters").click()
    page.get_by_label("Brand").fill("岚朵薇")
    expect(page.locator("#summary")).to_contain_text("1 product in")
    page.get_by_label("Length of a period").select_option("28")
    expect(page.locator("#empty")).to_contain_text("too little past to tell what is newDated text starts on 2026-01-05")
    page.get_by_label("Last day").press_sequentially("0101202")
    assert not re.search("end=0", page.url)
    tab.press("7")
    expect(page.locator("#empty")).to_contain_text("No text is dated in the 28 days to 2027-01-01")
    markup = {"key": "<b>", "name": "<img src=x>"}
    goods.post("products/decisions", json={"action": "reject", "products": [markup]}).raise_for_status()
    page.get_by_role("link", name="Rejected or merged").click()
    expect(tab.cursor).to_have_text(markup["name"])


def test_rows_are_rejected_and_merged_in_place_and_taken_back(goods, open_tab):
    tab = open_tab("products?new=product", channel="catalogue")
    page, names = tab.page, tab.names()
    tab.press("a r x j x m")
    page.locator("#merging").get_by_text(names[2]).click()
    expect(page.locator("#merge-effect")).to_contain_text(f"{names[1]} will count as “{names[2]}”")
    tab.press("r")
    page.click("#merge-now")
    expect(tab.row(names[2]).locator(".counts")).to_have_text("0 → 2")
    expect(tab.row(names[1])).to_contain_text(f"Merged into {names[2]} · Ann")
    assert (decided(goods), tab.names()) == ({names[0]: "rejected", names[1]: names[2]}, names)
    tab.press("u")
    expect(tab.row(names[2]).locator(".counts")).to_have_text("0 → 1")

    # A row that is not new after all is merged into a product that no report lists.
    tab.row(names[3]).click()
    page.click("#merge")
    page.get_by_label("Find any product by name").fill("海尔 KD-100")
    (old,) = listed(goods, search="海尔 KD-100")
    page.locator("#merging").get_by_text(old).click()
    page.click("#merge-now")
    tab.saved()
    assert set(names) - set(listed(goods)) == {names[0], names[3]}
    page.get_by_role("link", name="Rejected or merged").click()
    expect(tab.rows.locator(".name")).to_have_text([names[3], names[0]])
    tab.press("j a")
    tab.saved()
    assert decided(goods) == {names[3]: old}
    tab.visit("Activity")
    page.get_by_role("link", name=f"{names[3]} → {old}").click()
    expect(tab.cursor).to_have_text(names[3])


def test_on_a_phone_in_chinese_a_conflict_names_its_row_and_axe_finds_nothing(goods, open_tab):
    tab = open_tab("products", channel="catalogue", locale="zh-CN", viewport=NARROW)
    page, (first, second, *_) = tab.page, tab.names()
    rows = listed(goods)
    merge = {"action": "merge", "products": [rows[first]], "into": rows[second]}
    goods.post("products/decisions", params={"by": "Bo"}, json=merge).raise_for_status()
    tab.press("Shift+X Shift+X x j x r")
    expect(tab.trouble.locator("li")).to_have_text([f"{first} Bo 已合并"])
    assert decided(goods) == {first: second, second: "rejected"}
    tab.button("仍按我的决定").click()
    tab.saved()
    assert decided(goods) == {first: "rejected", second: "rejected"}
    page.evaluate(Axe().axe_script)
    page.get_by_label("品牌").fill("岚朵薇")
    tab.press("Escape")
    for keys in ("", "o", "m"):
        expect(page.locator("#rows")).to_have_attribute("aria-busy", "false")
        tab.press(keys)
        assert (keys, axe_faults(page), page.evaluate(OVERFLOW)) == (keys, [], 0)


def test_what_goods_are_made_for_is_marked_and_new_types_are_named(goods, open_tab):
    page = open_tab("texts", channel="catalogue", locale="zh-CN").page
    found = [{"start": 0, "end": 2, "type": "brand", "fits": True}, {"start": 2, "end": 4, "type": "material"}]
    page.route("**/tag", lambda route: route.fulfill(json={"entities": [found]}))
    page.fill("#text", "华为硅胶手机壳")
    expect(page.locator("#tagged mark.fits")).to_have_attribute("data-type", "适用品牌")
    expect(page.locator("#tagged mark:not(.fits)")).to_have_attribute("data-type", "材质")
