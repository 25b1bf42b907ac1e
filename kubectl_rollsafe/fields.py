"""Checked reading of parsed YAML or JSON, for every format of our own.

A `Field` is a value and its place. Each reader returns the value as the type asked for, or raises
an `InputError` that names the file and the path. Only `choice` and `parsed` quote the value.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import paths

T = TypeVar("T")


@dataclass(frozen=True)
class Field:
    """A value from a parsed file, with the file's name and the path to it for messages."""

    # None both for a null and for a key that is left out.
    value: Any
    origin: str
    path: paths.Path = ()
    # What to do about a file that nobody edits by hand. It ends each message.
    advice: str = ""

    def error(self, problem: str) -> InputError:
        said = f"{self.origin}: {paths.render(self.path) or 'the document'} {problem}"
        return InputError(f"{said}; {self.advice}" if self.advice else said)

    def __getitem__(self, key: str) -> "Field":
        return self._child(key, self.mapping().get(key))

    def otherwise(self, default: Any) -> "Field":
        """Makes the field optional."""
        return replace(self, value=default) if self.value is None else self

    def optional(self, read: Callable[["Field"], T]) -> T | None:
        """What `read` makes of the field, or None if it is left out."""
        return None if self.value is None else read(self)

    def text(self) -> str:
        return self._typed(str, "a string")

    def word(self) -> str:
        """A string that is not empty."""
        if not self.text():
            raise self.error("must not be empty")
        return self.text()

    def texts(self) -> tuple[str, ...]:
        return self.each(Field.text)

    def flag(self) -> bool:
        return self._typed(bool, "true or false")

    def number(self) -> int:
        return self._typed(int, "a whole number")

    def mapping(self) -> dict[str, Any]:
        return self._typed(dict, "a map")

    def choice(self, choices: Collection[T]) -> T:
        for choice in choices:
            if choice == self.value:
                return choice
        problem = "is missing" if self.value is None else f"cannot be {self.value!r}"
        raise self.error(f"{problem}; valid choices: {', '.join(map(str, choices))}")

    def parsed(self, parse: Callable[[str], T]) -> T:
        """A string with a syntax of its own. `parse` raises `InputError`."""
        text = self.text()
        try:
            return parse(text)
        except InputError as error:
            raise self.error(f"is not valid: {error}") from None

    def field_path(self) -> paths.Path:
        return self.parsed(paths.parse)

    def each(self, read: Callable[["Field"], T]) -> tuple[T, ...]:
        """Takes a reader for one entry, and gives a list's entries as it reads them."""
        entries = self._typed(list, "a list")
        return tuple(read(self._child(index, entry)) for index, entry in enumerate(entries))

    def members(self, known: Collection[str] | None = None) -> dict[str, "Field"]:
        """The members of a map. If `known` is given, any other key is refused."""
        found = {key: self[key] for key in self.mapping()}
        for key, member in found.items():
            if known is not None and key not in known:
                raise member.error(f"is not a key; valid keys: {', '.join(known)}")
        return found

    def _child(self, step: paths.Step, value: Any) -> "Field":
        return Field(value, self.origin, (*self.path, step), self.advice)

    def _typed(self, kind: type[T], wording: str) -> T:
        if type(self.value) is kind:
            return self.value
        if self.value is None:
            raise self.error(f"is missing; it must be {wording}")
        unquoted = kind is str and isinstance(self.value, int | float)
        raise self.error(f"must be {wording}{'; put it in quotes' if unquoted else ''}")
