"""Random objects of a Go type, and random edits to them, both everyday and odd."""

import random
from collections.abc import Callable, Iterator
from typing import Any

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.gotypes import GoField, GoType
from kubectl_rollsafe.kube.objects import Object

# Few words, so that keys repeat and the versions of an object overlap.
_WORDS = ("app", "data", "config", "log", "tls", "A", "B", "a-1", "a-10", "a-2", "")
_ODD_TEXT = ("<a&b>", "é☃😀", "\u2028", "\b\f\n\t\x01\x7f", '\\b"', "1.0,", "1e-07]", "0", "007")
_NUMBERS = (0, 1, 2, 9, 53, 80, 100, 443, 8080, -1)
_TIMES = ("2024-02-29T10:00:00Z", "2024-03-01T00:30:00.25+02:00", "0001-01-01T00:00:00Z")
_SUFFIXES = ("", "", "m", "m", "n", "u", "k", "M", "G", "T", "P", "E")
_BINARY_SUFFIXES = ("Ki", "Mi", "Mi", "Gi", "Ti", "Pi", "Ei")
_ALWAYS = frozenset({"metadata", "spec", "template", "jobTemplate", "containers"})
_OFTEN = frozenset({"labels", "annotations", "selector", "resources", "requests", "data", "image"})
# Go refuses to merge inside raw JSON, where rollsafe on purpose does not.
_NEVER = frozenset({"managedFields", "apiVersion", "kind"})


def quantity(rng: random.Random) -> str | float:
    if rng.random() < 0.1:
        return rng.choice((0, 1, 1000, 1024, 0.5, 0.0001, 1.5e-7, 1e21, -2, 10**20))
    digits = rng.choice(("1", "8", "250", "1000", "1024", "1536", "0", "007", ""))
    if rng.random() < 0.4:
        digits = str(rng.randrange(10 ** rng.randint(1, 22))) + "0" * rng.choice((0, 0, 3))
    fraction = rng.choice(("", "", "", "", ".", ".0", ".5", ".001", ".125", ".0000000001"))
    exponent = f"{rng.choice('eE')}{rng.choice(('', '+', '-'))}{rng.randrange(25)}"
    suffix = rng.choice((*_SUFFIXES, *_BINARY_SUFFIXES, exponent, exponent, exponent))
    return rng.choice(("", "", "", "", "+", "-")) + digits + fraction + suffix


def damaged(text: str, rng: random.Random) -> str:
    position = rng.randint(0, len(text))
    return text[:position] + rng.choice(" .-+iKm_x٣") + text[position + rng.randint(0, 1) :]


def plain_json(rng: random.Random, depth: int = 0) -> Any:
    """Data of no type, as in a custom resource."""
    shape = rng.random() * (1 + depth / 2)
    if shape < 0.8 or depth == 0:
        names = rng.sample(_WORDS[:4] + _ODD_TEXT[:3], rng.randrange(5))
        return {name: plain_json(rng, depth + 1) for name in names}
    if shape < 1:
        return [plain_json(rng, depth + 1) for _ in range(rng.randrange(3))]
    fraction = rng.random() * 10.0 ** rng.randint(-9, 23)
    scalars = (None, True, False, 0, 1, 2**53 + 1, 2**62 + 12345, 0.25, 1e-7, 1e21, fraction, "")
    return rng.choice((*scalars, rng.choice(_WORDS), rng.choice(_ODD_TEXT)))


