"""Links, anchors, source paths and command-line flags in the manual refer to things that exist."""

import re
from urllib.parse import urlsplit

import click
import pytest
from docs.pages import PAGES, ROOT, get_anchors, get_inline_tokens, get_link_targets

from topicchains.cli import main

PACKAGE = ROOT / "src" / "topicchains"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def find_broken_links(page):
    broken_links = []
    for target in get_link_targets(page):
        url = urlsplit(target)
        if url.scheme:
            continue
        path = page.parent / url.path if url.path else page
        if not path.exists() or (url.fragment and url.fragment not in get_anchors(path)):
            broken_links.append(target)
    return broken_links


def get_code_spans(page):
    return [token.content for token in get_inline_tokens(page) if token.type == "code_inline"]


@each_page
def test_links_and_anchors_exist(page):
    assert find_broken_links(page) == []


def test_link_check_finds_missing_files_and_anchors(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `fit`, twice\n[a](#a-fit-twice) [b](#a-fit) [c](page.md) ![d](missing.png)\n")
    assert find_broken_links(page) == ["#a-fit", "missing.png"]


def test_readme_links_to_every_page():
    linked_pages = {ROOT / urlsplit(target).path for target in get_link_targets(ROOT / "README.md")}
    assert set(PAGES) - linked_pages == {ROOT / "README.md"}


@each_page
def test_source_paths_exist(page):
    pattern = r"[a-z_.]+(/[a-z_0-9.-]+)+\.(py|smk|sh|sbatch|lock|yaml)"
    paths = [span for span in get_code_spans(page) if re.fullmatch(pattern, span)]
    bases = (ROOT, PACKAGE, PACKAGE.parent)
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []


@each_page
def test_inline_commands_use_existing_flags(page):
    unknown_flags = []
    for span in get_code_spans(page):
        if match := re.match(r"topicchains ([a-z]+)\b(.*)", span):
            command = main.get_command(click.Context(main), match[1])
            if command is None:
                # The `format` attribute of an HDF5 file, such as "topicchains checkpoint", is no command.
                assert page.name == "trace-format.md", span
                continue
            flags = {"--help"}.union(*([*option.opts, *option.secondary_opts] for option in command.params))
            used_flags = re.findall(r"--[a-z][a-z-]*", match[2].partition(" -- ")[0])
            unknown_flags += [(span, flag) for flag in used_flags if flag not in flags]
    assert unknown_flags == []
