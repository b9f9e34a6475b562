"""The manual is true, and says the same in both languages.

Only the English pages are run, since the Chinese ones must have the same code. The walk-throughs that need OpenSearch
or Prometheus are run beside the other tests of those, in `test_engine.py` and `test_deployment.py`.
"""

import ast
import re
from urllib.parse import unquote

import pytest
import yaml

from samples import tour
from shengci.services.settings import Channel, ChannelOverrides, Settings, load_settings
from tests.manual import DOCS, ROOT, Printed, blocks, follow, prose, table_rows, without_settings
from tests.support import create_topic

TRANSLATIONS = {
    ROOT / "README.md": ROOT / "README.zh.md",
    **{
        page: DOCS / "zh" / page.name
        for page in [DOCS / "configuration.md", DOCS / "troubleshooting.md", *sorted(DOCS.glob("guides/*.md"))]
    },
}
SETTINGS = {*Settings.model_fields, *ChannelOverrides.model_fields}


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/guides/tagger.md", "docs/configuration.md", "docs/operations.md", "docs/troubleshooting.md"],
)
def test_a_page_prints_what_it_shows(page, tmp_path):
    follow(ROOT / page, tmp_path)


def test_the_walk_through_of_new_products_prints_what_it_shows(kafka, tmp_path):
    create_topic(kafka, name="trial-goods")
    follow(DOCS / "guides/new-products.md", tmp_path, {9092: kafka})


def test_make_run_shows_a_new_product_and_a_corrected_search():
    assert {"new product: 澜拓 X30 Pro", "corrected: 我想买充电宝"} <= set(tour.shop_lines())


@pytest.mark.parametrize(
    ("printed", "shown", "is_right"),
    [
        (Printed("a 1\nb\n", "noted\nalso noted\n"), "noted\na …\nb\n", True),
        (Printed("a\nb\n"), "a\n", False),
        (Printed("a\nb\n"), "b\na\n", False),
        (Printed("a\n", "noted\n"), "never noted\na\n", False),
        (Printed(err="refused\n", failed=True), "refused\n", True),
        (Printed(err="refused\n", failed=True), None, False),
    ],
)
def test_a_page_shows_all_of_the_output_and_any_failure(printed, shown, is_right):
    assert printed.is_shown_by(shown) == is_right


@pytest.mark.parametrize(("english", "chinese"), TRANSLATIONS.items(), ids=[page.name for page in TRANSLATIONS])
def test_a_translation_has_the_same_code_names_and_figures(english, chinese):
    assert blocks(chinese) == blocks(english)
    assert set(quoted(prose(chinese))) == set(quoted(prose(english)))
    assert len(table_rows(chinese)) == len(table_rows(english))
    # A number may be written in words in the one language, but a measured figure is not.
    figures = r"\d+\.\d+|\d+%" if english.name != "README.md" else r"\d+(?:\.\d+)?"
    written = [re.sub(r"\]\(.*?\)", "", prose(page)) for page in (chinese, english)]
    assert set(re.findall(figures, written[0])) == set(re.findall(figures, written[1]))


def test_every_chinese_page_is_compared():
    assert set(DOCS.glob("zh/*.md")) <= set(TRANSLATIONS.values())


@pytest.mark.parametrize("page", ["configuration.md", "zh/configuration.md"])
def test_the_manual_lists_every_setting_with_its_default(page):
    rows = [(name, quoted(row[1])) for row in table_rows(DOCS / page) for name in quoted(row[0]) if name.islower()]
    assert sorted(name for name, _ in rows) == sorted(SETTINGS)
    # A default is quoted if it can be written as it stands.
    defaults = {name: shown[0] for name, shown in rows if shown}
    with without_settings():
        as_shown, unset = load_settings(**defaults), load_settings()
    for name in defaults:
        pair = [each.for_channel("product") if name in Channel.model_fields else each for each in (as_shown, unset)]
        assert getattr(pair[0], name) == getattr(pair[1], name), name


@pytest.mark.parametrize("page", ["troubleshooting.md", "zh/troubleshooting.md"])
def test_troubleshooting_has_every_alert_and_only_real_messages(page, sentences):
    rules = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"][0]["rules"]
    named = {each for row in table_rows(DOCS / page) if len(row) == 4 for each in quoted(row[1])}
    alerts = {each for each in named if re.fullmatch(r"Shengci\w+", each)}
    assert alerts == {rule["alert"] for rule in rules}
    parts = [part.strip() for message in named - alerts for part in message.split("…")]
    assert [part for part in parts if part not in sentences] == []


@pytest.fixture(scope="module")
def sentences():
    """All the strings in the source, as Python joins them."""
    files = [path for folder in ("core", "miner", "services") for path in (ROOT / folder).rglob("*.py")]
    nodes = (node for path in files for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    return "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *DOCS.rglob("*.md"), ROOT / "samples/README.md"]:
        for link in re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose(page)):
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []
