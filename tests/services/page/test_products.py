"""The Products view, in headless Chromium."""

import csv
import io
import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.services.page.conftest import NARROW
from tests.services.page.test_views import OVERFLOW
from tests.services.trends.conftest import appliances
from tests.support import eventually


@pytest.fixture(scope="module")
def catalogue(service):
    with service.api("catalogue") as api:
        rows = "\n".join(map(json.dumps, appliances(new_models=54)))
        api.post("files", params={"name": "goods.jsonl"}, content=rows).raise_for_status()
        eventually(lambda: not api.get("progress").json()["windows"])
        yield api


@pytest.fixture
def api(catalogue):
    yield catalogue
    if rows := catalogue.get("products/decisions").json()["products"]:
        catalogue.post("products/decisions", json={"action": "reinstate", "products": rows}).raise_for_status()


def listed(api, **query):
    return {row["name"]: row for row in api.get("products", params=query).json()["products"]}


def decided(api):
    return {row["name"]: row["into"] or row["state"] for row in api.get("products/decisions").json()["products"]}


def test_a_buyer_pages_filters_and_exports_and_is_told_why_there_is_no_report(api, open_tab):
    tab, names = open_tab("products", channel="catalogue"), list(listed(api))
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
    page.get_by_label("Last day").fill("2027-01-01")
    expect(page.locator("#empty")).to_contain_text("No text is dated in the 28 days to 2027-01-01")
    markup = {"key": "<b>", "name": "<img src=x>"}
    api.post("products/decisions", json={"action": "reject", "products": [markup]}).raise_for_status()
    page.get_by_role("link", name="Rejected or merged").click()
    expect(tab.cursor).to_have_text(markup["name"])


def test_rows_are_rejected_and_merged_in_place_and_taken_back(api, open_tab):
    tab = open_tab("products?new=product", channel="catalogue")
    page, names = tab.page, tab.names()
    tab.press("a r x j x m")
    page.locator("#merging").get_by_text(names[2]).click()
    expect(page.locator("#merge-effect")).to_contain_text(f"{names[1]} will count as “{names[2]}”")
    tab.press("r")
    page.click("#merge-now")
    expect(tab.row(names[2]).locator(".counts")).to_have_text("0 → 2")
    expect(tab.row(names[1])).to_contain_text(f"Merged into {names[2]} · Ann")
    assert (decided(api), tab.names()) == ({names[0]: "rejected", names[1]: names[2]}, names)
    tab.press("u")
    expect(tab.row(names[2]).locator(".counts")).to_have_text("0 → 1")

    # A row that is not new after all is merged into a product that no report lists.
    tab.row(names[3]).click()
    page.click("#merge")
    page.get_by_label("Find any product by name").fill("海尔 KD-100")
    (old,) = listed(api, search="海尔 KD-100")
    page.locator("#merging").get_by_text(old).click()
    page.click("#merge-now")
    tab.saved()
    assert set(names) - set(listed(api)) == {names[0], names[3]}
    page.get_by_role("link", name="Rejected or merged").click()
    expect(tab.rows.locator(".name")).to_have_text([names[3], names[0]])
    tab.press("j a")
    tab.saved()
    assert decided(api) == {names[3]: old}
    tab.visit("Activity")
    page.get_by_role("link", name=f"{names[3]} → {old}").click()
    expect(tab.cursor).to_have_text(names[3])


def test_on_a_phone_in_chinese_a_conflict_names_its_row_and_axe_finds_nothing_serious(api, open_tab):
    tab = open_tab("products", channel="catalogue", locale="zh-CN", viewport=NARROW)
    page, (first, second, *_) = tab.page, tab.names()
    rows = listed(api)
    merge = {"action": "merge", "products": [rows[first]], "into": rows[second]}
    api.post("products/decisions", params={"by": "Bo"}, json=merge).raise_for_status()
    tab.press("Shift+X Shift+X x j x r")
    expect(tab.trouble.locator("li")).to_have_text([f"{first} Bo 已合并"])
    assert decided(api) == {first: second, second: "rejected"}
    tab.button("仍按我的决定").click()
    tab.saved()
    assert decided(api) == {first: "rejected", second: "rejected"}
    page.evaluate(Axe().axe_script)
    page.get_by_label("品牌").fill("岚朵薇")
    tab.press("Escape")
    for keys in ("", "o", "m"):
        expect(page.locator("#rows")).to_have_attribute("aria-busy", "false")
        tab.press(keys)
        found = page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
        serious = [each["id"] for each in found if each["impact"] in ("serious", "critical")]
        assert (keys, serious, page.evaluate(OVERFLOW)) == (keys, [], 0)


def test_what_goods_are_made_for_is_marked_and_new_types_are_named(api, open_tab):
    page = open_tab("texts", channel="catalogue", locale="zh-CN").page
    found = [{"start": 0, "end": 2, "type": "brand", "fits": True}, {"start": 2, "end": 4, "type": "material"}]
    page.route("**/tag", lambda route: route.fulfill(json={"entities": [found]}))
    page.fill("#text", "华为硅胶手机壳")
    expect(page.locator("#tagged mark.fits")).to_have_attribute("data-type", "适用品牌")
    expect(page.locator("#tagged mark:not(.fits)")).to_have_attribute("data-type", "材质")
