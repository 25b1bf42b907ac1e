"""kubectl as the judge of what a file means. `label --local` needs no server."""

import json
import subprocess

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import manifests
from tests.support import tools

HEAD = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n"
REFUSED = "refused"


def kubectl_reads(path, *flags):
    done = subprocess.run(
        [tools.path("kubectl"), "label", "--local", "-f", path, *flags, "x-", "-o", "json"],
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        return REFUSED
    text, found, position = done.stdout, [], 0
    while (position := text.find("{", position)) >= 0:
        obj, position = json.JSONDecoder(parse_int=_go_number).raw_decode(text, position)
        if obj["metadata"].get("labels") == {}:
            del obj["metadata"]["labels"]
        found.append(obj)
    return exactly(found)


def we_read(path, recursive=False):
    try:
        return exactly([d.obj for d in manifests.read([str(path)], recursive=recursive)])
    except InputError:
        return REFUSED


def exactly(value):
    """Lines that tell 1 from 1.0 and from true, which `==` does not."""
    return json.dumps(value, sort_keys=True, indent=1).split("\n")


def _go_number(text):
    """Go prints a large float without an exponent."""
    return int(text) if -(2**63) <= int(text) < 2**63 else float(text)
