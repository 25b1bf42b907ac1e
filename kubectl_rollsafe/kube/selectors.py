"""Label selectors, from kubectl's `-l` syntax and from the LabelSelector of a spec."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import names
from kubectl_rollsafe.kube.objects import Object

T = TypeVar("T")

_WORD = r"[^\s!=<>(),]"
_REQUIREMENT = rf"""(?x) \s* (?:
      ! \s* (?P<absent>{_WORD}+)
    | (?P<key>{_WORD}+) (?:
          \s* (?P<sign>==|=|!=|<|>) \s* (?P<value>{_WORD}*)
        | \s+ (?P<word>in|notin) \s* \( (?P<values>[^()]*) \)
      )?
    ) \s* (?P<end>,|\Z)"""

_SIGNS = {"=": "In", "==": "In", "!=": "NotIn", ">": "Gt", "<": "Lt", "in": "In", "notin": "NotIn"}


@dataclass(frozen=True)
class Requirement:
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        if value is None or not _is_integer(value):
            return False
        bound = int(self.values[0])
        return int(value) > bound if self.operator == "Gt" else int(value) < bound

    def __str__(self) -> str:
        if self.operator in ("Exists", "DoesNotExist"):
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if len(self.values) == 1:
            sign = {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}[self.operator]
            return f"{self.key}{sign}{self.values[0]}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


@dataclass(frozen=True)
class Selector:
    """A label selector. With no requirements it matches everything."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str] | None) -> bool:
        return all(requirement.matches(labels or {}) for requirement in self.requirements)

    @property
    def equalities(self) -> list[tuple[str, str]]:
        """The labels that a match must have."""
        exact = (r for r in self.requirements if r.operator == "In" and len(r.values) == 1)
        return [(each.key, each.values[0]) for each in exact]

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


class Index(Generic[T]):
    """Many selectors, each with a value. It finds those that match without asking them all."""

    def __init__(self, entries: Iterable[tuple[Selector, T]]) -> None:
        self._entries = list(entries)
        # The labels that any of them goes by.
        self.names = {r.key for each, _ in self._entries for r in each.requirements}
        counts = Counter(label for each, _ in self._entries for label in each.equalities)
        # Each one's position, under the rarest label that it asks for.
        self._asking: dict[tuple[str, str] | None, list[int]] = {}
        for at, (selector, _) in enumerate(self._entries):
            rarest = min(selector.equalities, key=counts.__getitem__, default=None)
            self._asking.setdefault(rarest, []).append(at)

    def matching(self, labels: Mapping[str, str]) -> list[tuple[Selector, T]]:
        asked = sorted(at for each in (*labels.items(), None) for at in self._asking.get(each, ()))
        return [self._entries[at] for at in asked if self._entries[at][0].matches(labels)]


def parse(text: str) -> Selector:
    """The selector that `-l` spells. Raises `InputError`, naming what is wrong."""
    requirements = []
    position, more = 0, bool(text.strip())
    while more:
        match = re.compile(_REQUIREMENT).match(text, position)
        if not match:
            raise InputError(
                f"selector {text!r}: expected key, !key, key=value, key!=value, "
                f"key in (a,b) or key notin (a,b) at character {position + 1}"
            )
        requirement = _requirement(match)
        if problem := _problem(requirement):
            raise InputError(f"selector {text!r}: {problem}")
        requirements.append(requirement)
        position, more = match.end(), bool(match["end"])
    return Selector(tuple(requirements))


def from_spec(label_selector: Object | None) -> Selector:
    """A spec's selector. As in Kubernetes, an empty one matches all, and a missing one none."""
    if label_selector is None:
        return Selector((Requirement("none", "Exists"), Requirement("none", "DoesNotExist")))
    try:
        labels = label_selector.get("matchLabels") or {}
        requirements = [Requirement(key, "In", (value or "",)) for key, value in labels.items()]
        requirements += map(_expression, label_selector.get("matchExpressions") or [])
    except (AttributeError, KeyError, TypeError):
        raise InputError("a selector is not made of matchLabels and matchExpressions") from None
    return Selector(tuple(requirements))


def _expression(expression: Object) -> Requirement:
    if expression["operator"] not in ("In", "NotIn", "Exists", "DoesNotExist"):
        raise InputError("a selector's operator must be In, NotIn, Exists or DoesNotExist")
    values = tuple(expression.get("values") or ())
    return Requirement(expression["key"], expression["operator"], values)


def _requirement(match: re.Match[str]) -> Requirement:
    if match["absent"]:
        return Requirement(match["absent"], "DoesNotExist")
    if match["sign"]:
        return Requirement(match["key"], _SIGNS[match["sign"]], (match["value"],))
    if match["word"]:
        values = sorted({value.strip() for value in match["values"].split(",")})
        return Requirement(match["key"], _SIGNS[match["word"]], tuple(values))
    return Requirement(match["key"], "Exists")


def _problem(requirement: Requirement) -> str | None:
    if not names.is_label_key(requirement.key):
        return f"{requirement.key!r} is not a label key"
    for value in requirement.values:
        if not names.is_label_value(value):
            return f"{value!r} is not a label value"
        if requirement.operator in ("Gt", "Lt") and not _is_integer(value):
            return "< and > compare with a whole number"
    return None


def _is_integer(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[0-9]{1,63}", text)) and -(2**63) <= int(text) < 2**63
