"""Who writes an object and how: by the flags, else the profile, else the traces on the object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import lastapplied, objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.operators import authorship, helm, known
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import (
    Behaviour,
    Compare,
    Profile,
    StoredHash,
    WriteMode,
)

KUBECTL = "kubectl"
_KUBECTL_CLIENT_SIDE = "kubectl-client-side-apply"


@dataclass(frozen=True)
class Overrides:
    """The flags. None leaves the choice to the profile or to detection."""

    compare: Compare | None = None
    write: WriteMode | None = None
    annotation: str | None = None
    field_manager: str | None = None
    force_conflicts: bool | None = None
    recreate_on_refusal: bool | None = None
    ignore: tuple[Path, ...] = ()


@dataclass(frozen=True)
class History:
    """What was installed last, where it is known from elsewhere than the object."""

    release: helm.ReleaseName | None = None
    known: bool = False
    manifest: Object | None = None
    server_side: bool | None = None


@dataclass(frozen=True)
class Writer:
    write: WriteMode
    behaviour: Behaviour
    history: History = field(default_factory=History)
    manager: str | None = None
    force: bool = False
    # Where the write mode came from.
    basis: str = ""

    def __str__(self) -> str:
        if self.write == WriteMode.SERVER_APPLY:
            return f"{self.write} as {self.manager}{', forced' if self.force else ''}"
        return f"Helm's {self.write}" if self.history.release else str(self.write)


def behaviour(profile: Profile | None, overrides: Overrides, obj: Object) -> Behaviour:
    """The profile's choices for this object with the flags laid over them.

    `--compare hash` is refused for a workload whose hash no profile locates. An object without
    pods that goes along with located ones keeps its own comparison.
    """
    if podspecs.template_path(obj) is not None:
        require_hash(overrides, [(profile, obj)])
    overrides = applicable(profile, overrides, obj)
    base = profile.behaviour(obj) if profile else Behaviour()
    flags = {name: value for name, value in vars(overrides).items() if value is not None}
    flags["ignore"] = base.ignore + overrides.ignore
    chosen = replace(base, **flags)
    if base.write and chosen.write != base.write:
        # Which fields the operator overwrites is part of how it writes.
        chosen = replace(chosen, sets=(), merges=())
    if chosen.keeps_record and not chosen.annotation:
        own = (key for key in objects.annotations(obj) if key.endswith("/last-applied"))
        chosen = replace(chosen, annotation=next(own, known.DEFAULT_RECORD_ANNOTATION))
    if overrides.compare == Compare.HASH:
        chosen = replace(chosen, hashes=_located_hashes(profile, obj))
    return chosen


def applicable(profile: Profile | None, overrides: Overrides, obj: Object) -> Overrides:
    """For an object that was listed and not named: `--compare hash` only if it has a hash."""
    unlocated = overrides.compare == Compare.HASH and not _located_hashes(profile, obj)
    return replace(overrides, compare=None) if unlocated else overrides


def require_hash(overrides: Overrides, subjects: Sequence[tuple[Profile | None, Object]]) -> None:
    """Refuses `--compare hash` unless the profile of one of these says where its hash is."""
    if overrides.compare != Compare.HASH or not subjects:
        return
    if not any(_located_hashes(profile, obj) for profile, obj in subjects):
        others = f" or {len(subjects) - 1} more" if len(subjects) > 1 else ""
        raise InputError(
            f"--compare hash: where is the hash? No profile says so for "
            f"{objects.key(subjects[0][1])}{others}. Pass --profile FILE, with "
            "`hashes: [{recipe: NAME, path: FIELD}]` in it, or leave out --compare."
        )


def _located_hashes(profile: Profile | None, obj: Object) -> tuple[StoredHash, ...]:
    """Hashes to compare by: the profile's own, or else those of the profile that it extends."""
    family = (profile, catalog.builtin().get(profile.family)) if profile else ()
    declared = (member.behaviour(obj).hashes for member in family if member)
    return next((hashes for hashes in declared if hashes and hashes[0].recipe), ())


