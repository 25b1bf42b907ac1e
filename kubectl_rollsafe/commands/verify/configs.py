"""Whether ConfigMaps and Secrets hold the same bytes as before."""

from collections.abc import Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import Deleted, Known, Stored
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, podspecs, secrets
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import helmrecords, secretcopies, watchers

_CONTENT = ("data", "binaryData")


def items(
    past: LocalLive, present: LocalLive, workloads: Sequence[Item], *, narrow: bool, live: Live
) -> list[Item]:
    """An item for each ConfigMap and Secret of the past; if `narrow`, those of `workloads`."""
    then = past.index
    used = {key for item in workloads for key in podspecs.config_keys(then.get(item.key, {}))}
    return [
        _compare(past, present, obj, live, is_used=key in used)
        for key, obj in then.items()
        if key.group_kind in podspecs.CONFIG
        # Every upgrade rewrites Helm's record of the revision before it.
        if key in used or not (narrow or helmrecords.is_record(obj))
    ]


def _compare(
    past: LocalLive, present: LocalLive, old: Object, live: Live, *, is_used: bool
) -> Item:
    item = evidence.item(past, old, None).detailed(identical=None)
    timeline = replace(item.timeline, proof=Known.EFFECTS)
    try:
        new = present.get(present.builtin(item.key.kind), item.key.namespace, item.key.name)
        if new is None:
            # Releases and rotations leave unused ones behind all the time.
            timeline = timeline.then(Deleted(is_unused=not is_used))
        else:
            before, after = (_content(obj) for obj in _comparable(old, new, live))
            timeline = replace(timeline, before=before).then(Stored(after))
    except UndecidedError as error:
        return item.undecided(error)
    item = item.judged(timeline)
    return item.detailed(identical=item.outcome == Outcome.NONE)


def _comparable(old: Object, new: Object, live: Live) -> tuple[Object, Object]:
    was, now = _salts(old), _salts(new)
    is_incomparable = was and now and was != now
    # Testing a digest is slow on purpose. A file may have been edited, so its word is not taken.
    if was and (live.is_cluster or is_incomparable) and secretcopies.is_unwritten(old, new):
        return new, new
    if is_incomparable:
        raise UndecidedError(
            "both snapshots withhold its values, each under its own salt",
            "Verify against the cluster, or take one of the two --with-secrets.",
        )
    return secrets.reveal_equal(old, new), secrets.reveal_equal(new, old)


def _salts(config: Object) -> set[str]:
    """Of the snapshots whose stand-ins it holds."""
    binaries = secrets.values({"data": config.get("binaryData")})
    text = repr((watchers.content(config), binaries))
    return {found.split(":")[1][:16] for found in secrets.STAND_IN.findall(text)}


def _content(obj: Object) -> Object:
    identity = {"name": objects.name(obj), "namespace": objects.namespace(obj)}
    content = {field: obj[field] for field in _CONTENT if obj.get(field)}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": identity, **content}
