"""The page in Chromium, with a small and a large lexicon, of which half is active and half waits for review.

python -m benchmarks.page
"""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.common import command_line, invented_terms, print_table
from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Term
from shengci.miner.evidence import Evidence, MinedTerm
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Change, StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE
from shengci.services.settings import load_settings
from shengci.services.store.connection import open_store
from tests.support import RedisServer, Service

SIZES = (10_000, 1_000_000)
ROUNDS = 15
# From a key's event until the document shows its effect, and has been laid out.
TIMING = """async ([key, done]) => {
    const isDone = {
        drawn: () => true,
        saved: () => !document.querySelector(".saving"),
        loaded: () => document.querySelector("#rows[aria-busy=false]"),
    }[done];
    const started = performance.now();
    document.getElementById("rows").dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await null;
    while (!isDone()) await new Promise((resolve) => setTimeout(resolve, 1));
    document.body.offsetHeight;
    return performance.now() - started;
}"""
STEPS = {
    "J shows": ("active", "j", "drawn"),
    "R shows": ("active", "r", "drawn"),
    "R is saved": ("active", "r", "saved"),
    "The next page of rows": ("active", "ArrowRight", "loaded"),
    "The next page of the queue": ("queue", "ArrowRight", "loaded"),
}


def fill(url, size):
    settings, texts = load_settings(redis=url), invented_terms(size)

    def put(turn, first):
        for number, text in enumerate(texts[first : first + TERMS_AT_ONCE], first):
            term = Term(text=text, score=0.6 + number % 397 / 1000, support=9, promoted=True, examples=(f"新款{text}",))
            stored = StoredTerm(Evidence(term=MinedTerm.of(term), points=[(1.7e9, 9)]), promoted=number % 2 == 0)
            turn.put(fold(text), None, stored)
            if stored.promoted:
                turn.log(fold(text), Change("promoted", stored.entry, 1.7e9))

    with open_store(settings) as store:
        store.register("product")
        lexicon = Lexicon(store, settings.for_channel("product"))
        for first in range(0, size, TERMS_AT_ONCE):
            lexicon.write(lambda turn, first=first: put(turn, first))


def timed(page, key, done):
    page.locator("#detail mark").wait_for(timeout=300_000)
    page.wait_for_timeout(200)
    return page.evaluate(TIMING, [key, done])


def main():
    command_line(__doc__).parse_args()
    with ExitStack() as stack:
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        services = []
        for size in SIZES:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            redis = stack.enter_context(RedisServer(folder, "--appendonly", "no"))
            fill(redis.url, size)
            services.append(stack.enter_context(Service(folder, "--role", "serve", "--review", "--redis", redis.url)))
        pages = [(browser.new_page(), service.wait_until_ready()) for service in services]
        rows = []
        for name, (tab, *step) in STEPS.items():
            for page, service in pages:
                page.goto(f"{service.url}/#product/terms?tab={tab}")
            # The sizes take turns, so that a busy machine slows both alike.
            rounds = [[timed(page, *step) for page, _ in pages] for _ in range(ROUNDS)]
            rows.append([name, *(f"{median(column):.1f}" for column in zip(*rounds, strict=True))])
    print_table(["Milliseconds", *(f"{size:,} terms" for size in SIZES)], rows)


if __name__ == "__main__":
    main()
