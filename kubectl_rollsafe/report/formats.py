"""The choices of `-o`."""

import json
from collections.abc import Callable
from enum import StrEnum

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.report import changes, comment, document, markdown, terminal
from kubectl_rollsafe.report.page import Page

# A command's page for a report; the flag asks for the wide one.
Layout = Callable[[Report, bool], Page]


class Format(StrEnum):
    TABLE = "table"
    WIDE = "wide"
    JSON = "json"
    YAML = "yaml"
    MARKDOWN = "markdown"
    DIFF = "diff"
    PATCH = "patch"


def render(report: Report, form: Format, layout: Layout) -> str:
    """The report as text in this format. Secret values must have been masked already."""
    match form:
        case Format.JSON:
            return json.dumps(document.of(report), indent=2) + "\n"
        case Format.YAML:
            # By way of JSON, so that both formats hold the same plain values.
            return manifests.dump([json.loads(json.dumps(document.of(report)))], ascii_only=True)
        case Format.MARKDOWN:
            page = layout(report, False)
            page = comment.page(report, page) if report.kind in comment.KINDS else page
            return markdown.render(page, report.source)
        case Format.DIFF:
            return changes.diff(report)
        case Format.PATCH:
            return changes.patches(report)
    wide = form == Format.WIDE
    return terminal.render(layout(report, wide), report.source, wide=wide)
