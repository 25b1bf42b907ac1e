"""Runs a command with no privilege, whoever runs the tests."""

import os
import shutil
import sys
from pathlib import Path

from tests.support import cli, tools

NOBODY = 65534


def unprivileged(own, readable=()):
    """The words to put before a command. That user gets the folder `own`.

    Root's Python and tools may lie in folders that only root can enter. In a mount namespace,
    those are replaced by open ones that hold only what is needed.
    """
    if os.geteuid() != 0:
        return []
    for path in own, *own.rglob("*"):
        os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
    needed = [Path(p) for p in (sys.base_prefix, sys.prefix, cli.ROOT, *readable)]
    closed = {up for path in (*needed, own) for up in path.parents if not up.stat().st_mode & 1}
    words = [tools.path("bwrap"), "--dev-bind", "/", "/", "--cap-add", "ALL"]
    for folder in sorted(closed):
        words += ["--tmpfs", folder]
    for path in *needed, own:
        # Left to itself, bubblewrap makes the folders on the way for root alone.
        words += [word for up in reversed(path.parents) for word in ("--dir", up)]
        words += ["--bind", path, path]
    drop = f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all"
    return [*words, shutil.which("setpriv"), *drop]
