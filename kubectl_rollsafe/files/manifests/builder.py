"""One YAML document into plain data, straight from libyaml's events.

Skipping PyYAML's node tree is several times quicker, and is where kubectl's rules for scalars,
anchors and merges come in.
"""

import contextlib
import re
from collections.abc import Callable
from typing import Any

import yaml

from kubectl_rollsafe.files.manifests import limits, plainyaml, scalars

_HINTS = {
    "^ *\t": " (indent with spaces, not tabs)",
    "^```": " (remove the Markdown fence)",
    "{{": " (is this an unrendered template?)",
    "\xa0": " (the line has a no-break space)",
}


class BuildError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class Builder:
    """Builds the documents of one file, which share a budget for aliases. Lines count from 0."""

    def __init__(self) -> None:
        self.first_line = 0
        self.item_lines: list[int] = []
        self._next: Callable[[], Any]
        self._anchors: dict[str, Any] = {}
        self._unfinished: set[int] = set()
        # Keys and values repeat, so this saves memory as well as time.
        self._words: dict[str, scalars.Scalar] = {}
        self._copied_values = 0
        self._copied_characters = 0

    def build(self, text: str) -> Any:
        """The document between two `---` lines, or None if there is none."""
        self.item_lines = []
        if plain := plainyaml.build(text):
            value, self.first_line = plain
            return value
        data = text.encode(errors="replace")
        self._next = yaml.CSafeLoader(data).get_event
        self._anchors = {}
        try:
            self._next()
            if isinstance(self._next(), yaml.StreamEndEvent):
                return None
            root: Any = self._next()
            self.first_line = root.start_mark.line
            value = self._value(root, 0)
            self._expect_the_end()
            return value
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, text) from None
        except yaml.reader.ReaderError as error:
            line = data.count(b"\n", 0, error.position)
            raise BuildError(line, f"not YAML text: {error.reason}") from None

    def _expect_the_end(self) -> None:
        """Raises for text after the document, which kubectl would drop unseen."""
        end = self._next()
        with contextlib.suppress(yaml.MarkedYAMLError):
            if isinstance(self._next(), yaml.StreamEndEvent):
                return
        raise BuildError(
            end.start_mark.line,
            "kubectl ignores the text from here on: check the indentation, and separate "
            "documents with `---` lines that end in LF or CRLF",
        )

    def _value(self, event: Any, depth: int, lines: list[int] | None = None) -> Any:
        kind = type(event)
        try:
            if kind is yaml.ScalarEvent:
                value = self._scalar(event)
                return value if type(value) is str else scalars.in_json(value)
            if kind is yaml.AliasEvent:
                return self._copy(self._anchored(event), depth)
            if depth >= limits.DEPTH:
                raise ValueError(limits.TOO_DEEP)
        except ValueError as error:
            raise BuildError(event.start_mark.line, str(error)) from None
        container: Any = {} if kind is yaml.MappingStartEvent else []
        if event.anchor:
            self._anchors[event.anchor] = container
            self._unfinished.add(id(container))
        if kind is yaml.MappingStartEvent:
            self._fill_map(container, depth + 1)
        else:
            self._fill_list(container, depth + 1, lines)
        if event.anchor:
            self._unfinished.discard(id(container))
        return container

    def _fill_list(self, items: list[Any], depth: int, lines: list[int] | None) -> None:
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            if lines is not None:
                lines.append(event.start_mark.line)
            items.append(self._value(event, depth))

    def _fill_map(self, entries: dict[str, Any], depth: int) -> None:
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._scalar(event) if type(event) is yaml.ScalarEvent else None
            if type(key) is not str:
                key = self._other_key(event, depth)
            elif key == "<<" and (event.implicit[0] or event.tag == f"{scalars.STANDARD_TAG}merge"):
                self._merge(entries, self._next(), depth)
                continue
            if depth == 1 and key == "items":
                self.item_lines = []
                entries[key] = self._value(self._next(), depth, self.item_lines)
            else:
                entries[key] = self._value(self._next(), depth)

    def _scalar(self, event: Any) -> scalars.Scalar:
        value: scalars.Scalar = event.value
        if event.tag:
            try:
                value = scalars.tagged(event.tag, event.value)
            except ValueError as error:
                raise BuildError(event.start_mark.line, str(error)) from None
        elif not event.style:
            try:
                value = self._words[event.value]
            except KeyError:
                value = self._words[event.value] = scalars.plain(event.value)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _other_key(self, event: Any, depth: int) -> str:
        is_scalar = type(event) is yaml.ScalarEvent
        key = self._scalar(event) if is_scalar else self._value(event, depth)
        try:
            return key if isinstance(key, str) else scalars.as_key(key)
        except ValueError as error:
            raise BuildError(event.start_mark.line, str(error)) from None

    def _merge(self, entries: dict[str, Any], event: Any, depth: int) -> None:
        """Applies `<<`. Against the YAML specification, merged keys replace those before it."""
        merged = self._value(event, depth)
        maps = merged if type(event) is yaml.SequenceStartEvent else [merged]
        if not all(isinstance(one, dict) for one in maps):
            raise BuildError(event.start_mark.line, "`<<` takes a map or a list of maps")
        for one in reversed(maps):
            entries.update(one)

    def _anchored(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise ValueError("an alias names no anchor of its document (quote a leading `*`)")
        value = self._anchors[event.anchor]
        if id(value) in self._unfinished:
            raise ValueError("an anchor contains an alias to itself")
        return value

    def _copy(self, value: Any, depth: int) -> Any:
        self._copied_values += 1
        if self._copied_values > limits.ALIAS_VALUES:
            raise ValueError(f"aliases expand to more than {limits.ALIAS_VALUES:,} values")
        if not isinstance(value, dict | list):
            return self._counted(value) if isinstance(value, str) else scalars.in_json(value)
        if depth >= limits.DEPTH:
            raise ValueError(limits.TOO_DEEP)
        if isinstance(value, list):
            return [self._copy(item, depth + 1) for item in value]
        return {self._counted(key): self._copy(item, depth + 1) for key, item in value.items()}

    def _counted(self, text: str) -> str:
        self._copied_characters += len(text)
        if self._copied_characters > limits.ALIAS_CHARACTERS:
            raise ValueError(f"aliases expand to more than {limits.ALIAS_CHARACTERS >> 20} MiB")
        return text


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> BuildError:
    """The error with its line. libyaml's problems are fixed sentences, and quote no text."""
    mark = error.problem_mark
    lines = text.removesuffix("\n").split("\n")
    if error.context_mark and (not mark or mark.line >= len(lines) or "':'" in str(error.problem)):
        # The parser noticed only later, so the place to look is where the construct began.
        mark = error.context_mark
    line = min(mark.line if mark else 0, len(lines) - 1)
    if "nesting depth" in str(error.problem):
        # libyaml looks ahead, and may meet a limit of its own first.
        return BuildError(line, limits.TOO_DEEP)
    hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, lines[line])), "")
    if not hint and line and ":\xa0" in lines[line - 1]:
        # That line reads as plain text, so the parser fails only at the next.
        line, hint = line - 1, _HINTS["\xa0"]
    return BuildError(line, f"invalid YAML: {error.problem}{hint}")
