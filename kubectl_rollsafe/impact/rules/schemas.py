"""Stored resources that a new CRD prunes, refuses, or changes."""

from collections.abc import Iterator, Sequence

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import hazards, wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules import rule
from kubectl_rollsafe.impact.rules.rule import APPROVE, Answer, Rule, doubt
from kubectl_rollsafe.kube import (
    differences,
    objects,
    paths,
    resources,
    schemachanges,
    sight,
    webhooks,
)
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.kube.server import schemas
from kubectl_rollsafe.operators.profiles import catalog

_SCHEMA = ("schema", "openAPIV3Schema")
_KEEP_THEM = "Move those resources to the new form first, or keep the fields in the schema."


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    if item.key.group_kind != CRD or not (before and after):
        return
    changed, served = list(_narrowed(before, after)), list(_served_differently(before, after))
    kind = resources.from_crd(before).group_kind
    with sight.recording() as unread:
        stored = change.after(kind, None) if changed or served else ()
    # An approval of the CRD covers this, whichever of its paths change.
    gaps = rule.unchecked("whether the stored resources fit it", unread)
    yield from (gap._replace(subject=item.key) for gap in gaps)
    if not stored:
        return
    harms: dict[Key, list[str]] = {}
    doubts = served
    for obj in stored:
        for was, now in changed:
            own = schemas.version(obj, before) or {}
            if _conversion(after) and now["name"] != own.get("name"):
                doubts.append(f"only its webhook can show how the resources fit {now['name']}")
                continue
            old, new = (objects.dig(version, *_SCHEMA) or {} for version in (was or own, now))
            harms.setdefault(objects.key(obj), []).extend(_harms(obj, old, new))
            doubts += _doubts(change, obj, old, new)
    for key, found in sorted(harms.items()):
        if found:
            place = f" in {key.namespace}" if key.namespace else ""
            said = wording.listed(dict.fromkeys(found), 4)
            yield Code.RESOURCE_BROKEN(f"Under the new schema, {key}{place} {said}.", _KEEP_THEM)
    if doubts and not change.case.has_operator_run(kind):
        yield _gap(item.key, doubts)


def _narrowed(before: Object, after: Object) -> Iterator[tuple[Object | None, Object]]:
    """Each version through which stored resources pass, if its schema may now treat one worse."""
    old = {version.get("name"): version for version in before["spec"]["versions"]}
    stored: Object = next((version for version in old.values() if version.get("storage")), {})
    for version in after["spec"]["versions"]:
        was = old.get(version.get("name"))
        is_used = version.get("storage") or (
            was and (was.get("storage") or (was.get("served") and version.get("served")))
        )
        is_new_home = version.get("storage") and version.get("name") != stored.get("name")
        former = stored if is_new_home and not _conversion(after) else was
        if is_used and not schemachanges.is_looser(
            *(objects.dig(v, *_SCHEMA) for v in (former, version))
        ):
            yield former, version


def _served_differently(before: Object, after: Object) -> Iterator[str]:
    """What clients of the resources may notice, whatever the schema says."""
    new = {version.get("name"): version for version in after["spec"]["versions"]}
    for was in (version for version in before["spec"]["versions"] if version.get("served")):
        now = new.get(was.get("name")) or {}
        if not now.get("served"):
            yield f"the version {was.get('name')} is no longer served, and a client may use it"
        elif _subresources(was) != _subresources(now):
            yield f"the subresources of {was.get('name')} change, and a client may rely on them"
    if _conversion(before) != _conversion(after):
        yield "its resources are converted in another way"


def _subresources(version: Object) -> tuple[bool, Object | None]:
    found = version.get("subresources") or {}
    return "status" in found, found.get("scale")


def _conversion(crd: Object) -> Object | None:
    """Where its conversion webhook is. The certificate is someone else's to fill in."""
    client = next(iter(webhooks.clients(crd)), None)
    if not client:
        return None
    return {"port": 443, "url": client.get("url"), **(client.get("service") or {})}


def _harms(obj: Object, old: Object, new: Object) -> Iterator[str]:
    was, now = schemas.conform(obj, old), schemas.conform(obj, new)
    for cause in differences.between(was, now, None):
        if cause.after is None or isinstance(cause.after, list):
            yield f"loses {paths.render(cause.path)}"
    known = set(schemas.problems(was, old))
    for path, problem in (each for each in schemas.problems(now, new) if each not in known):
        yield f"no longer fits, since {paths.render(path)} {problem}"
    for path in schemachanges.mismatches(now, old, new):
        yield f"no longer fits, since {paths.render(path)} does not match its pattern"


def _doubts(change: ChangeSet, obj: Object, old: Object, new: Object) -> Iterator[str]:
    was, now, key = schemas.conform(obj, old), schemas.conform(obj, new), objects.key(obj)
    for path in schemachanges.unchecked(now, old, new):
        yield f"only a server can run the new check on {paths.render(path) or 'the whole'} of {key}"
    if not catalog.has_no_pods(obj, change.profiles.behaviour(obj)):
        for cause in differences.between(was, now, None):
            if cause.after is not None and cause.path[0] != "status":
                at = paths.render(cause.path)
                yield f"{key} gets a default at {at}, which its operator may act on"


def _gap(crd: Key, doubts: Sequence[str]) -> Gap:
    reasons = list(dict.fromkeys(doubts))
    more = f"; and {len(reasons) - 3} more" if len(reasons) > 3 else ""
    return doubt("; ".join(reasons[:3]) + more, f"{hazards.REHEARSE} Or {APPROVE}.", crd)


RULE = Rule(
    "whether the stored resources fit it",
    _check,
    claims={CRD.kind: ("spec.versions", "spec.conversion", "spec.preserveUnknownFields")},
    predicts=True,
)
