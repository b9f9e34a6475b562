"""A digest leads with new products, and people's decisions on them hold in it."""

import json
from datetime import date

import pytest
from selectolax.lexbor import LexborHTMLParser
from typer.testing import CliRunner

from shengci import ShengciError
from shengci.miner.products.rows import Product, ProductReport
from shengci.recognizer.entities import COMMERCE_TYPES
from shengci.services.cli.app import build_app
from shengci.services.lexicon_store.curation import Curator
from shengci.services.trends import posting
from shengci.services.trends.digest import render_digest
from shengci.services.trends.rows import Report, Trend
from shengci.services.trends.webhook import Webhook
from tests.services.trends.conftest import appliances
from tests.services.trends.test_webhook import receiving, texts_of

DAY = date(2026, 1, 5)
PHONE = Product("小米17 Pro Max", ["Xiaomi X300"], "小米", "手机", None, "product", str(DAY), 4, 0, None, "a")
PRODUCTS = ProductReport(days=1, start=DAY, end=DAY, texts=9, total=52, products=[PHONE])


def run(*arguments):
    result = CliRunner().invoke(build_app(arguments[0]), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def leading(html):
    return [name.text() for name in LexborHTMLParser(html).css("header + .products .term b")]


def report_of(*rows):
    trends = [Trend(*row, 3, 0, [0, 3], row[0], [], 3, None, None, False, 3.0, "active") for row in rows]
    return Report(days=1, start=DAY, end=DAY, since=DAY, texts=[9, 9], trends=trends)


def test_words_that_a_product_announces_are_not_repeated_and_others_are_kept():
    repeated = [("17ProMax", "new", "model"), ("X300", "new", "model"), ("小米17 pro max", "rising", "model")]
    kept = [("X3", "new", "model"), ("小米", "new", "brand")]
    page = LexborHTMLParser(render_digest(report_of(*repeated, *kept), PRODUCTS, "html", "shop", "en"))
    assert [name.text() for name in page.css(".term b")] == [PHONE.name, "X3", "小米"]
    assert page.css_first(".products h2 small").text() == "1 of 52"


def test_every_type_has_a_chinese_heading():
    report = report_of(*((f"词{kind}", "rising", kind) for kind in COMMERCE_TYPES))
    lines = render_digest(report, ProductReport(days=1), "markdown", "shop", "zh").decode().splitlines()
    assert [line.isascii() for line in lines if line.startswith("## ")] == [False] * len(COMMERCE_TYPES)


def test_a_digest_says_which_part_lacks_a_past():
    early = render_digest(Report(days=1, notice="Too short."), PRODUCTS, "markdown", "shop", "en").decode()
    assert ("too little past to compare words" in early, PHONE.name in early) == (True, True)
    lacking = ProductReport(days=1, notice="Too short.", code="short_past")
    assert b"too little past to tell which products" in render_digest(report_of(), lacking, "markdown", "shop", "en")


def test_a_files_digest_leads_with_its_new_products_under_its_filters(jsonl):
    path = jsonl(appliances())
    names = leading(run("products", path, "--format", "html"))
    assert len(names) == 4
    for options, part in [([], ""), (["--type", "brand"], "岚朵薇"), (["--containing", "电饭煲"], "美的")]:
        found = leading(run("trends", path, "--format", "html", *options))
        assert sorted(found) == sorted(name for name in names if part in name)


def test_decisions_by_name_hold_in_the_webhook_and_after_an_alias(stream, jsonl, redis_url, monkeypatch):
    def names():
        return [json.loads(line)["name"] for line in run("products", "--format", "jsonl").splitlines()]

    monkeypatch.setenv("SHENGCI_REDIS", redis_url)
    monkeypatch.setattr(posting, "_MOST_BYTES", 170)
    with receiving() as receiver:
        ours = stream(window="7d", hop="7d", models=("commerce",), webhook=receiver.url, webhook_format="wecom")
        ours.read_and_mine(jsonl(appliances(new_models=6)))
        first, second, third, *rest = sorted(names(), key=lambda name: "岚朵薇" not in name)
        run("product", "reject", first.replace(" ", "").lower())
        run("product", "merge", second, "--into", third)
        with pytest.raises(ShengciError, match="give a whole name"):
            run("product", "reject", "美的")
        Curator(ours.miner.lexicon, by="Ann").decide_aliases("add", [["岚朵薇", "海尔"], ["美的", "格力"]])
        left = names()
        assert len(left) == 1 + len(rest)
        assert Webhook(ours.runtime, ours.channel).step()
        messages = texts_of(receiver.bodies())
    assert (len(messages) > 1, ["".join(messages).count(name) for name in left]) == (True, [1] * len(left))
    listed = [json.loads(line) for line in run("product", "list", "--format", "jsonl").splitlines()]
    assert [(row["name"], row["into"]) for row in listed] == [(second, third), (first, None)]
    run("product", "reinstate", first, listed[0]["key"])
    assert len(names()) == 3 + len(rest)
