"""Config files held in ConfigMaps and Secrets, read into their structure."""

import json
import re
from collections.abc import Callable
from typing import Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube.objects import Object

# Reads YAML text into its documents, within limits, or raises InputError.
YamlLoader = Callable[[str], list[Any]]

_EXTENSIONS = {
    "yaml": ("yaml",),
    "yml": ("yaml",),
    "json": ("json",),
    "toml": ("toml",),
    "ini": ("ini",),
    "cnf": ("ini",),
    "properties": ("properties",),
}
# From the strictest to the most lenient.
_GUESSES = ("json", "toml", "settings", "sections", "yaml")
_SETTING = re.compile(r"[A-Za-z_][\w.-]*\s*=")
_PROPERTY = re.compile(r"((?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)")


def has_known_format(name: str) -> bool:
    return _extension(name) in _EXTENSIONS


def read(name: str, text: str, load_yaml: YamlLoader) -> Object | None:
    """The file's top-level sections, or None where it is no structured file."""
    readers: dict[str, Callable[[str], Any]] = {
        "json": json.loads,
        "toml": _toml,
        "yaml": lambda source: _yaml(source, load_yaml),
        "ini": _ini,
        "properties": _properties,
        "settings": lambda source: _properties(source) if _all_lines(source, _SETTING) else None,
        "sections": lambda source: _ini(source) if re.search(r"(?m)^\[.+\]\s*$", source) else None,
    }
    named = _EXTENSIONS.get(_extension(name))
    for form in named or _GUESSES:
        try:
            found = readers[form](text.removeprefix("\ufeff"))
        except (ValueError, RecursionError, InputError):
            continue
        if isinstance(found, dict) and (found or named):
            return found
    return None


def _extension(name: str) -> str:
    return name.rpartition(".")[2].lower() if "." in name else ""


def _yaml(text: str, load_yaml: YamlLoader) -> Object | None:
    documents = load_yaml(text)
    if len(documents) > 1:
        return {f"document {number}": found for number, found in enumerate(documents, start=1)}
    return documents[0] if documents else {}


def _toml(text: str) -> Any:
    import tomllib

    # Dates, and floats that JSON cannot hold, become text.
    return json.loads(json.dumps(tomllib.loads(text), default=str), parse_constant=str)


def _lines(text: str, comments: str) -> list[str]:
    stripped = (line.strip() for line in text.splitlines())
    kept = "\n".join(line for line in stripped if line and line[0] not in comments)
    return kept.replace("\\\n", "").splitlines()


def _all_lines(text: str, pattern: re.Pattern[str]) -> bool:
    return all(map(pattern.match, _lines(text, "#!")))


def _properties(text: str) -> Object:
    found = filter(None, map(_PROPERTY.fullmatch, _lines(text, "#!")))
    return {match[1]: match[2] for match in found}


def _ini(text: str) -> Object:
    """An INI file's sections.

    Unlike configparser, this takes the bare flags, repeats and missing first section that databases
    allow.
    """
    root: Object = {}
    section = root
    for line in _lines(text, "#;"):
        if header := re.fullmatch(r"\[(.+?)\]\s*(?:[#;].*)?", line):
            if not isinstance(root.get(header[1]), dict):
                root[header[1]] = {}
            section = root[header[1]]
        else:
            key, *value = (part.strip() for part in re.split("[=:]", line, maxsplit=1))
            if not isinstance(section.get(key), list):
                section[key] = []
            section[key].append("".join(value))
    return _joined(root)


def _joined(section: Object) -> Object:
    """The section with the values of each repeated key as the lines of one text."""
    return {k: _joined(v) if isinstance(v, dict) else "\n".join(v) for k, v in section.items()}
