"""What holds everywhere on the page, in headless Chromium."""

import re
import signal
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from tests.services.page.conftest import NARROW
from tests.support import Service, eventually
from tests.texts import invented_brands, listings

BRANDS = list(dict.fromkeys(invented_brands(130, seed=1)))[:120]


def add(api, terms):
    api.post("decisions", params={"by": "setup"}, json={"action": "add", "terms": terms}).raise_for_status()


def rejected(api):
    return {row["term"]: row["decided_by"] for row in api.get("terms?state=rejected&limit=200").json()["terms"]}


def deciders(api):
    return {row["by"] for row in api.get("actions").json()["actions"]}


@pytest.fixture
def tab(api, open_tab):
    add(api, BRANDS)
    tab = open_tab("terms?tab=active")
    expect(tab.rows).to_have_count(50)
    return tab


def test_a_closing_window_moves_no_row_and_drops_no_tick(api, tab):
    names = tab.names()
    tab.press("x j x j x j x j x j j")
    places = [tab.rows.nth(number).bounding_box() for number in (0, 6)]
    api.post("texts", json={"texts": listings("岚朵薇")})
    expect(tab.page.locator("#waiting")).to_be_visible()
    assert (tab.names(), [tab.rows.nth(number).bounding_box() for number in (0, 6)]) == (names, places)
    expect(tab.ticked).to_have_text(names[:5])
    tab.press("r")
    tab.saved()
    assert (rejected(api), tab.names()) == (dict.fromkeys(names[:5], "Ann"), names)
    tab.press("n")
    expect(tab.row("岚朵薇")).to_be_visible()


def test_a_second_browser_s_decision_is_a_conflict_that_can_be_overruled(api, tab, open_tab):
    names, other = tab.names(), open_tab("terms?tab=active", name="Bo")
    tab.press("x j x j")
    tab.row(names[2]).get_by_role("checkbox").click()
    assert other.names() == names
    other.press("r r")
    expect(tab.row(names[1])).to_contain_text("Rejected by Bo")
    expect(tab.ticked).to_have_text(names[:3])
    tab.press("a")
    expect(tab.trouble.locator("li")).to_have_text([f"{name} Rejected by Bo" for name in names[:2]])
    assert rejected(api) == dict.fromkeys(names[:2], "Bo")
    tab.button("Overrule").click()
    tab.saved()
    assert rejected(api) == {}

    other.press("u")
    expect(other.status).to_contain_text(f"left alone: {names[1]}")
    assert api.get("term", params={"text": names[1]}).json()["term"]["decided_by"] == "Ann"


def test_of_two_who_decide_at_once_only_one_succeeds_and_names_stay_with_their_tabs(api, tab, open_tab):
    other = open_tab("terms?tab=active", beside=tab)
    other.page.fill("#person", "Bo")
    other.press("Enter")
    for each in (tab, other):
        each.page.reload()
        names = each.names()
    tab.press("r")
    tab.saved()
    other.press("r")
    expect(other.trouble).to_contain_text("Rejected by Ann")
    expect(other.status).to_have_text("Nothing changed")
    other.close_notice()
    other.press("r")
    other.saved()
    assert rejected(api) == {names[0]: "Ann", names[1]: "Bo"}


def test_typing_and_composing_decide_nothing(api, tab):
    page, names = tab.page, tab.names()
    page.focus("#retype")
    page.keyboard.type("brand")
    expect(page.locator("#retype")).to_have_value("brand")
    page.fill("#mend", "")
    page.keyboard.type("raw\n")
    page.focus("#type")
    page.keyboard.type("brand")
    page.focus("#search")
    page.keyboard.type("aru\nra")
    expect(page.locator("#empty")).to_have_text("Nothing matches.")
    tab.press("Escape Escape")
    expect(tab.rows).to_have_count(50)

    devtools = page.context.new_cdp_session(page)
    devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "r", "windowsVirtualKeyCode": 229})
    page.focus("#search")
    devtools.send("Input.imeSetComposition", {"text": "ra", "selectionStart": 2, "selectionEnd": 2})
    assert "search" not in page.url
    devtools.send("Input.insertText", {"text": names[3]})
    expect(tab.rows).to_have_count(1)
    tab.saved()
    assert deciders(api) == {"setup"}

    # Esc leaves the field with what was found on show, and the next one clears the search under the same cursor.
    tab.names()
    tab.press("Escape x Escape Escape")
    expect(tab.rows).to_have_count(50)
    expect(tab.cursor).to_have_text(names[3])
    page.fill("#search", names[7])
    assert tab.names() == [names[7]]
    tab.press("Escape r")
    tab.saved()
    assert rejected(api).keys() == {names[7]}
    tab.press("u")

    tab.visit("Dictionary")
    page.fill("#new-terms", "锈鹿电波")
    page.click("#add")
    page.keyboard.type("urau")
    tab.saved()
    assert (rejected(api), api.get("undo?by=Ann").json()["last"]["terms"]) == ({}, ["锈鹿电波"])


def test_a_double_click_decides_nothing_and_a_single_one_shows_at_once(api, tab):
    page, names = tab.page, tab.names()
    with tab.within_an_instant():
        tab.rows.nth(0).dblclick()
        tab.press("x j x")
        page.dblclick("#reject")
        expect(tab.status).to_contain_text("A double click changes nothing")
        expect(tab.ticked).to_have_text(names[:2])
        page.click("#approve", click_count=3)
        tab.saved()
        assert deciders(api) == {"setup"}

        page.click("#reject")
        expect(tab.cursor).to_have_text(names[2])
        expect(tab.row(names[0])).to_contain_text("Rejected")
        tab.press("r")
        tab.saved()
        assert rejected(api).keys() == set(names[:3])
        page.dblclick("#undo")
        tab.saved()
        assert rejected(api).keys() == set(names[:3])

        page.click("#reject")
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # all that a phone says as it closes
        tab.saved()
        assert rejected(api).keys() == set(names[:4])
        tab.press("u")
        tab.saved()
    page.click("#undo")
    tab.saved()
    assert rejected(api).keys() == set(names[:2])


def test_a_cursor_that_is_scrolled_out_of_sight_decides_nothing(api, tab):
    tab.rows.last.scroll_into_view_if_needed()
    tab.press("r")
    expect(tab.status).to_contain_text("out of sight")
    expect(tab.cursor).to_be_in_viewport()
    assert rejected(api) == {}


def test_the_keyboard_alone_goes_through_every_term_once(api, tab):
    first = tab.names()
    tab.press("R " * 20)
    expect(tab.cursor).to_have_text(first[20])
    expect(tab.cursor).to_be_in_viewport()
    tab.press("j " * 29 + "r a")
    expect(tab.page.locator("#chosen")).to_have_text("End of this page")
    expect(tab.status).to_contain_text("past the last row")
    tab.press("j")
    second = tab.names()
    tab.press("ArrowRight")
    third = tab.names()
    assert sorted(first + second + third) == sorted(BRANDS)

    tab.press("Shift+X r")
    tab.saved()
    assert rejected(api).keys() == {*first[:20], first[49], *third}
    tab.page.goto(re.sub("&term=[^&]*", "", tab.page.url))
    tab.page.reload()
    assert tab.names()[-1] == second[-1]
    tab.press("ArrowLeft")
    assert tab.names()[0] == first[20]

    tab.press("t b Tab Enter Escape j m")
    tab.page.keyboard.type("乐")
    tab.press("Enter Enter Escape")
    tab.saved()
    assert api.get("term", params={"text": first[20]}).json()["term"]["type"] == "brand"
    assert first[21] in rejected(api)


def test_undo_takes_back_this_person_s_actions_in_order_across_a_reload(api, tab):
    page, names = tab.page, tab.names()
    tab.press("r r x j x j x r")
    tab.saved()
    api.post("decisions", params={"by": "Bo"}, json={"action": "reject", "terms": [names[9]]})
    page.reload()
    expect(page.locator("#undo")).to_be_enabled()
    tab.press("u")
    tab.saved()
    assert rejected(api).keys() == {names[0], names[1], names[9]}

    held = []
    page.route("**/decisions*", lambda route: held.append(route))
    tab.names()
    tab.press("r u")
    expect(page.locator(".item.saving")).to_contain_text("Rejected")
    eventually(lambda: page.wait_for_timeout(10) or held)[0].continue_()
    tab.saved()
    assert rejected(api).keys() == {names[0], names[1], names[9]}

    tab.press("r u")
    eventually(lambda: page.wait_for_timeout(10) or held[1:])[0].abort()
    tab.saved()
    assert rejected(api).keys() == {names[0], names[1], names[9]}

    tab.close_notice()
    tab.press("u u u u")
    tab.saved()
    expect(tab.status).to_have_text("There is nothing to undo")
    assert rejected(api) == {names[9]: "Bo"}


