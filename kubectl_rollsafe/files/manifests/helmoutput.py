"""What Helm prints: a release as JSON, YAML or text, a plain render, or a failure.

A release holds its values and Secrets, and a failure may quote them. No message repeats either.
"""

import base64
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files.manifests import documents, streams
from kubectl_rollsafe.files.manifests.documents import Document, HelmOutput
from kubectl_rollsafe.kube import mergepatch, objects
from kubectl_rollsafe.kube.resources import CRD

# What comes before the result: a registry's answer, and with `2>&1` Helm's log.
_PREAMBLE = re.compile(
    r"(?:(?:Pulled: |Digest: |WARNING: |level=\w+ |time=\S+ level=|\w+\.go:\d+: |[IW]\d{4} "
    r'|Release "[^"\n]*" (?:has been upgraded|does not exist))[^\n]*\n)*'
)
_HEADER = re.compile(r"\s*NAME: \S+[ \r]*\n(?:LAST DEPLOYED|NAMESPACE): ")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_SOURCE = re.compile(r"^---[ \r]*\n# Source: (\S+)", re.MULTILINE)
_HIDDEN = re.compile(r"^# HIDDEN: The Secret output has been suppressed", re.MULTILINE)
_RELEASE_KEYS = {"name", "info", "namespace", "version"}


def without_preamble(text: str, name: str) -> str:
    """The text with blank lines for Helm's log, so that line numbers hold.

    Raises `InputError` if what follows is an error message.
    """
    preamble = _PREAMBLE.match(text)
    start = preamble.end() if preamble else 0
    if text.startswith("Error: ", start):
        raise InputError(
            f"{name}: the command that wrote this failed, and this is its error message; "
            "run the Helm command alone to read it"
        )
    return _blank(text[:start]) + text[start:] if start else text


def is_text(text: str) -> bool:
    """Whether it is a release as Helm prints it by default."""
    return bool(_HEADER.match(text))


def is_release(value: Any) -> bool:
    """Whether it is a release as Helm prints it with `-o json` or `-o yaml`."""
    return isinstance(value, dict) and "kind" not in value and value.keys() >= _RELEASE_KEYS


def from_release(parsed: streams.Parsed, name: str) -> Iterator[Document]:
    """The objects and hooks in the output of `-o json` or `-o yaml`."""
    given = Field(parsed.value, f"{name}: Helm's output")
    release = HelmOutput(
        given["name"].word(),
        given["namespace"].word(),
        given["version"].number(),
        _status(given["info"]["status"].otherwise("").text(), name),
        # Helm 3 has no such field, and no other method.
        server_side=given["apply_method"].value == "ssa",
        crds=tuple(_crds(chart := given["chart"].otherwise({}), name)),
        values=mergepatch.apply(
            *(v.otherwise({}).mapping() for v in (chart["values"], given["config"]))
        ),
        version=chart["metadata"].otherwise({})["version"].optional(Field.text),
    )
    yield from _part(given["manifest"].otherwise("").text(), f"{name} manifest", release)
    hooks = given["hooks"].otherwise([]).each(lambda hook: hook["manifest"].text())
    for position, hook in enumerate(hooks):
        yield from _part(hook, f"{name} hooks[{position}]", release)


def from_text(text: str, name: str) -> list[Document]:
    """The objects and hooks in Helm's default output."""
    manifest = re.search(r"^MANIFEST:[ \r]*$", text, re.MULTILINE)
    head = text[: manifest.start()] if manifest else text
    # `--debug` prints the values too, so a header is the first line of its name.
    lines = re.findall(r"^([A-Z]+): (\S*)", _COLOUR.sub("", head), re.MULTILINE)
    header = dict(reversed(lines))
    status = _status(header.get("STATUS", ""), name)
    hooks = list(re.finditer(r"^HOOKS:[ \r]*$", head, re.MULTILINE))
    if not (manifest and hooks):
        raise InputError(
            f"{name}: Helm's output has no manifest; it prints one with --dry-run=server"
        )
    if not (header.get("NAMESPACE") and re.fullmatch(r"[0-9]{1,9}", header.get("REVISION", ""))):
        raise InputError(f"{name}: Helm's output lacks its NAMESPACE or REVISION line")
    # Only Helm 4 prints a description, and it does not print its apply method.
    method = None if "DESCRIPTION" in header else False
    release = HelmOutput(
        header["NAME"], header["NAMESPACE"], int(header["REVISION"]), status, method
    )
    body = re.split(r"^NOTES:[ \r]*$", text[manifest.end() :], maxsplit=1, flags=re.MULTILINE)[0]
    return [
        *_part(_blank(head) + body, name, release),
        *_part(_blank(head[: hooks[-1].end()]) + head[hooks[-1].end() :], name, release),
    ]


def rendered(text: str, parsed: Sequence[streams.Parsed], name: str) -> Iterator[Document]:
    """The objects, each with the template that Helm's last comment above it names."""
    if "# HIDDEN: " in text and _HIDDEN.search(text):
        raise InputError(
            f"{name}: Helm left the Secrets out, so they would count as deleted; "
            "run it without --hide-secret, since no value is printed"
        )
    lines, templates, line, position = [], [], 1, 0
    for match in _SOURCE.finditer(text) if "\n# Source: " in text else ():
        line, position = line + text.count("\n", position, match.start()), match.start()
        lines.append(line)
        templates.append(match[1])
    for one in parsed:
        above = bisect_left(lines, one.line)
        for document in documents.unwrap(one, name):
            yield replace(document, template=templates[above - 1]) if above else document


def _crds(chart: Field, name: str) -> Iterator[Document]:
    title = chart["metadata"].otherwise({})["name"].otherwise("chart").text()
    for file in chart["files"].otherwise([]).each(lambda each: each):
        path = file["name"].text()
        if path.startswith("crds/") and path.endswith((".yaml", ".yml", ".json")):
            # An upgrade does not read these files, so a broken one does not stop it.
            with suppress(InputError, ValueError):
                text = base64.b64decode(file["data"].otherwise("").text()).decode("utf-8-sig")
                for parsed in streams.parse(text, origin := f"{name} {path}"):
                    found = documents.unwrap(parsed, origin)
                    crds = (d for d in found if objects.group_kind(d.obj) == CRD)
                    yield from (replace(each, template=f"{title}/{path}") for each in crds)


def _part(text: str, name: str, release: HelmOutput) -> Iterator[Document]:
    for document in rendered(text, streams.parse(text, name), name):
        yield replace(document, release=release)


def _status(status: str, name: str) -> str:
    if status == "failed":
        raise InputError(f"{name}: this is the output of a Helm command that failed")
    return status


def _blank(text: str) -> str:
    return "\n" * text.count("\n")
