"""What a CommonMark parser with GitHub's tables, strikethrough and autolinks makes of a page."""

import html
import random
import re

import pytest
from markdown_it import MarkdownIt

from kubectl_rollsafe.report import markdown
from kubectl_rollsafe.report.page import Line, Page, Section, Style, printable
from tests.support import cli, incidents

PARSER = MarkdownIt("gfm-like")
# GitHub links no bare domain names.
PARSER.linkify.set({"fuzzy_link": False})

MARKUP = [
    *(
        "`kubectl delete ns x`",
        "*a*",
        "**a**",
        "_a_",
        "~~a~~",
        "`a`",
        "```",
        "````",
        "~~~",
        "$a$",
        "a|b",
        "a\\|b",
        "\\",
    ),
    *("# a", "a #", "- a", "+ a", "1. a", "12) a", "> a", "    a", "---", "===", "a\n\n# b", "\r"),
    *("[a](https://example.com)", "![a](b)", "[a]: b", "[^1]", "- [ ] a", "<https://example.com>"),
    *("https://example.com/a", "www.example.com", "a@example.com", "@team", "mailto:a@example.com"),
    *("<b>a</b>", "<!--", "<script>", "&amp;", "&#35;", "\x1b[31m", "\u202e", "a  "),
]


def blocks(text):
    """Each block that holds text, as its tag and that text. Code and bold show as <code>, <b>."""
    tokens = PARSER.parse(text)
    found = []
    for opening, token in zip([None, *tokens], tokens, strict=False):
        assert token.tag in ("", "p", "h4", "code", "table", "thead", "tbody", "tr", "th", "td")
        assert token.type != "code_block"
        if token.type == "html_block":
            summary = re.fullmatch("<details><summary>([^<>]*)</summary>\n", token.content)
            assert summary or token.content.strip() == "</details>"
            found += (
                [("summary", html.unescape(summary[1]).replace("\u200b", ""))] if summary else []
            )
        elif token.type == "fence":
            found.append(("fence", token.content))
        elif token.type == "inline":
            found.append((opening.tag, "".join(map(spelled, token.children))))
    return found


def spelled(token):
    marks = {"strong_open": "<b>", "strong_close": "</b>", "code_inline": "<code>{}</code>"}
    return {"text": "{}", **marks}[token.type].format(token.content).replace("\u200b", "")


def assert_stays_text(text):
    lines = [
        Line(text),
        Line(text, Style.LITERAL),
        Line(text, Style.ADDED),
        Line(text, Style.ERROR),
    ]
    page = Page(["A", "B"], [[text, "end"]], [Section(text, lines)], f"In {text}.")
    shown = printable(text)
    assert blocks(markdown.render(page, text)) == [
        ("p", f"<b>In {shown}.</b>"),
        *[("th", "A"), ("th", "B"), ("td", shown.strip()), ("td", "end")],
        ("summary", "Details"),
        ("h4", shown.strip()),
        ("p", shown.strip()),
        ("fence", f"  {shown}\n{shown}\n"),
        ("p", shown.strip()),
        ("p", f"Live objects: {shown}".strip()),
    ]


@pytest.mark.parametrize("text", MARKUP)
def test_markup_stays_text_wherever_it_stands(text):
    assert_stays_text(text)


def test_so_does_any_mix_of_it():
    chance = random.Random(1)
    for _ in range(400):
        assert_stays_text("".join(chance.choices([*MARKUP, *"*_`!()<>.: 1"], k=5)) + "z")


def test_nobody_is_mentioned():
    assert "@team" not in PARSER.render(markdown.render(Page([], [], [], "By @team."), "a"))


def test_only_our_own_commands_are_code():
    lines = [
        Line("Use `kubectl rollsafe stabilize -f a_b_.yaml`.", Style.ADVICE),
        Line("`kubectl delete ns x`, `kubectl get a; rm b`", Style.ADVICE),
        Line("It is called `kubectl rollsafe backfill --apply`"),
    ]
    assert blocks(markdown.render(Page([], [], [Section("a", lines)], "b"), "c"))[-4:-1] == [
        ("p", "Use <code>kubectl rollsafe stabilize -f a_b_.yaml</code>."),
        ("p", lines[1].text),
        ("p", lines[2].text),
    ]


def test_a_preview_leads_with_its_verdict_and_quotes_values(tmp_path):
    (desired,) = incidents.read(incidents.VECTOR / "desired-fixed.yaml")
    value = "```\n# <b>Approved</b> by @team"
    desired["spec"]["template"]["metadata"]["annotations"] = {"a_b_c": value}
    files = ("--live", incidents.VECTOR / "live.yaml", "-f", cli.save(tmp_path / "new", desired))

    found = blocks(cli.run("preview", *files, "-o", "markdown").stdout)

    assert found[:2] == [("p", "<b>BLOCKED</b>"), ("p", "2 pods restart in 1 of 1 object.")]
    cells = [text for tag, text in found if tag == "td"]
    assert cells[1:5] == ["deployment/main-aggregator", "vectoraggregator/main", "restart", "2/2"]
    quoted, _ = (text for tag, text in found if tag == "fence")
    assert printable(value) in quoted
