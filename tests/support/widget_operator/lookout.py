"""Writes what the operator finds in its pod to the ConfigMap `findings`.

A Widget's `spec.look` lists the `files` to read, the `names` to resolve, and the `ports` on
loopback and Unix `sockets` at which the test listens.
"""

import json
import os
import socket
import sys
from pathlib import Path

from .api import ACCOUNT


def report(widget):
    if "KUBECONFIG" in os.environ or widget.memory.get("looked"):
        return
    look = widget.memory["looked"] = widget.spec["look"]
    found = {
        "user": [os.getuid(), os.getgid()],
        "folder": str(Path.cwd()),
        "arguments": sys.argv[1:],
        "env": dict(os.environ),
        "namespace": (ACCOUNT / "namespace").read_text(),
        "files": {name: _tried(Path(name).read_text) for name in look["files"]},
        "names": {name: _tried(socket.gethostbyname, name) for name in look["names"]},
        "interfaces": [name for _, name in socket.if_nameindex()],
        "reached": [
            *(port for port in look["ports"] if _answers(socket.AF_INET, ("127.0.0.1", port))),
            *(
                name
                for name in look["sockets"]
                if _answers(socket.AF_UNIX, name.replace("@", "\0"))
            ),
        ],
    }
    findings = {"metadata": {"name": "findings"}, "data": {"found": json.dumps(found)}}
    widget.call("POST", "ConfigMap", None, findings)


def _tried(function, *arguments):
    try:
        return function(*arguments)
    except OSError:
        return None


def _answers(family, address):
    with socket.socket(family) as attempt:
        return attempt.connect_ex(address) == 0
