"""Objects into YAML that kubectl, and other YAML readers too, read back the same."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from kubectl_rollsafe.files.manifests import scalars

# Other readers find dates and base-60 numbers where kubectl finds text, and `=` and `<<` special.
_SPECIAL_ELSEWHERE = r"=|<<|[-+.]?[0-9_][-+0-9_:.eEtTZ \t]*|[-+]?0[xob][0-9a-fA-F_]+"
_OTHER_LINE_BREAKS = "[\r\x85\u2028\u2029]"


def dump(objects: Iterable[Any], *, ascii_only: bool = False) -> str:
    """One document each, with keys in their order and no anchors."""
    events = _stream(objects)
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=not ascii_only, width=-1)
    return text


def _stream(objects: Iterable[Any]) -> Iterator[yaml.Event]:
    yield yaml.StreamStartEvent()
    for obj in objects:
        yield yaml.DocumentStartEvent()
        yield from _events(obj)
        yield yaml.DocumentEndEvent()
    yield yaml.StreamEndEvent()


def _events(value: Any) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key, item in value.items():
            yield _scalar(key)
            yield from _events(item)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar(value)


def _scalar(value: scalars.Scalar) -> yaml.Event:
    if not isinstance(value, str):
        number = re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))
        return yaml.ScalarEvent(None, None, (True, True), number)
    text = scalars.without_surrogates(str(value))
    return yaml.ScalarEvent(None, None, (True, True), text, style=_style(text))


def _style(text: str) -> str | None:
    """The quoting that a string needs. The emitter adds quotes where the syntax demands them."""
    if re.search(_OTHER_LINE_BREAKS, text):
        return '"'
    if "\n" in text:
        return "|"
    is_text = isinstance(scalars.plain(text), str) and not re.fullmatch(_SPECIAL_ELSEWHERE, text)
    return None if is_text else '"'
