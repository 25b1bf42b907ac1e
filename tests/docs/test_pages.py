"""The manual's links lead somewhere, and its command lines use flags that exist."""

import re
from itertools import pairwise

import pytest

from kubectl_rollsafe.cli import main
from tests.docs import pages
from tests.support.cli import ROOT

each_page = pytest.mark.parametrize("page", pages.ALL, ids=pages.name)

FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")


def links(page):
    """Each as a file and an anchor."""
    targets = [span.attrs["href"] for span in pages.spans(page) if span.type == "link_open"]
    split = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in split]


def anchors(page):
    titles = [text for tag, text in pairwise(pages.blocks(page)) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-") for title in titles}


def flags(name):
    command = main.application().commands[name]
    shown = [each for each in command.params if not getattr(each, "hidden", False)]
    return [set(each.opts) for each in shown if each.param_type_name == "option"]


def command_lines(page):
    """Each as its command and the rest. Inline code may leave out `kubectl rollsafe`."""
    code = [block.content for block in pages.blocks(page) if block.type in ("fence", "code_block")]
    for span in pages.spans(page):
        if span.type == "code_inline":
            is_short = span.content.partition(" ")[0] in main.COMMANDS
            code.append("kubectl rollsafe " * is_short + span.content)
    text = "\n".join(code).replace("\\\n", "")
    return re.findall(r"(?m)kubectl[ -]rollsafe ([a-z]+)(.*?)(?= -- |[|#`]|$)", text)


@each_page
def test_its_links_resolve(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


@each_page
def test_its_command_lines_use_flags_that_exist(page):
    for name, rest in command_lines(page):
        assert name in main.COMMANDS
        assert set(FLAG.findall(rest)).difference({"-h", "--help"}, *flags(name)) == set(), name


@pytest.mark.parametrize("name", main.COMMANDS)
def test_every_flag_is_in_the_manual(name):
    mentioned = {flag for page in pages.ALL for flag in FLAG.findall(page.read_text())}
    assert [spellings for spellings in flags(name) if not spellings & mentioned] == []


def test_the_readme_links_every_page():
    assert set(ROOT.glob("docs/*.md")) - {file for file, _ in links(ROOT / "README.md")} == set()


def test_pages_that_the_code_names_exist():
    files = [*ROOT.glob("kubectl_rollsafe/**/*.py"), *ROOT.glob("examples/*.sh")]
    named = {path for file in files for path in re.findall(r"docs/[\w-]+\.md", file.read_text())}
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []
