import re

from kubectl_rollsafe.impact.findings import Code
from tests.support import cli


def test_the_manual_explains_every_code():
    pages = [(cli.ROOT / "docs" / name).read_text() for name in ("findings.md", "backfill.md")]
    assert set(Code) - set(re.findall("`([a-z-]+)`", " ".join(pages))) == set()
