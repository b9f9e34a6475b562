"""The texts of a saved web page. Light to import, since the parser runs in a process of its own."""

import re
from collections import Counter

import msgspec

from shengci.core.errors import ShengciError
from shengci.services.files.confined import run_confined

MAX_CHARACTERS = 20 * 10**6
MAX_TAGS = 200_000
MAX_OPEN_BLOCKS = 10_000
"""HTML's parsing rules look through all the open elements at each new block."""

# The blocks that stay open until their own end tag, unlike `p` and `li`.
_NESTING_TAG = re.compile(r"<(/?)(div|section|article|blockquote|center|ul|ol|dl)[\s>]", re.IGNORECASE)
_NOT_CONTENT = (
    "script, style, noscript, template, svg, iframe, select, button, textarea, rt, nav, [hidden], [role=navigation], "
    "[role=banner], [role=contentinfo], [style*='display:none'], [style*='display: none'], header, footer, aside, "
    + ", ".join(
        f".{name}, #{name}"
        for name in ("nav", "navbar", "site-nav", "topbar", "menu", "breadcrumb", "crumb", "footer", "site-footer")
    )
)
_BLOCKS = "p, div, br, hr, li, dt, dd, td, th, h1, h2, h3, h4, h5, h6, section, article, blockquote, pre, figcaption"
_BREAK = "\u2029"


def texts(markup: str) -> list[str]:
    """A text for each block of a page that a visitor would read, without its navigation."""
    if len(markup) > MAX_CHARACTERS or markup.count("<") > MAX_TAGS:
        raise ShengciError(f"a page may have {MAX_CHARACTERS:,} characters and {MAX_TAGS:,} tags")
    if (depth := _most_open_blocks(markup)) > MAX_OPEN_BLOCKS:
        raise ShengciError(f"{depth:,} blocks such as <div> are open at once, and a page may have {MAX_OPEN_BLOCKS:,}")
    content = markup.encode()
    return msgspec.json.decode(run_confined(_texts_as_json, content, len(content)), type=list[str])


def _most_open_blocks(markup: str) -> int:
    opened, depth, most = Counter[str](), 0, 0
    for closes, name in _NESTING_TAG.findall(markup):
        step = -min(opened[name.lower()], 1) if closes else 1
        opened[name.lower()] += step
        depth += step
        most = max(most, depth)
    return most


def _texts_as_json(content: bytes) -> bytes:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(content.decode())
    if page.body is None:
        return b"[]"
    heading = page.css_first("h1")
    around_heading = set()
    while heading is not None:
        around_heading.add(heading.mem_id)
        heading = heading.parent
    for node in page.body.css(_NOT_CONTENT):
        if node.mem_id not in around_heading and node.tag != "body":
            node.decompose(recursive=False)
    for node in page.body.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    title = None if around_heading else page.css_first("title")
    blocks = [title.text() if title else "", *page.body.text().split(_BREAK)]
    return msgspec.json.encode([text for block in blocks if (text := " ".join(block.split()))])