def hold(page, path):
    """Gives a function that waits for the next POST there, which stays on its way until it is let go."""
    held = []
    page.route(f"**/{path}*", lambda route: held.append(route) if route.request.method == "POST" else route.continue_())

    def next_held():
        eventually(lambda: page.wait_for_timeout(10) or held)
        return held.pop(0)

    return next_held


def test_a_late_failure_moves_nothing_and_stops_the_keys_until_its_notice_is_closed(api, tab):
    names, next_held = tab.names(), hold(tab.page, "decisions")
    tab.press("x j x r r x j")
    next_held().abort()
    expect(tab.trouble.locator("li")).to_have_text([f"Rejected: {names[0]}, {names[1]}", f"Rejected: {names[2]}"])
    tab.page.unroute("**/decisions*")
    tab.press("a r j u")
    tab.saved()
    expect(tab.cursor).to_have_text(names[4])
    expect(tab.ticked).to_have_text([names[3]])
    expect(tab.page.locator(".standing.unsaved")).to_have_count(3)
    assert deciders(api) == {"setup"}
    tab.button("Try again").click()
    tab.saved()
    assert rejected(api).keys() == set(names[:3])


def test_an_action_is_for_the_ticked_rows_unless_a_detail_hides_them_and_back_closes_the_detail(api, open_tab):
    add(api, BRANDS[:6])
    tab = open_tab("terms?tab=active", viewport=NARROW)
    page, names = tab.page, tab.names()
    tab.press("x j x j")
    page.select_option("#retype", "brand")
    tab.button("Set type 2").click()
    tab.row(names[4]).locator(".name").click()
    expect(page.locator("#chosen")).to_have_text(names[4])
    page.click("#reject")
    tab.saved()
    assert rejected(api).keys() == {names[4]}
    assert {row["term"] for row in api.get("terms?type=brand").json()["terms"]} == set(names[:2])
    page.go_back()
    expect(tab.cursor).to_be_visible()
    expect(tab.cursor).to_have_text(names[5])
    expect(page.locator("#chosen")).to_have_text(f"2 selected{names[0]}, {names[1]}")


def test_undo_names_its_action_returns_to_its_row_and_outlasts_a_change_of_name(api, open_tab):
    add(api, BRANDS[:52])
    tab = open_tab("terms?tab=active", name=None)
    page, names = tab.page, tab.names()
    tab.press("j r r ArrowRight")
    assert len(tab.names()) == 2
    page.fill("#person", "Ann")
    tab.press("Enter Escape u")
    expect(tab.cursor).to_have_text(names[2])
    tab.visit("Releases")
    page.set_viewport_size(NARROW)
    page.fill("#release-name", "v1")
    tab.press("Enter")
    expect(tab.status).to_contain_text("Created release v1")
    expect(page.locator("#undo").get_by_text(f"Rejected: {names[1]}")).to_be_in_viewport(ratio=1)
    assert rejected(api).keys() == {names[1]}


def test_paging_meets_each_term_once_though_a_colleague_empties_an_earlier_page(api, tab):
    first = tab.names()
    tab.press("ArrowRight")
    second = tab.names()
    api.post("decisions", params={"by": "Bo"}, json={"action": "reject", "terms": first[:30] + second[:30]})
    tab.press("ArrowRight")
    assert sorted(first + second + tab.names()) == sorted(BRANDS)


def test_paging_skips_nothing_after_a_reload_in_the_middle_of_a_list(api, tab):
    def reject(terms):
        api.post("decisions", params={"by": "Bo"}, json={"action": "reject", "terms": terms}).raise_for_status()

    first = tab.names()
    tab.press("ArrowRight")
    second = tab.names()
    tab.press("j")
    eventually(lambda: second[1] in unquote(tab.page.evaluate("location.hash")))
    reject(first[:5])
    tab.page.reload()
    again = tab.names()
    assert again[:49] == second[1:]
    reject(first[5:15] + again)
    tab.press("ArrowRight")
    assert sorted(first + second[:1] + again + tab.names()) == sorted(BRANDS)


def test_the_queue_shows_each_term_once_and_the_new_ones_that_it_announces(service, open_tab):
    terms = [brand + goods for brand in BRANDS[:30] for goods in ("面膜", "雨伞", "口红")]
    with service.api("reviewed") as api:

        def enqueue(terms):
            add(api, terms)
            api.post("releases/empty/rollback").raise_for_status()

        api.post("releases", json={"name": "empty"})
        enqueue(terms)
        tab = open_tab(channel="reviewed")
        first = tab.names()
        tab.press("j r j j " * 9)
        tab.saved()
        enqueue(late := ["一丁", "一七"])
        tab.page.get_by_role("button", name="Show 2 new").click()
        assert (sorted(tab.names()[:2]), tab.names()[2:]) == (late, first)
        tab.press("ArrowRight")
        assert sorted(first + tab.names()) == sorted(terms)
        expect(tab.page.locator("#range")).to_contain_text("–92 / 92")


