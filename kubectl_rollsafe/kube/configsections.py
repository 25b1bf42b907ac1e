"""Putting a top-level section of one config file into another, and leaving the rest as written."""

import json
import re
from collections.abc import Callable, Iterator

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object


def filled(
    text: str,
    source: str,
    name: str,
    read: Callable[[str], Object | None],
    dump_yaml: Callable[[Object], str],
) -> str | None:
    """`text` with the section `name` as `source` has it; None where that cannot be written.

    Each format's way is tried in turn, and the reader decides: the result must hold the section,
    and all else as before.
    """
    own, section = read(text), {name: (read(source) or {})[name]}
    if own is None:
        return None
    wanted = own | section
    found = _candidates(text, source, name, section, dump_yaml)
    return next((one for one in found if objects.same(read(one), wanted)), None)


def _candidates(
    text: str, source: str, name: str, section: Object, dump_yaml: Callable[[Object], str]
) -> Iterator[str]:
    if text.rstrip().endswith("}") and text.lstrip("\ufeff \t\r\n").startswith("{"):
        head = text.rstrip()[:-1].rstrip()
        member = json.dumps(section, indent=2 if "\n" in head else None)[1:-1].rstrip()
        yield f"{head}{'' if head.endswith('{') else ','}{member}{text[len(head) :]}"
    ended = text if text.endswith("\n") or not text else f"{text}\n"
    key = rf"""["']?{re.escape(name)}["']?"""
    for block in (
        # A YAML block runs to the next line that starts with a key.
        _blocks(source, r"[^\s#-]|---", rf"{key}\s*:"),
        _blocks(source, r"\s*\[.*\]", rf"\s*\[+\s*{key}\s*[].]"),
        _blocks(source, r"\s*\[.*\]\s*$|\s*[^\s#;=]+\s*=", rf"\s*{key}\s*[=.]"),
        _blocks(source, r"\S", rf"{key}(\s|[=:]|$)"),
    ):
        if block:
            # A setting outside any table has to come before the first.
            yield from (ended + block, block + text)
    yield ended + dump_yaml(section)


def _blocks(source: str, start: str, wanted: str) -> str:
    """The text's runs of lines, each from one `start` to the next, that begin with `wanted`."""
    marked, inside = [], False
    for line in source.removeprefix("\ufeff").removesuffix("\n").split("\n"):
        if re.match(start, line):
            inside = bool(re.match(wanted, line))
        if inside:
            marked.append(f"{line}\n")
    return "".join(marked)
