"""What goes from under pods that need it, and what a deleted CRD or namespace takes along."""

from contextlib import suppress

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import Aftermath
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.kube import needs, objects, owners, podspecs, rbac, resources
from kubectl_rollsafe.kube.objects import Key, Object


def checked(aftermath: Aftermath, item: Item) -> Item:
    key, before, after = item.key, item.timeline.before, item.timeline.after
    if key.group_kind not in needs.KINDS or before is None:
        return item
    gone = needs.entries(before) - needs.entries(after or {})
    if after and key.kind == needs.ACCOUNT and any(item.timeline.each(Deleted)):
        fleets = aftermath.fleets(key.namespace)
        users = {f.key for f in fleets if any(_has_token(pod, key, after) for pod in f.kept)}
        harm = "It is deleted and created again, which voids the API tokens in the pods of"
        step = "Keep the account out of hooks, or restart those pods right after the upgrade."
    elif gone or not after:
        users = {f.key for f, need in aftermath.users(key) if not after or need.entries & gone}
        what = f"It loses {wording.listed(sorted(gone))}" if after else "It is deleted"
        harm = f"{what}, which breaks the pods of"
        step = "Keep it until all of those pods run a template that does not refer to it."
    else:
        return item
    if users:
        names = (each if key.namespace else f"{each} in {each.namespace}" for each in sorted(users))
        return item.finding(Code.DEPENDENCY_LOST(f"{harm} {wording.listed(names)}.", step))
    # For changed config, the report has a gap of its own.
    if key.namespace and key.group_kind not in podspecs.CONFIG:
        aftermath.require_sight(key.namespace)
    return item


def taken_along(aftermath: Aftermath, item: Item) -> str | None:
    before, live = item.timeline.before, aftermath.live
    if before is None or not any(item.timeline.each(Deleted)):
        return None
    found: list[Key] = []
    if (item.key.group, item.key.kind) == ("", "Namespace"):
        fleets = aftermath.fleets(item.key.name)
        with suppress(UndecidedError):
            found += map(objects.key, live.list(live.builtin(needs.CLAIM), item.key.name))
    elif item.key.group_kind == resources.CRD:
        with suppress(UndecidedError):
            found += map(objects.key, live.list(resources.from_crd(before), None))
        fleets = [
            fleet
            for namespace in sorted({key.namespace for key in found} - {""})
            for fleet in aftermath.fleets(namespace)
            if fleet.workload and not set(found).isdisjoint(owners.keys(live, fleet.workload))
        ]
    else:
        return None
    if not (going := dict.fromkeys([*found, *(fleet.key for fleet in fleets)])):
        return None
    pods = wording.counted(sum(fleet.size for fleet in fleets), "pod")
    return f"With it go {wording.listed(going)}, and so {pods}."


def _has_token(pod: Object, key: Key, account: Object) -> bool:
    spec, field = pod.get("spec") or {}, "automountServiceAccountToken"
    volumes = spec.get("volumes") or ()
    sources = (s for volume in volumes for s in objects.dig(volume, "projected", "sources") or ())
    is_mounted = spec.get(field, account.get(field)) is not False
    has_token = is_mounted or any("serviceAccountToken" in source for source in sources)
    return rbac.account_in(spec) == key.name and has_token
