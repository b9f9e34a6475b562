import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.services.http.conftest import LIVE_IK, QUICK
from tests.support import RedisServer, Service

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
CHANNELS = {"SHENGCI_CHANNELS__REVIEWED__REVIEW": "true", "SHENGCI_CHANNELS__PINNED__IK_LIVE": "false"}


class Tab:
    """A page, with the names that tests need for its parts."""

    def __init__(self, page):
        self.page = page
        self.rows = page.locator("#rows .item")
        self.cursor = page.locator("#rows [aria-current=true] .name")
        self.ticked = page.locator("#rows .ticked .name")
        self.status, self.trouble = page.locator("#status"), page.locator("#trouble")

    def row(self, term):
        return self.rows.filter(has=self.page.get_by_text(term, exact=True))

    def names(self):
        expect(self.page.locator("#rows")).to_have_attribute("aria-busy", "false")
        return self.rows.locator(".name").all_inner_texts()

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)

    def visit(self, view):
        self.page.locator("header").get_by_role("link", name=view, exact=True).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def close_notice(self):
        """A notice cannot be closed in its first half second, and the click waits for that."""
        self.trouble.get_by_role("button").first.click()

    @contextmanager
    def within_an_instant(self):
        """No click proves single by waiting, so two are a double click however slow the machine is."""
        self.page.evaluate("() => { performance.now = () => -1e6 }")
        self.page.evaluate("Object.defineProperty(UIEvent.prototype, 'timeStamp', {value: 0, configurable: true}), 0")
        yield
        self.page.evaluate("delete performance.now, delete UIEvent.prototype.timeStamp")

    def saved(self):
        """Waits until no click waits to prove single, and no write is on its way."""
        self.page.evaluate("import('./page/clicks.js').then((clicks) => clicks.verdict)")
        self.page.evaluate("import('./page/writing.js').then((writing) => writing.settled())")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder, env = tmp_path_factory.mktemp("service"), QUICK | LIVE_IK | CHANNELS
    with RedisServer(folder) as redis, Service(folder, "--redis", redis.url, env=env) as running:
        running.redis = redis
        yield running.wait_until_ready()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the page tests need Chromium: apt-get install chromium")
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_tab(browser, service, channel):
    """Each tab is in a browser of its own, unless it is opened `beside` another."""
    contexts, faults = [], []

    def open_tab(place="terms", *, name="Ann", channel=channel, url=service.url, beside=None, script="", **options):
        if not beside:
            contexts.append(browser.new_context(**{"locale": "en-GB", "viewport": WIDE} | options))
            contexts[-1].add_init_script(f"localStorage.person ??= {name!r}" if name else "")
            contexts[-1].add_init_script(script)
        page = (beside.page.context if beside else contexts[-1]).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(f"{url}/#{channel}/{place}")
        page.locator("footer, .sign-in").wait_for()
        return Tab(page)

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []
