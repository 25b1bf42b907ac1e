"""The built-in profiles, and which profile an object gets."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.kube import objects, paths, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.operators.profiles import parsing
from kubectl_rollsafe.operators.profiles.model import (
    PLAIN,
    Behaviour,
    MatchedFields,
    Profile,
    Workload,
)


@functools.cache
def _documents() -> dict[str, Object]:
    files = sorted(Path(__file__).with_name("builtin").glob("*.yaml"), key=lambda file: file.stem)
    return {file.stem: yaml.load(file.read_bytes(), yaml.CSafeLoader) for file in files}


@functools.cache
def builtin() -> dict[str, Profile]:
    """The built-in profiles, by name."""
    return {name: from_document(document, name) for name, document in _documents().items()}


GENERIC = "template-and-config"


def is_built_in(profile: Profile | None) -> bool:
    """Whether it is one of ours, or extends one."""
    return profile is not None and profile.family in _documents()


def from_document(document: Any, origin: str) -> Profile:
    """The profile in a parsed file. Raises `InputError`, which names `origin` and the key."""
    return parsing.parse(Field(document, origin), _documents())


def detect(obj: Object) -> Profile | None:
    """The built-in profile that recognises the object, if any does."""
    kinds, owner_kinds, labels = MatchedFields.of(obj)
    matched = _matched_labels()
    return _detected(
        kinds, owner_kinds, frozenset((k, str(labels[k])) for k in labels.keys() & matched)
    )


@functools.cache
def _matched_labels() -> set[str]:
    return {name for p in builtin().values() for matcher in p.match for name in matcher.labels}


@functools.cache
def _detected(
    kinds: tuple[str, ...], owner_kinds: tuple[str, ...], labels: frozenset[tuple[str, str]]
) -> Profile | None:
    fields = MatchedFields(kinds, owner_kinds, dict(labels))
    return next((p for p in builtin().values() if p.name == p.family and p.fits(fields)), None)


def workload(obj: Object, behaviour: Behaviour | None = None) -> Workload | None:
    """What its own profile, or else any built-in one, says of its kind."""
    return next((b.workload for b in _about_kind(obj, behaviour) if b.workload), None)


def runs_pods(obj: Object, behaviour: Behaviour) -> bool:
    """Whether the object has a pod template, or a profile declares its kind a workload."""
    return podspecs.runs_pods(obj) or workload(obj, behaviour) is not None


def template_takers(chosen: Profile | None) -> dict[GroupKind, paths.Path]:
    """The kinds that may run another object's template, each with the path that names it."""
    found = {}
    for profile in filter(None, (*builtin().values(), chosen)):
        for name, behaviour in profile.kinds.items():
            if behaviour.workload and behaviour.workload.template_from:
                kind, _, group = name.partition(".")
                found[GroupKind(group, kind)] = behaviour.workload.template_from
    return found


def inert(obj: Object, behaviour: Behaviour) -> tuple[paths.Path, ...]:
    """The paths whose change does nothing to pods, by its own profile or any built-in one."""
    return tuple(path for declared in _about_kind(obj, behaviour) for path in declared.inert)


def has_no_pods(obj: Object, behaviour: Behaviour | None) -> bool:
    """Whether a profile declares that the kind has no pods. Any other custom kind may have."""
    return not all(declared.runs_pods for declared in _about_kind(obj, behaviour))


def _about_kind(obj: Object, own: Behaviour | None) -> list[Behaviour]:
    kind = objects.group_kind(obj)
    declared = _by_kind().get(str(kind), []) if kind.group else []
    return [own, *declared] if own else declared


@functools.cache
def _by_kind() -> dict[str, list[Behaviour]]:
    found: dict[str, list[Behaviour]] = {}
    for profile in builtin().values():
        for kind, behaviour in profile.kinds.items():
            found.setdefault(kind, []).append(behaviour)
    return found


@dataclass(frozen=True)
class ProfileResolver:
    """Gives each object its profile: the one the user chose, or else the detected one."""

    chosen: Profile | None = None
    everywhere: bool = False

    @classmethod
    def among(cls, subjects: Iterable[Object], chosen: Profile | None) -> "ProfileResolver":
        """A resolver in which `chosen` covers what it recognises, or all if that is nothing."""
        return cls(chosen, everywhere=chosen is not None and not any(map(chosen.matches, subjects)))

    def pick(self, *forms: Object) -> Profile | None:
        """The profile of one object, given its live form, its desired form or both."""
        if self.chosen and (self.everywhere or any(map(self.chosen.matches, forms))):
            return self.chosen
        return next(filter(None, map(detect, forms)), None)

    def behaviour(self, obj: Object) -> Behaviour:
        profile = self.pick(obj)
        return profile.behaviour(obj) if profile else PLAIN

    def limits(self, names: Iterable[str | None]) -> list[str]:
        """Sentences on what can restart these operators' pods without our seeing it."""
        known = builtin() | ({self.chosen.name: self.chosen} if self.chosen else {})
        return [
            f"With {name}, no rehearsal or preview sees {what}."
            for name in sorted(known.keys() & set(names))
            for what in known[name].cannot_see
        ]

    def siblings(self, profile: Profile | None) -> list[Profile]:
        """Other versions of a detected operator, which its objects cannot tell apart."""
        if profile is None or profile is self.chosen:
            return []
        return [p for p in builtin().values() if p.family == profile.family and p is not profile]
