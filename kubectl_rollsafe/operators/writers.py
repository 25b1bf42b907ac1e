"""Who writes an object and how: by the flags, else the profile, else the traces on the object."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import bookkeeping, fieldsets, lastapplied, objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.kube.server import metadata
from kubectl_rollsafe.operators import authorship, helm, known
from kubectl_rollsafe.operators.apps import SyncedApp
from kubectl_rollsafe.operators.methods import Method
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import (
    PLAIN,
    Behaviour,
    Compare,
    Profile,
    StoredHash,
    WriteMode,
)

KUBECTL = "kubectl"
_KUBECTL_CLIENT_SIDE = "kubectl-client-side-apply"
_KUBECTL_REPLACE = "kubectl-replace"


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


_NO_OVERRIDES = Overrides()


@dataclass(frozen=True)
class History:
    """What was installed last, where it is known from elsewhere than the object."""

    release: helm.ReleaseName | None = None
    known: bool = False
    manifest: Object | None = None
    # How the deployment tool that it belongs to would write it.
    methods: tuple[Method, ...] = ()
    # No other writer need be considered.
    is_certain: bool = False

    @classmethod
    def on(cls, live: Object) -> "History":
        """The history that the object's own marks show."""
        for kind in known.APPS:
            if (name := kind.named_on(live)) and isinstance(app := kind(name, {}), SyncedApp):
                return cls(methods=tuple(app.methods(live, live)), is_certain=True)
        if release := helm.release_of(live):
            options = helm.Options()
            applied = helm.is_applied(live, options)
            method = helm.method(release, options, server_side=applied, was_server_side=applied)
            return cls(release, methods=(method,))
        return cls()


@dataclass(frozen=True)
class Writer:
    """One plausible writer of an object: how it writes, compares, and what it wrote last."""

    method: Method
    behaviour: Behaviour
    history: History = field(default_factory=History)

    @property
    def write(self) -> WriteMode:
        return self.method.write

    def could_have_written(self, live: Object) -> bool:
        """Whether it could: not so for `kubectl apply` and too large an object."""
        if self.write != WriteMode.CLIENT_APPLY or self.method.by_helm or _has_own_record(live):
            return True
        manifest = bookkeeping.without_server_fields(live)
        return len(json.dumps(manifest, separators=(",", ":"))) <= metadata.ANNOTATION_LIMIT

    def __str__(self) -> str:
        method = self.method
        if self.write == WriteMode.SERVER_APPLY:
            return f"{self.write} as {method.manager}{', forced' if method.force else ''}"
        return f"{method.tool}'s {self.write}" if method.tool else str(self.write)


def behaviour(profile: Profile | None, overrides: Overrides, obj: Object) -> Behaviour:
    """The profile's choices for this object with the flags laid over them.

    `--compare hash` is refused for a workload whose hash no profile locates. An object without
    pods that goes along with located ones keeps its own comparison.
    """
    if podspecs.template_path(obj) is not None:
        require_hash(overrides, [(profile, obj)])
    overrides = applicable(profile, overrides, obj)
    base = profile.behaviour(obj) if profile else PLAIN
    flags = {name: value for name, value in vars(overrides).items() if value is not None}
    flags["ignore"] = base.ignore + overrides.ignore
    chosen = replace(base, **flags) if overrides != _NO_OVERRIDES else base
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
    """The overrides, less `--compare hash` for an object that has no hash."""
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
    traced = list(history.methods if history.is_certain else _traces(live, history)) or _untraced()
    if chosen.write is None and chosen.compare != Compare.ALWAYS:
        # Whoever compares first holds a whole render, and a pod cannot take one.
        is_pod = objects.group_kind(live) == podspecs.POD
        traced = [Method(WriteMode.RECREATE if is_pod else WriteMode.REPLACE, "the comparison")]
    elif chosen.write:
        fitting = [method for method in traced if method.write == chosen.write]
        usual = next(iter(history.methods), Method(chosen.write, manager=KUBECTL))
        given = fitting or [replace(usual, write=chosen.write)]
        traced = [replace(m, basis="", force=m.force and bool(m.tool)) for m in given]
    found = (_writer(method, chosen, live, history) for method in traced)
    # Of two that look alike, the first is the better founded.
    unique: dict[str, Writer] = {}
    for writer in found:
        unique.setdefault(str(writer), writer)
    return list(unique.values())


def _writer(method: Method, chosen: Behaviour, live: Object, history: History) -> Writer:
    if history.release and not method.by_helm:
        history = History()
    is_kubectl = method.write == WriteMode.CLIENT_APPLY and not method.tool
    method = replace(
        method,
        force=method.force if chosen.force_conflicts is None else chosen.force_conflicts,
        manager=chosen.field_manager or method.manager,
        strict=method.strict or (is_kubectl and not objects.owner_reference(live)),
    )
    return Writer(method, chosen, history)


def _untraced() -> list[Method]:
    basis = "a guess: nothing shows how it was written"
    return [
        Method(write, basis)
        for write in (WriteMode.CLIENT_APPLY, WriteMode.REPLACE, WriteMode.MERGE)
    ]


def _traces(live: Object, history: History) -> Iterator[Method]:
    yield from history.methods
    authors = authorship.principals(live)
    appliers = [entry["manager"] for entry in authors if entry.get("operation") == "Apply"]
    appliers = [m for m in appliers if all(m != method.manager for method in history.methods)]
    for manager in appliers:
        yield Method(WriteMode.SERVER_APPLY, "managedFields", manager)
        if manager != KUBECTL:  # controllers are advised to force
            yield Method(WriteMode.SERVER_APPLY, "managedFields", manager, force=True)
    # kubectl keeps the annotation up to date after a move to server-side apply.
    if _has_own_record(live) and KUBECTL not in appliers:
        yield Method(WriteMode.CLIENT_APPLY, "the last-applied annotation")
    elif history.known and not history.release and not appliers:
        yield Method(WriteMode.CLIENT_APPLY, "--previous")
    elif not history.release:
        yield from _updaters(authors)
    if not history.release and _was_replaced(live):
        yield Method(WriteMode.REPLACE, "managedFields", strict=True)


def _was_replaced(live: Object) -> bool:
    """Whether `kubectl replace` wrote it last, which drops the record of an apply."""
    managers = {entry.get("manager") for entry in fieldsets.entries(live)}
    recorded = lastapplied.ANNOTATION in objects.annotations(live)
    return not recorded and not managers.isdisjoint({_KUBECTL_REPLACE, _KUBECTL_CLIENT_SIDE})


def _updaters(authors: list[Object]) -> Iterator[Method]:
    for entry in authors:
        if entry.get("operation") == "Update":
            applies = entry["manager"] == _KUBECTL_CLIENT_SIDE
            modes = (WriteMode.CLIENT_APPLY,) if applies else (WriteMode.REPLACE, WriteMode.MERGE)
            strict = entry["manager"] == _KUBECTL_REPLACE
            yield from (Method(write, "managedFields", strict=strict) for write in modes)
            if entry["manager"] == "kubectl-create":
                yield Method(WriteMode.CLIENT_APPLY, "managedFields")


def _has_own_record(live: Object) -> bool:
    try:
        record = lastapplied.read(live)
    except lastapplied.CorruptRecordError:
        return True
    # Another kind's record was copied down from the owner.
    return record is not None and record.get("kind", live["kind"]) == live["kind"]