def plausible(chosen: Behaviour, live: Object, history: History) -> list[Writer]:
    """Every writer that fits the evidence; one if the write mode is given."""
    traced = list(dict.fromkeys(_traces(live, history))) or _untraced()
    if chosen.write is None and chosen.compare != Compare.ALWAYS:
        # Whoever compares first holds a whole render, and a pod cannot take one.
        is_pod = objects.group_kind(live) == podspecs.POD
        traced = [_Trace(WriteMode.RECREATE if is_pod else WriteMode.REPLACE, "the comparison")]
    elif chosen.write:
        fitting = [trace for trace in traced if trace.write == chosen.write and trace.basis]
        by_helm = history.release is not None
        manager = helm.FIELD_MANAGER if by_helm else KUBECTL
        given = fitting or [_Trace(chosen.write, "", manager, by_helm=by_helm)]
        traced = [replace(trace, basis="", force=False) for trace in given]
    found = (_writer(trace, chosen, history) for trace in traced)
    return list({str(writer): writer for writer in found}.values())


@dataclass(frozen=True)
class _Trace:
    write: WriteMode
    basis: str
    manager: str | None = None
    force: bool = False
    by_helm: bool = False


def _writer(trace: _Trace, chosen: Behaviour, history: History) -> Writer:
    if history.release and not trace.by_helm:
        history = History()
    force = trace.force if chosen.force_conflicts is None else chosen.force_conflicts
    manager = chosen.field_manager or trace.manager
    return Writer(trace.write, chosen, history, manager, force, trace.basis)


def _untraced() -> list[_Trace]:
    basis = "a guess: nothing shows how it was written"
    return [
        _Trace(write, basis)
        for write in (WriteMode.CLIENT_APPLY, WriteMode.REPLACE, WriteMode.MERGE)
    ]


def _traces(live: Object, history: History) -> Iterator[_Trace]:
    authors = authorship.principals(live)
    appliers = [entry["manager"] for entry in authors if entry.get("operation") == "Apply"]
    if history.release:
        applied = helm.FIELD_MANAGER in appliers
        server_side = applied if history.server_side is None else history.server_side
        write = WriteMode.SERVER_APPLY if server_side else WriteMode.CLIENT_APPLY
        yield _Trace(write, "Helm's metadata", helm.FIELD_MANAGER, by_helm=True)
        appliers = [manager for manager in appliers if manager != helm.FIELD_MANAGER]
    for manager in appliers:
        yield _Trace(WriteMode.SERVER_APPLY, "managedFields", manager)
        if manager != KUBECTL:  # controllers are advised to force
            yield _Trace(WriteMode.SERVER_APPLY, "managedFields", manager, force=True)
    # kubectl keeps the annotation up to date after a move to server-side apply.
    if _has_own_record(live) and KUBECTL not in appliers:
        yield _Trace(WriteMode.CLIENT_APPLY, "the last-applied annotation")
    elif history.known and not history.release and not appliers:
        yield _Trace(WriteMode.CLIENT_APPLY, "--previous")
    elif not history.release:
        yield from _updaters(authors)


def _updaters(authors: list[Object]) -> Iterator[_Trace]:
    for entry in authors:
        if entry.get("operation") == "Update":
            applies = entry["manager"] == _KUBECTL_CLIENT_SIDE
            modes = (WriteMode.CLIENT_APPLY,) if applies else (WriteMode.REPLACE, WriteMode.MERGE)
            yield from (_Trace(write, "managedFields") for write in modes)
            if entry["manager"] == "kubectl-create":
                yield _Trace(WriteMode.CLIENT_APPLY, "managedFields")


def _has_own_record(live: Object) -> bool:
    try:
        record = lastapplied.read(live)
    except lastapplied.CorruptRecordError:
        return True
    # Another kind's record was copied down from the owner.
    return record is not None and record.get("kind", live["kind"]) == live["kind"]
