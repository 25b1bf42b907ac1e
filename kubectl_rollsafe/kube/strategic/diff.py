"""Making a patch from two versions of an object."""

from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.strategic import ordering, rules, ties
from kubectl_rollsafe.kube.strategic.rules import PatchError, Rule


@dataclass(frozen=True)
class Differ:
    """Makes a patch. A three-way one takes its changes and its deletions from different pairs."""

    changes: bool
    deletions: bool

    def maps(
        self, old: Object, new: Object, gotype: GoType | None, retains_keys: bool = False
    ) -> Object:
        patch: Object = {}
        for name, value in new.items():
            before = old.get(name)
            if type(value) is str and value == before:
                continue
            if isinstance(value, dict | list) and type(before) is type(value):
                try:
                    patch.update(self._nested(name, before, value, rules.of(gotype, name)))
                except PatchError as error:
                    raise error.under(name) from None
            elif self.changes and (
                before != value or type(before) is not type(value) or name not in old
            ):
                patch[name] = value
        if not (self.deletions or retains_keys):
            return patch
        dropped = [name for name in old if name not in new]
        if self.deletions:
            patch.update(dict.fromkeys(dropped))
        if retains_keys and (patch or any(old[name] is not None for name in dropped)):
            retained = sorted(name for name, value in new.items() if value is not None)
            patch.update({rules.RETAIN_KEYS: retained} if retained else {})
        return patch

    def _nested(self, name: str, old: Any, new: Any, rule: Rule) -> Object:
        """The members of the parent's patch for a field that is a map, or a list, on both sides."""
        if isinstance(new, dict):
            if rule.replaces:
                return {name: new} if self.changes else {}
            patch = self.maps(old, new, rule.inner, rule.retains_keys)
            return {name: patch} if patch else {}
        if not (rule.merges and old):
            return {name: new} if self.changes and not objects.same(old, new) else {}
        rules.require_uniform(old, new)
        members = (self._keyed if rule.merge_key else self._scalars)(name, old, new, rule)
        return {member: entries for member, entries in members.items() if entries}

    def _keyed(self, name: str, old: list[Object], new: list[Object], rule: Rule) -> Object:
        old_keys, new_keys = rule.keys(old), rule.keys(new)
        pairs = _paired(old, new, list(map(str, old_keys)), list(map(str, new_keys)))
        entries = [entry for before, after in pairs if (entry := self._entry(before, after, rule))]
        if not entries and not (self.changes and old_keys != new_keys):
            return {}
        return {
            name: ordering.arranged(entries, new, rule),
            rules.ORDER_OF + name: [{rule.merge_key: key} for key in new_keys],
        }

    def _entry(self, old: Object | None, new: Object | None, rule: Rule) -> Object | None:
        if old is None:
            return new if self.changes else None
        if new is None:
            deletion = {rule.merge_key: rule.key(old), rules.DIRECTIVE: "delete"}
            return deletion if self.deletions else None
        try:
            patch = self.maps(old, new, rule.inner, rule.retains_keys)
        except PatchError as error:
            raise error.under(rule.step(new)) from None
        return {**patch, rule.merge_key: rule.key(new)} if patch else None

    def _scalars(self, name: str, old: list[Any], new: list[Any], rule: Rule) -> Object:
        olds, news = Counter(sorted(rule.keys(old), key=str)), Counter(rule.keys(new))
        added = list((news - olds).elements()) if self.changes else []
        removed = list((olds - news).elements()) if self.deletions else []
        # Go compares the order after sorting the old list, so an unsorted list always differs.
        reordered = self.changes and list(olds.elements()) != new
        return {
            name: added,
            rules.DELETE_FROM + name: ordering.distinct(removed),
            rules.ORDER_OF + name: new if removed or reordered else [],
        }


def _paired(
    old: list[Object], new: list[Object], old_keys: list[str], new_keys: list[str]
) -> list[tuple[Object | None, Object | None]]:
    """The entries, paired by their key's text: the port 80 meets "80", and 100 sorts before 80."""
    if old_keys == new_keys:
        return [(old[position], new[position]) for position in ties.sorted_positions(new_keys)]
    olds, news = _by_key(old, old_keys), _by_key(new, new_keys)
    keys = sorted(olds.keys() | news.keys())
    return [pair for key in keys for pair in zip_longest(olds.get(key, ()), news.get(key, ()))]


def _by_key(entries: list[Object], keys: list[str]) -> dict[str, list[Object]]:
    groups: dict[str, list[Object]] = {}
    for position in ties.sorted_positions(keys):
        groups.setdefault(keys[position], []).append(entries[position])
    return groups
