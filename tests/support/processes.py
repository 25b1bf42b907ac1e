"""Finds the processes of one test."""

import os
from pathlib import Path


def processes_in(folder):
    """Every process whose command line or environment names the folder."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            line = (entry / "cmdline").read_bytes()
            if os.fsencode(folder) in line + (entry / "environ").read_bytes():
                found[int(entry.name)] = line
        except OSError:
            continue
    return found
