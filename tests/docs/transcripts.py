"""Runs the `console` blocks of the manual. `make docs` writes their present output into the pages.

A block shows what its commands print on stdout, or on stderr if that is all they print. Output
that ends with a line of three dots shows only its first paragraphs.
"""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from tests.docs import pages
from tests.support import cli, releases, tools

PAGES = [page for page in pages.ALL if "```console" in page.read_text()]

_BLOCK = re.compile(r"(?ms)(?<=^```console\n).*?(?=^```$)")
_COMMAND = re.compile(r"(?m)^\$ ((?:.*[\\|]\n)*.*\n)")
_CUT = "...\n"
# How long the operator was watched, and the digest of an image that holds this machine's Python.
_VARIES = re.compile(r"\b\d+(?:s| seconds)\b|sha256:[0-9a-f]+")


class Checkout:
    """A copy of examples/, with no cluster in reach. It runs each command once."""

    def __init__(self, folder):
        self._root = folder
        shutil.copytree(cli.EXAMPLES, folder / "examples", ignore=shutil.ignore_patterns("*.tar"))
        path = [tools.path("kubectl").parent, sysconfig.get_path("scripts"), os.environ["PATH"]]
        self._env = os.environ | {
            "PATH": os.pathsep.join(map(str, path)),
            "KUBECONFIG": str(folder / "no-cluster"),
            "ROLLSAFE_CACHE": str(releases.cache_without_images(folder / "cache")),
            "COLUMNS": "100",
        }
        self._done = {}
        self._folder, self._exit_code = folder, 0

    def refreshed(self, text):
        """The page, with each output that is out of date replaced. Its blocks share one shell."""
        self._folder, self._exit_code = self._root, 0
        return _BLOCK.sub(lambda block: self._refreshed_block(block[0]), text)

    def _refreshed_block(self, block):
        before, *parts = _COMMAND.split(block)
        assert not before, f"a console block starts with a command, not with {before!r}"
        return "".join(
            f"$ {command}{_updated(shown, self._run(command))}"
            for command, shown in zip(parts[::2], parts[1::2], strict=True)
        )

    def _run(self, command):
        if command.startswith("cd "):
            self._folder = (self._folder / command.split()[1]).resolve(strict=True)
            return ""
        if command == "echo $?\n":
            return f"{self._exit_code}\n"
        key = self._folder, command
        if key not in self._done:
            self._done[key] = subprocess.run(
                ["bash", "-c", command],
                cwd=self._folder,
                env=self._env,
                capture_output=True,
                text=True,
                timeout=600,
            )
        done = self._done[key]
        # An error must not be written into a page in place of a report.
        assert done.returncode in (0, 1, 3), f"{command}{done.stderr}"
        self._exit_code = done.returncode
        return done.stdout or done.stderr


def _updated(shown, printed):
    if shown.endswith(f"\n\n{_CUT}"):
        kept = printed.rstrip("\n").split("\n\n")[: shown.count("\n\n")]
        printed = "\n\n".join([*kept, _CUT])
    return shown if _steady(shown) == _steady(printed) else printed


def _steady(output):
    """A value that varies can also move the line breaks of its paragraph."""
    return [
        _VARIES.sub("", paragraph).split() if _VARIES.search(paragraph) else paragraph
        for paragraph in output.split("\n\n")
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="manual-") as scratch:
        checkout = Checkout(Path(scratch).resolve())
        for page in PAGES:
            if (fresh := checkout.refreshed(page.read_text())) != page.read_text():
                page.write_text(fresh)
                print(f"refreshed {pages.name(page)}")
