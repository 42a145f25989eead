"""Parse the Markdown pages of the manual."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def parse_page(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def get_inline_tokens(page):
    return [child for token in parse_page(page) for child in token.children or ()]


def get_code_blocks(page):
    """Return the language, first line number and text of each fenced code block."""
    return [
        (token.info, token.map[0] + 2, token.content) for token in parse_page(page) if token.type == "fence"
    ]


def get_link_targets(page):
    return [
        target
        for token in get_inline_tokens(page)
        if (target := token.attrGet("href") or token.attrGet("src"))
    ]


def get_anchors(page):
    """Return the anchors that GitHub gives the page's headings."""
    tokens = parse_page(page)
    headings = [
        "".join(child.content for child in tokens[index + 1].children)
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    slugs = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {
        f"{slug}-{repeat_count}" if (repeat_count := slugs[:index].count(slug)) else slug
        for index, slug in enumerate(slugs)
    }