class Sampler:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        # Half of the cases stay with what a server accepts: no nulls, and few repeated keys.
        self.odd = rng.random() < 0.5

    def value(self, gotype: GoType, depth: int = 0, merge_key: str = "") -> Any:
        gotype, rng = gotype.target, self.rng
        if gotype.kind == "struct":
            members = {
                name: self.member(field, depth + 1)
                for name, field in gotype.fields.items()
                if name == merge_key or rng.random() < _chance(field, gotype, depth)
            }
            # An empty key is cleaned away, which would end most comparisons in the same refusal.
            return members | {merge_key: "main"} if members.get(merge_key) == "" else members
        if gotype.kind == "slice":
            return self._entries(gotype.elem, depth, merge_key)
        if gotype.kind == "map":
            names = rng.sample(_WORDS[:-1], rng.randrange(4))
            return {name: self.value(gotype.elem, depth + 1) for name in names}
        return self._scalar(gotype)

    def member(self, field: GoField, depth: int) -> Any:
        if self.odd and self.rng.random() < 0.01:
            return None
        return self.value(field.type, depth, field.merge_key)

    def _scalar(self, gotype: GoType) -> Any:
        rng = self.rng
        choices: dict[str, tuple[Any, ...]] = {
            "string": _WORDS * 4 + _ODD_TEXT,
            "bool": (True, False),
            "int": _NUMBERS + ((2**53 + 1,) if gotype.underlying == "int64" else ()),
            "intstr": (0, 1, 80, "", "0", "00", "2", "+3", "25%", "http"),
            "time": _TIMES,
            "bytes": ("", "YQ==", "YR==", "YWJj\nZA=="),
            "quantity": ("100m", "0.5", "1000m", 2, "1Gi", "1024Mi", "1.5Gi", "1e3", "0"),
        }
        return rng.choice(choices[gotype.kind])

    def _entries(self, entry_type: GoType, depth: int, merge_key: str) -> list[Any]:
        rng = self.rng
        if merge_key and depth < 9 and rng.random() < 0.04:
            return self.long_list(entry_type, merge_key)
        entries = [self.value(entry_type, depth + 1, merge_key) for _ in range(rng.randrange(5))]
        if self.odd or not merge_key:
            return entries
        return list({entry[merge_key]: entry for entry in entries}.values())

    def long_list(self, entry_type: GoType, merge_key: str) -> list[Any]:
        """Long enough for each stage of Go's sort, with few or many repeated keys."""
        rng = self.rng
        size = rng.choice((13, 14, 20, 30, 49, 50, 64, 120))
        variety = rng.choice((1, 3, size, size * 8, size * 40))
        numbers = [rng.randrange(variety) for _ in range(size)]
        if rng.random() < 0.5:
            numbers.sort(key=str, reverse=rng.random() < 0.5)
        numeric = entry_type.fields[merge_key].type.kind == "int"
        texts = (f.name for f in entry_type.fields.values() if f.type.kind == "string")
        label = next((name for name in texts if name != merge_key), merge_key)
        return [
            {label: f"v{position}", merge_key: number if numeric else f"k{number}"}
            for position, number in enumerate(numbers)
        ]

    def edited(self, obj: Object, gotype: GoType, most: int) -> Object:
        result: Object = objects.clone(obj)
        for _ in range(self.rng.randint(0, most)):
            places = list(_places(result, gotype, ""))
            weights = [4 if isinstance(place[0], list) else 1 for place in places]
            node, node_type, merge_key = self.rng.choices(places, weights)[0]
            edit: Callable[..., None] = (
                self._edit_list if isinstance(node, list) else self._edit_map
            )
            edit(node, node_type, merge_key)
        return result

    def _edit_map(self, node: Object, gotype: GoType, merge_key: str) -> None:
        rng = self.rng
        keep = _NEVER if self.odd and rng.random() < 0.2 else _NEVER | {merge_key, "metadata"}
        present = [name for name in node if name not in keep]
        if present and rng.random() < 0.4:
            del node[rng.choice(present)]
        elif gotype.kind == "map":
            node[rng.choice(_WORDS[:-1])] = self.value(gotype.elem)
        else:
            possible = [name for name in gotype.fields if name not in keep]
            if names := present if rng.random() < 0.5 else possible:
                name = rng.choice(names)
                node[name] = self.member(gotype.fields[name], 6)

    def _edit_list(self, node: list[Any], gotype: GoType, merge_key: str) -> None:
        rng = self.rng
        edit = rng.choice(("add", "add", "remove", "replace", "move", "shuffle", "repeat"))
        position = rng.randrange(len(node) or 1)
        if edit == "add" or not node:
            node.insert(rng.randint(0, len(node)), self.value(gotype.elem, 6, merge_key))
        elif edit == "remove":
            del node[position]
        elif edit == "replace":
            node[position] = self.value(gotype.elem, 6, merge_key)
        elif edit == "shuffle":
            rng.shuffle(node)
        else:
            entry = objects.clone(node[position]) if edit == "repeat" else node.pop(position)
            node.insert(rng.randint(0, len(node)), entry)


def _chance(field: GoField, parent: GoType, depth: int) -> float:
    if field.name in _NEVER or field.type.target.kind == "raw":
        return 0
    if field.name in _ALWAYS:
        return 1
    if field.strategies or field.name in _OFTEN:
        return 0.45 if depth < 8 else 0.1
    return min(0.5, 2.5 / len(parent.fields))


def _places(value: Any, gotype: GoType, merge_key: str) -> Iterator[tuple[Any, GoType, str]]:
    """Every map and list in the value, with its type and the merge key that applies to it."""
    gotype = gotype.target
    if isinstance(value, dict | list):
        yield value, gotype, merge_key
    if isinstance(value, list):
        for entry in value[:6]:
            yield from _places(entry, gotype.elem, merge_key)
    elif isinstance(value, dict) and gotype.kind == "struct":
        for name, member in value.items():
            field = gotype.fields[name]
            yield from _places(member, field.type, field.merge_key)
