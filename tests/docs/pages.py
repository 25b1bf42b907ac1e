"""The pages of the manual, parsed as GitHub would."""

from markdown_it import MarkdownIt

from tests.support.cli import ROOT

ALL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/*.md"))]


def name(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def spans(page):
    """What is inside paragraphs, headings and table cells: text, links and inline code."""
    return [span for block in blocks(page) for span in block.children or ()]