def test_what_went_live_is_listed_since_a_day_and_a_view_is_found_as_it_was_left(api, open_tab):
    for term in BRANDS[:3]:
        add(api, [term])
    tab = open_tab("terms?tab=live")
    assert tab.names() == BRANDS[2::-1]
    tab.page.fill("#since", "2999-01-01")
    tab.visit("Search")
    tab.page.fill("#query", "真丝")
    tab.visit("Terms")
    expect(tab.page.locator("#empty")).to_contain_text("No term has gone live since that day")
    tab.visit("Search")
    expect(tab.page.locator("#query")).to_have_value("真丝")


def test_what_is_typed_is_added_as_it_was_meant(api, open_tab):
    add(api, ["的锈鹿岚漾"])
    tab = open_tab()
    page = tab.page
    page.fill("#mend", "的|锈鹿|岚漾")
    tab.button("Split into 锈鹿 | 岚漾").click()
    tab.visit("Dictionary")
    page.fill("#new-terms", "1,000元券,满300,50元券")
    expect(page.locator("#to-add b")).to_have_text(["1,000元券", "满300", "50元券"])
    tab.visit("Aliases")
    tab.names()
    page.focus("#alias-0")
    page.keyboard.type("岚朵薇\nLandovie\n珂缇娅\nCotia\n")
    assert tab.names() == ["珂缇娅 = Cotia", "岚朵薇 = Landovie"]
    tab.saved()
    assert (api.get("aliases").json()["total"], api.get("terms").json()["total"]) == (2, 2)


def test_undo_after_a_failed_save_takes_back_that_action_or_none(api, tab):
    names = tab.names()
    tab.press("r")
    tab.saved()
    next_held = hold(tab.page, "decisions")
    tab.press("r")
    next_held().abort()
    tab.saved()
    tab.close_notice()
    tab.press("u")
    expect(tab.status).to_contain_text("did not go through")
    assert rejected(api).keys() == {names[0]}

    def lose_reply(route):
        route.fetch()
        route.abort()
        tab.close_notice()

    tab.press("k r")
    lose_reply(next_held())
    assert rejected(api).keys() == set(names[:2])
    expect(tab.page.locator("#undo")).to_contain_text(names[1])
    next_held = hold(tab.page, "undo")
    tab.press("u")
    lose_reply(next_held())
    assert rejected(api).keys() == {names[0]}
    expect(tab.page.locator(".next-undo")).to_contain_text(names[0])
    tab.press("u")
    expect(tab.status).to_contain_text("did not go through")
    assert rejected(api).keys() == {names[0]}


def test_a_decision_that_is_tried_again_from_another_channel_stays_in_its_own(service, channel, api, tab):
    names, next_held = tab.names(), hold(tab.page, "decisions")
    with service.api(f"{channel}b") as other:
        add(other, names[:1])
        tab.press("r")
        first = next_held()
        tab.page.evaluate(f"location.hash = '#{channel}b/terms'")
        expect(tab.page.locator("#channel")).to_have_value(f"{channel}b")
        first.abort()
        expect(tab.rows).to_have_count(1)
        tab.button("Try again").click()
        next_held().continue_()
        tab.saved()
        assert (rejected(api), rejected(other)) == ({names[0]: "Ann"}, {})


def test_a_question_goes_when_its_view_does(api, tab):
    api.post("releases", json={"name": "spring"})
    tab.visit("Releases")
    tab.button("Delete").click()
    expect(tab.page.locator("#confirm")).to_be_visible()
    tab.page.go_back()
    expect(tab.page.locator("#confirm")).to_be_hidden()


def test_undo_after_a_decision_that_came_to_nothing_spares_the_one_before(api, tab):
    names = tab.names()
    api.post("decisions", params={"by": "Bo"}, json={"action": "reject", "terms": [names[1]]})
    tab.press("r r")
    expect(tab.trouble).to_contain_text("Rejected by Bo")
    tab.close_notice()
    tab.press("u")
    expect(tab.status).to_contain_text("changed nothing")
    assert rejected(api) == {names[0]: "Ann", names[1]: "Bo"}
    tab.press("u")
    tab.saved()
    assert rejected(api) == {names[1]: "Bo"}


