"""The output that the manual shows is what its commands print."""

import re

import pytest

from tests.docs import pages, transcripts
from tests.support.cli import EXAMPLES, ROOT


@pytest.fixture
def checkout(tmp_path):
    return transcripts.Checkout(tmp_path)


@pytest.mark.slow
def test_every_page_shows_real_output(checkout):
    """One test for all pages, so that a rehearsal which two of them show runs once."""
    assert {ROOT / "README.md", ROOT / "docs" / "walkthrough.md"} <= set(transcripts.PAGES)
    for page in transcripts.PAGES:
        shown = page.read_text()
        assert checkout.refreshed(shown) == shown, f"`make docs` refreshes {pages.name(page)}"


@pytest.mark.parametrize(
    ("command", "shown", "refreshed"),
    [
        ("echo 3 pods", "2 pods\n", "3 pods\n"),
        ("echo 3 pods for 4s", "3 pods for 12s\n", "3 pods for 12s\n"),
        ("echo 3 pods for 4s", "2 pods for 4s\n", "3 pods for 4s\n"),
        (r"printf 'a\n\nb\n'", "c\n\n...\n", "a\n\n...\n"),
        ("echo failed >&2", "", "failed\n"),
        ("exit 3\n$ echo $?", "0\n", "3\n"),
    ],
)
def test_only_what_is_out_of_date_is_replaced(checkout, command, shown, refreshed):
    block = f"```console\n$ {command}\n{{}}```\n"
    assert checkout.refreshed(block.format(shown)) == block.format(refreshed)


def test_a_command_that_cannot_run_is_not_written_into_a_page(checkout):
    with pytest.raises(AssertionError, match="missing"):
        checkout.refreshed("```console\n$ kubectl rollsafe inspect --live missing.json\n```\n")


def test_the_demo_runs_the_rehearsal_of_the_readme():
    def arguments(file):
        text = file.read_text().replace("\\\n", "")
        return re.search(r"\brehearse (-f release-.*)", text)[1].split()

    assert arguments(EXAMPLES / "demo.sh") == arguments(ROOT / "README.md")
