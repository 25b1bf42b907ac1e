"""Template labels and annotations that keep their live value, if nothing else rolls pods."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from kubectl_rollsafe.kube import objects, paths, podspecs
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.fixes import Fix, Fixed


@dataclass(frozen=True)
class Marks:
    """Patterns for the names to keep beside version labels."""

    labels: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()
    # The labels, with their values, by which something in the manifests selects.
    selected: frozenset[tuple[str, str]] = frozenset()

    def may_keep(self, cause: Cause) -> bool:
        match cause.path:
            case ("metadata", "labels", str(name)):
                is_named = podspecs.is_version_label(name) or _fits(name, self.labels)
                return is_named and (name, cause.after) not in self.selected
            case ("metadata", "annotations", str(name)):
                return _fits(name, self.annotations)
        return False


def keep(template: Object, running: Object, changes: Sequence[Cause], marks: Marks) -> Fixed:
    """The template with the labels and annotations of `running`, if `changes` has no others."""
    if not all(map(marks.may_keep, changes)):
        return template, []
    changed = dict.fromkeys(cause.path for cause in changes)
    for path in changed:
        template = paths.graft(template, running, path)
    why = "kept the live value, since nothing else would restart the pods"
    return template, [Fix(path, why) for path in changed]


def selected_in(manifests: Iterable[Object]) -> frozenset[tuple[str, str]]:
    """Each label, with its value, that a selector in the manifests asks for."""
    return frozenset(pair for manifest in manifests for pair in _selected(manifest, False))


def _selected(value: Any, is_selector: bool) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for entry in value:
            yield from _selected(entry, is_selector)
    elif isinstance(value, dict):
        if is_selector and isinstance(values := objects.dig(value, "values"), list):
            yield from ((str(value.get("key")), str(each)) for each in values)
        for name, member in value.items():
            if is_selector and isinstance(member, str):
                yield name, member
            yield from _selected(member, is_selector or name.lower().endswith("selector"))


def _fits(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