def test_an_address_that_spells_a_term_otherwise_opens_its_one_row(api, open_tab):
    add(api, ["Cotia", "岚朵薇"])
    tab = open_tab("terms?tab=active&term=嵐朵薇")
    expect(tab.cursor).to_have_text("岚朵薇")
    assert sorted(tab.names()) == ["Cotia", "岚朵薇"]


def test_the_address_holds_the_tab_the_filter_and_the_open_term(api, tab):
    api.post("decisions", json={"action": "retype", "terms": BRANDS[:3], "type": "brand"})
    tab.page.get_by_role("link", name="New").click()
    tab.page.select_option("#type", "brand")
    expect(tab.rows).to_have_count(3)
    expect(tab.page.locator(".tabs a", has_text="Active").locator("small")).to_have_text("3")
    tab.row(term := tab.names()[2]).click()
    eventually(lambda: term in unquote(tab.page.evaluate("location.hash")))
    tab.page.reload()
    expect(tab.page.locator("#detail h2")).to_have_text(term)
    expect(tab.page.locator(".tabs [aria-current=page]")).to_have_text("New")
    expect(tab.rows).to_have_count(3)
    tab.page.go_back()
    expect(tab.rows).to_have_count(50)


def test_a_server_that_stops_in_the_middle_of_an_action_loses_no_choice_and_no_sign_in(
    service, api, open_tab, tmp_path
):
    def serve(port=None):
        env = {"SHENGCI_TOKEN": "sesame", "SHENGCI_REDIS": service.redis.url}
        return Service(tmp_path, "--role", "serve", env=env, port=port).wait_until_ready()

    add(api, BRANDS[:8])
    with serve() as first:
        tab = open_tab("terms?tab=active", url=first.url, locale="zh-CN")
        page = tab.page
        page.get_by_label("审核人").fill("小周")
        for token, shown in (("wrong", "令牌不正确"), ("sesame", BRANDS[0])):
            page.get_by_label("访问令牌").fill(token)
            tab.press("Enter")
            expect(page.locator("main")).to_contain_text(shown)
        names = tab.names()
        tab.press("x j x j")
        first.process.send_signal(signal.SIGSTOP)
        tab.press("r r")
        expect(page.locator("#connection")).to_have_text("已断开")
        expect(tab.status).to_contain_text("页面内容停留在")
        first.process.kill()
    expect(tab.trouble).to_contain_text(re.compile("未收到保存确认.*之后的 1 个操作未发送"))
    assert not re.search("[A-Za-z]", tab.trouble.locator("> div").inner_text() + tab.status.inner_text())
    tab.button("回到未保存处").click()
    expect(tab.ticked).to_have_text(names[:2])
    tab.press("r")
    expect(tab.trouble).to_contain_text("未保存")

    page.get_by_role("link", name="已拒绝").click()
    expect(page.locator("#empty")).to_have_text("服务器没有响应。")
    tab.visit("版本")
    expect(page.locator("main .failure")).to_have_text("服务器没有响应。")
    with serve(port=first.port):
        expect(page.locator("main")).to_contain_text("还没有版本")
        expect(page.locator("#connection")).to_have_text("实时")
        assert rejected(api) == {}
        tab.button("重试").click()
        tab.saved()
        assert rejected(api) == dict.fromkeys(names[:2], "小周")
        tab.visit("词典")
        with page.expect_download() as download:
            tab.button("IK").click()
        assert download.value.path().read_text("utf-8").count("\n") == 6
        assert page.context.cookies() == []
        copy = {"X-Shengci-Session": page.evaluate("localStorage['session /']")}
        assert page.request.get(f"{first.url}/api/channels", headers=copy).status == 200
        other = open_tab("search", url=first.url, beside=tab)
        tab.button("退出").click()
        for each in (tab, other):
            expect(each.button("登录")).to_be_visible()
        assert page.request.get(f"{first.url}/api/channels", headers=copy).status == 401
    expect(other.page.locator("#connection")).to_have_text("已断开")
    expect(other.button("登录")).to_be_visible()


def test_markup_stays_text(api, open_tab):
    markup = "<img src=x>岚"
    api.post("decisions", params={"by": markup}, json={"action": "add", "terms": [markup], "type": "constructor"})
    tab = open_tab()
    expect(tab.page.locator("#detail h2")).to_have_text(markup)
    tab.visit("Activity")
    expect(tab.page.locator("#activity a")).to_have_text([markup, markup])
    expect(tab.page.locator("main img")).to_have_count(0)
