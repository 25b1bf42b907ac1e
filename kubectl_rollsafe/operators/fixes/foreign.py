"""What others put into a pod template, and a write of the render would take out again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kubectl_rollsafe.kube import differences, gotypes, objects, paths, podspecs
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Match, Path
from kubectl_rollsafe.operators import fixes
from kubectl_rollsafe.operators.fixes import Fix, Fixed


@dataclass(frozen=True)
class Provenance:
    """What tells an injected entry from one that the writer has dropped. All are defaulted."""

    running: Object
    # What the writer asked for last time, where known.
    recorded: Object | None
    # The templates of earlier revisions, newest first.
    earlier: Sequence[Object]
    # The managers other than the writer that last set a field.
    editors: Callable[[Path], list[str]]


def keep_stamps(template: Object, running: Object, changes: Sequence[Cause]) -> Fixed:
    """The template with the restart stamps of `running` that the write would remove.

    Any other is left undeclared, since to declare it is to drop it next time.
    """
    made = []
    for name, stamp in objects.annotations(running).items():
        path = ("metadata", "annotations", name)
        lost = name not in objects.annotations(template) and _is_touched(path, changes)
        if lost and podspecs.is_restart_stamp(name):
            template = objects.with_value(template, path, stamp)
            made.append(Fix(path, "kept the restart stamp, since losing it is another restart"))
    return template, made


def keep_injected(
    template: Object, defaulted: Object, known: Provenance, changes: Sequence[Cause]
) -> Fixed:
    """The template with the entries that others added to its lists that have no merge key.

    `defaulted` is `template` as the server would store it.
    """
    made = []
    for path in _atomic_lists(known.running, gotypes.named("PodTemplateSpec"), ()):
        live, own = paths.get(known.running, path), paths.get(template, path) or []
        wanted = _identities(defaulted, path)
        if len(wanted) != len(own) or not _is_touched(path, changes):
            continue
        written, basis = _writers_share(path, wanted, known)
        merged = _merged(own, wanted, live, written) if written is not None else own
        if len(merged) > len(own) and _has_its_place(template, path):
            # The graft makes the maps on the way, where the render has none.
            template = objects.clone(paths.graft(template, known.running, path))
            paths.get(template, path)[:] = merged
            count = len(merged) - len(own)
            made.append(Fix(path, f"kept {count} {'entry' if count == 1 else 'entries'} {basis}"))
    return template, made


def _is_touched(path: Path, changes: Sequence[Cause]) -> bool:
    return any(paths.covers(c.path, path) or paths.covers(path, c.path) for c in changes)


def _has_its_place(template: Object, path: Path) -> bool:
    """Whether the template still has the container, volume or probe that holds the path."""
    named = [depth for depth, step in enumerate(path, start=1) if isinstance(step, Match)]
    return not named or (
        paths.get(template, path[: named[-1]]) is not None
        and ("securityContext" in path or paths.get(template, path[:-1]) is not None)
    )


def _atomic_lists(value: Any, gotype: GoType, path: Path) -> Iterator[Path]:
    for name, field in gotype.target.fields.items() if isinstance(value, dict) else ():
        member, kind = value.get(name), field.type.target
        if kind.kind == "struct":
            yield from _atomic_lists(member, kind, (*path, name))
        elif kind.kind == "slice" and member and not field.merge_key:
            yield (*path, name)
        elif kind.kind == "slice" and kind.elem and field.merge_key:
            for entry in fixes.entries(value, name):
                step = Match(field.merge_key, str(entry.get(field.merge_key)))
                yield from _atomic_lists(entry, kind.elem, (*path, name, step))


def _identities(template: Object, path: Path) -> list[str]:
    return [differences.identity(entry) for entry in paths.get(template, path) or ()]


def _writers_share(
    path: Path, wanted: list[str], known: Provenance
) -> tuple[list[str] | None, str]:
    """The list as it was before others added to it, or None if they did not; and how we know."""
    recorded = None if known.recorded is None else _identities(known.recorded, path)
    live, editors = _identities(known.running, path), ", ".join(known.editors(path))
    if recorded is not None and recorded != live:
        return recorded, f"that {editors or 'admission or another party'} added"
    if not editors:
        return None, ""
    # The record may be of a stabilized render, and have the entries too.
    lists = (_identities(template, path) for template in known.earlier)
    if (before := next((one for one in lists if one != live), None)) is not None:
        return before, f"that {editors} added"
    doubt = "no record or earlier revision shows which were the writer's own, so check them"
    return wanted, f"of a list that {editors} last set; {doubt}"


def _merged(own: list[Any], wanted: list[str], live: list[Any], written: list[str]) -> list[Any]:
    keys = [differences.identity(entry) for entry in live]
    remaining = iter(keys)
    if not all(key in remaining for key in written):
        return own  # the writer's own entries were edited, which is no injection
    if all(isinstance(entry, dict) for entry in live):
        kept = [(k, e) for k, e in zip(keys, live, strict=True) if k in wanted or k not in written]
        return fixes.interleaved(own, wanted, kept)
    # Words, such as arguments, mean something only together.
    return live if wanted == written else own
