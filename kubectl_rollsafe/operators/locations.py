"""Where a writer keeps its record of an object, and what it would store there for a render."""

from dataclasses import dataclass, replace
from enum import StrEnum

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import gotypes, lastapplied, objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import comparisons, helm, overlay, records, writers
from kubectl_rollsafe.operators.profiles.model import Behaviour, Compare, Holder, Profile, WriteMode
from kubectl_rollsafe.operators.renders import Render
from kubectl_rollsafe.operators.writers import History, Overrides


class Form(StrEnum):
    """The encoding of a record."""

    OBJECTMATCHER = "objectmatcher"
    KUBECTL = "kubectl"
    HASH = "hash"


@dataclass(frozen=True)
class RecordLocation:
    """Where a writer keeps its record of an object, and in what form."""

    form: Form
    keys: tuple[str, ...]
    behaviour: Behaviour
    # The flags under which a preview consults this record.
    overrides: Overrides
    holder: Holder = Holder.SELF


def of(live: Object, profile: Profile | None, overrides: Overrides) -> RecordLocation | None:
    """Where the writer of a live object keeps its record; None if it keeps none.

    Raises `UndecidedError` for an operator that no profile describes.
    """
    behaviour = writers.behaviour(profile, overrides, live)
    if overrides.annotation == lastapplied.ANNOTATION:
        return _kubectl(live, profile, overrides)
    if overrides.annotation or (profile is None and _names_library_record(live, overrides)):
        compare = behaviour.compare if behaviour.keeps_record else Compare.THREE_WAY
        overrides = replace(overrides, compare=compare)
        behaviour = writers.behaviour(profile, overrides, live)
    if behaviour.keeps_record:
        keys = ("metadata", "annotations", behaviour.annotation or "")
        return RecordLocation(Form.OBJECTMATCHER, keys, behaviour, overrides)
    if place := behaviour.deciding_hash:
        return RecordLocation(
            Form.HASH, tuple(map(str, place.path)), behaviour, overrides, place.holder
        )
    applies = _may_be_applied(live, profile, behaviour)
    return _kubectl(live, profile, overrides) if applies else None


def value(location: RecordLocation, live: Object, render: Render) -> str:
    """What the writer would store at the location for this render.

    Raises `UndecidedError` for a rehearsal's render that came without the operator's own.
    """
    behaviour = location.behaviour
    if place := behaviour.deciding_hash:
        return comparisons.desired_hash(behaviour, place, render)
    annotation = location.keys[-1]
    if render.defaulted:
        comparisons.as_built(annotation, render)  # raises unless the record is there
        return objects.annotations(render.obj)[annotation]
    if location.form == Form.KUBECTL:
        return lastapplied.text(render.obj)
    built = overlay.with_defaults(comparisons.as_built(annotation, render), behaviour)
    return records.encode(records.text(built, annotation, gotypes.of(live)))


def text(location: RecordLocation, stored: str) -> str:
    """What a stored value says. Two zips of one text differ, so this is what to compare."""
    return records.decoded_text(stored) if location.form == Form.OBJECTMATCHER else stored


def is_harmless_place(keys: tuple[str, ...]) -> bool:
    """Whether no controller takes a write there for a new spec."""
    own_metadata = keys[:-1] in (("metadata", "annotations"), ("metadata", "labels"))
    return own_metadata or (len(keys) > 1 and keys[0] == "status")


def _kubectl(live: Object, profile: Profile | None, overrides: Overrides) -> RecordLocation:
    write = overrides.write or WriteMode.CLIENT_APPLY
    overrides = replace(overrides, annotation=None, compare=Compare.ALWAYS, write=write)
    keys = ("metadata", "annotations", lastapplied.ANNOTATION)
    return RecordLocation(
        Form.KUBECTL, keys, writers.behaviour(profile, overrides, live), overrides
    )


def _names_library_record(live: Object, overrides: Overrides) -> bool:
    unsaid = overrides.compare is None and overrides.write is None
    return unsaid and any(key.endswith("/last-applied") for key in objects.annotations(live))


def _may_be_applied(live: Object, profile: Profile | None, behaviour: Behaviour) -> bool:
    """Whether `kubectl apply` may write it, and so keep a record on it."""
    if behaviour.write or profile:
        return behaviour.write == WriteMode.CLIENT_APPLY
    if lastapplied.ANNOTATION in objects.annotations(live):
        return True
    if owner := objects.owner_reference(live):
        raise UndecidedError(
            f"no profile says which record the operator of {owner.get('kind')} keeps",
            "Name it with --annotation KEY, or give a --profile.",
        )
    traced = writers.plausible(behaviour, live, History())
    return not helm.release_of(live) and any(w.write != WriteMode.SERVER_APPLY for w in traced)
