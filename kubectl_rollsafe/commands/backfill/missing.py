"""Which live objects lack the record that their writer expects."""

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.listing import Listing
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.backfill import steps
from kubectl_rollsafe.commands.backfill.steps import BackfillReport
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.details import Action
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import kinds, lastapplied, objects, owners, paths, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import locations, writers
from kubectl_rollsafe.operators.locations import Form, RecordLocation
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Holder, Profile
from kubectl_rollsafe.predict.settings import Settings

_KINDS = (*kinds.ROLLING, "Pod", "ConfigMap", "Service")
_OPERATORS_RENDER = (
    "Pass the running version's render with -f. `kubectl rollsafe rehearse --save-desired FILE` "
    "gets one from the operator. The live object and its managedFields are no safe source."
)
_OWN_MANIFEST = (
    "Pass the manifest that it was last written from with -f. "
    "The live object and its managedFields are no safe source."
)


def run(live: Live, scope: Scope, settings: Settings, *, apply: bool) -> BackfillReport:
    """Lists the records that the objects in scope lack. With no render, it writes none."""
    found, unseen = Listing(live, list(map(live.builtin, _KINDS)), _shrunk).in_scope(scope)
    profiles = ProfileResolver.among(found, settings.profile)
    writers.require_hash(settings.overrides, [(profiles.pick(obj), obj) for obj in found])
    # With --apply, a record that stays missing is a job left undone.
    severity = Severity.ERROR if apply else Severity.WARNING

    def listed(obj: Object) -> Item | None:
        profile = profiles.pick(obj)
        named = bool(scope.targets) and scope.covers(obj)
        # Most of what is in a cluster keeps no record, and nobody asked about that.
        if not (named or (_has_writer(obj) and (profile or podspecs.runs_pods(obj)))):
            return None
        item = _item(live, obj, profile, settings, severity)
        return item if named or "record" in item.details else None

    items = list(filter(None, concurrency.each(live, listed, found)))
    return BackfillReport.of(live.source, items, unseen, applied=False)


def about(live: Live, obj: Object, profile: Profile | None) -> Item:
    return Item.about(obj, owner=owners.top_owner(live, obj), profile=profile and profile.name)


def holder_of(live: Live, obj: Object, location: RecordLocation) -> Object:
    """The object that the record of `obj` is stored on: itself, or its owner."""
    return owners.hash_holder(live, obj) if location.holder == Holder.OWNER else obj


def with_soundness(item: Item, location: RecordLocation, stored: str) -> Item:
    """The item, with a warning if the stored record cannot be read."""
    try:
        if location.form != Form.HASH:
            lastapplied.parse(locations.text(location, stored))
    except lastapplied.CorruptRecordError as error:
        step = "Replace it: pass --overwrite, and the running version's render with -f."
        message = f"The record is there, but {error}."
        # It is kept as it is, so this run does no harm by it.
        return item.finding(Code.LAST_APPLIED_CORRUPT(message, step, Severity.WARNING))
    return item


def _shrunk(obj: Object) -> Object | None:
    if not _has_writer(obj):
        return None
    return {key: value for key, value in obj.items() if key not in ("data", "binaryData")}


def _has_writer(obj: Object) -> bool:
    """Whether it may have a record. Kubernetes' own controllers keep none of their pods."""
    owner = objects.group_kind(objects.owner_reference(obj) or {})
    made = owner.group in ("apps", "batch") or owner.kind in ("Node", "ReplicationController")
    return not made and podspecs.is_active(obj)


def _item(
    live: Live, obj: Object, profile: Profile | None, settings: Settings, severity: Severity
) -> Item:
    item = about(live, obj, profile)
    try:
        overrides = writers.applicable(profile, settings.overrides, obj)
        location = locations.of(obj, profile, overrides) if _has_writer(obj) else None
        if location is None:
            return steps.ended(item, Action.SKIPPED, "Its writer keeps no record.")
        # Placed before the owner is read, so that a failure to read it is still listed.
        item = steps.located(item, location, obj)
        holder = holder_of(live, obj, location)
    except UndecidedError as error:
        return steps.undecided(item, error)
    item = steps.located(item, location, holder)
    if stored := objects.dig(holder, *location.keys):
        return steps.ended(with_soundness(item, location, stored), Action.KEPT)
    code = Code.HASH_MISSING if location.form == Form.HASH else Code.LAST_APPLIED_MISSING
    message = f"There is no {paths.render(location.keys)}, and none is written without a render."
    step = _OWN_MANIFEST if location.form == Form.KUBECTL else _OPERATORS_RENDER
    return steps.ended(item.finding(code(message, step, severity)), Action.MISSING)
