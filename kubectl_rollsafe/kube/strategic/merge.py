"""Merging a patch into an object, or into another patch."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.strategic import ordering, rules
from kubectl_rollsafe.kube.strategic.rules import PatchError, Rule

_LIST_DIRECTIVES = (rules.ORDER_OF, rules.DELETE_FROM)


@dataclass(frozen=True)
class Merger:
    """Merges a patch: into an object it obeys nulls and directives, into a patch it keeps them."""

    into_patch: bool

    def maps(self, target: Object, patch: Object, gotype: GoType | None) -> Object:
        if rules.DIRECTIVE in patch:
            return _by_directive(patch)
        result = dict(target) if self.into_patch else _retained(target, patch)
        for member in sorted(patch, key=lambda member: member.startswith(rules.DELETE_FROM)):
            name = member.partition("/")[2] if member.startswith(_LIST_DIRECTIVES) else member
            try:
                self._member(result, patch, member, name, rules.of(gotype, name))
            except PatchError as error:
                raise error.under(name) from None
        return result

    def _member(self, result: Object, patch: Object, member: str, name: str, rule: Rule) -> None:
        """Merges one member of the patch: the field `name` itself, or a directive about it."""
        value = patch[member]
        if member == name != rules.RETAIN_KEYS:
            if rules.ORDER_OF + name not in patch:
                self._field(result, name, value, rule)
            return
        if self.into_patch:
            if result.get(member, value) != value and not member.startswith(rules.DELETE_FROM):
                raise PatchError("entries that share a merge key need contradictory patches")
            result[member] = value
        if member.startswith(rules.ORDER_OF):
            self._ordered_list(result, patch, name, rule)
        elif member.startswith(rules.DELETE_FROM) and not self.into_patch:
            _delete_values(result, name, value, rule)

    def _field(self, result: Object, name: str, value: Any, rule: Rule) -> None:
        before = result.get(name)
        if isinstance(value, dict) and isinstance(before, dict):
            result[name] = value if rule.replaces else self.maps(before, value, rule.inner)
        elif isinstance(value, list) and isinstance(before, list):
            result[name] = self._lists(before, value, rule)[0]
        elif _is_directive(value) or (value is None and not self.into_patch):
            result.pop(name, None)
        else:
            result[name] = _literal(value, keep_nulls=self.into_patch)

    def _ordered_list(self, result: Object, patch: Object, name: str, rule: Rule) -> None:
        order, before, given = (
            patch[rules.ORDER_OF + name],
            result.get(name, []),
            patch.get(name, []),
        )
        if not all(isinstance(entries, list) for entries in (order, before, given)):
            raise PatchError("only a list can be ordered")
        ordering.require_agreement(given, order, rule)
        if name not in result and name not in patch:
            return
        rules.require_uniform(before, given)
        if name not in patch:
            merged = before
        elif name not in result:
            merged = _literal(given, keep_nulls=True)
        else:
            merged, before = self._lists(before, given, rule)
        result[name] = ordering.woven(merged, order, before, rule)

    def _lists(self, old: list[Any], patch: list[Any], rule: Rule) -> tuple[list[Any], list[Any]]:
        """The merged list, and what Go's merging in place leaves of the old one.

        `$setElementOrder` later takes that remnant for the server's order.
        """
        if not rule.merges or not (old or patch):
            return patch, old
        rules.require_uniform(old, patch)
        if not rule.merge_key:
            merged = ordering.distinct(rule.keys(old + patch))
            # Go works in the old list's memory if the patch fits there. That shows with repeats.
            if old and len(old) + len(patch) <= 1 << (len(old) - 1).bit_length():
                old = merged[: len(old)]
            return ordering.woven(merged, patch, old, rule), old
        plain = [entry for entry in patch if not _is_directive(entry)]
        deleted, replace = _list_directives(patch, rule)
        if replace:
            return ordering.arranged(plain, plain, rule), old
        survivors = [entry for entry in old if rule.key(entry) not in deleted]
        merged = self._entries(survivors, plain, rule)
        # New entries land in the slots that deletions freed.
        return ordering.woven(merged, plain, survivors, rule), merged[: len(old)]

    def _entries(self, old: list[Object], patch: list[Object], rule: Rule) -> list[Object]:
        """The merged entries. A patch's entry goes into the first with its key, or last."""
        merged = list(old)
        slots = ordering.ranks(old, rule)
        for entry in patch:
            slot = slots.setdefault(rule.key(entry), len(merged))
            if slot == len(merged):
                merged.append(entry)
                continue
            try:
                merged[slot] = self.maps(merged[slot], entry, rule.inner)
            except PatchError as error:
                raise error.under(rule.step(entry)) from None
        return merged


def _is_directive(value: Any) -> bool:
    return isinstance(value, dict) and rules.DIRECTIVE in value


def _by_directive(patch: Object) -> Object:
    if patch[rules.DIRECTIVE] not in ("replace", "delete"):
        raise PatchError("$patch must be replace or delete")
    return objects.without(patch, rules.DIRECTIVE) if patch[rules.DIRECTIVE] == "replace" else {}


def _list_directives(patch: list[Object], rule: Rule) -> tuple[set[Hashable], bool]:
    """The keys to delete, and whether the whole list is to be replaced."""
    directives = [entry for entry in patch if _is_directive(entry)]
    if any(entry[rules.DIRECTIVE] not in ("replace", "delete") for entry in directives):
        raise PatchError("$patch must be replace or delete")
    deletions = [entry for entry in directives if entry[rules.DIRECTIVE] == "delete"]
    return set(rule.keys(deletions)), len(deletions) < len(directives)


def _retained(target: Object, patch: Object) -> Object:
    if rules.RETAIN_KEYS not in patch:
        return dict(target)
    retained = patch[rules.RETAIN_KEYS]
    written = (
        name
        for name, value in patch.items()
        if value is not None and not name.startswith((rules.RETAIN_KEYS, *_LIST_DIRECTIVES))
    )
    if not isinstance(retained, list) or any(name not in retained for name in written):
        raise PatchError("$retainKeys must list every field that the patch sets")
    return {name: value for name, value in target.items() if name in retained}


def _delete_values(result: Object, name: str, values: Any, rule: Rule) -> None:
    before = result.get(name)
    if isinstance(before, list) and isinstance(values, list):
        unwanted = set(rule.keys(values))
        result[name] = [value for value in before if rule.key(value) not in unwanted]


def _literal(value: Any, *, keep_nulls: bool) -> Any:
    """A part of a patch that has nothing to merge into, less what only makes sense in a merge."""
    if isinstance(value, list):
        return [_literal(v, keep_nulls=keep_nulls) for v in value if not _is_directive(v)]
    if isinstance(value, dict):
        return {
            name: _literal(member, keep_nulls=keep_nulls)
            for name, member in value.items()
            if not _is_directive(member) and (keep_nulls or member is not None)
        }
    return value
