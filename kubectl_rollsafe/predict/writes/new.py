"""A desired object that pairs with no live one."""

from collections.abc import Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Lack, UndecidedError
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Created, Known, Refused, Timeline
from kubectl_rollsafe.kube import bookkeeping, gotypes, objects, resources, sight
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import schemas
from kubectl_rollsafe.operators import writers
from kubectl_rollsafe.operators.writers import History, Overrides
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.writes.store import Store


def doubt(pairs: Sequence[Pair]) -> UndecidedError | None:
    """An error if no desired object exists, as with a wrong namespace, context or file."""
    # A ClusterRole pairs whichever namespace was meant.
    placed = [pair for pair in pairs if objects.namespace(pair.desired)] or pairs
    if any(pair.live for pair in placed):
        return None
    homes = sorted({objects.namespace(pair.desired) for pair in placed} - {""})
    where = f" in namespace {', '.join(homes)}" if homes else ""
    return UndecidedError(
        f"none of the desired objects exists{where}",
        "Check the namespace and the context; if this is a first install, pass --allow-new.",
    )


def is_strict(pair: Pair, history: History, overrides: Overrides) -> bool:
    """Whether unknown fields are refused, as they are for kubectl and in a server-side apply."""
    behaviour = writers.behaviour(pair.profile, replace(overrides, compare=None), pair.desired)
    given = replace(history, is_certain=bool(history.methods))
    return writers.plausible(behaviour, pair.desired, given)[0].method.refuses_unknown


def item_for(
    store: Store,
    pair: Pair,
    doubted: UndecidedError | None,
    *,
    allow_new: bool,
    is_new: bool,
    strict: bool,
) -> Item:
    """The item for a creation. With `is_new`, its tool has shown that it does not exist."""
    desired, start = pair.desired, Timeline(None, proof=Known.WRITES)
    item = Item.about(desired, profile=pair.profile.name if pair.profile else None)
    if _is_refused_kind(store, pair):
        cause = Cause(("apiVersion",), Reason.INVALID, after=desired["apiVersion"])
        kind = f"{desired['kind']} in {desired['apiVersion']}"
        refused = Refused(
            f"the server does not serve {kind}, and -f installs no such CRD", (cause,)
        )
        return replace(item, evidence=Evidence.SERVER).judged(start.then(refused))
    unseen = pair.unseen or _unserved(store, pair)
    # --allow-new vouches for what files lack, but not for what a cluster refused to show.
    is_vouched = allow_new and unseen and (unseen.lack == Lack.LISTING or not objects.name(desired))
    if unseen and not (is_vouched or is_new):
        return item.undecided(unseen)
    if doubted and not allow_new:
        return item.undecided(doubted)
    body = bookkeeping.without_server_fields(desired)
    item = replace(item, evidence=Evidence.CLIENT).judged(start.then(Created(body)))
    if pair.resource is None:
        return item
    try:
        answer = store.create(
            pair.resource, body, beside_original=pair.live is not None, strict=strict
        )
    except UndecidedError as error:
        return item.undecided(error)
    item = answer.shown_on(item)
    if refusal := answer.refusal:
        return item.judged(start.then(Refused(str(refusal), refusal.causes)))
    return item


def _is_refused_kind(store: Store, pair: Pair) -> bool:
    if pair.resource or store.live.client is None:
        return False
    is_coming = objects.group_kind(pair.desired) in store.coming
    return not is_coming and is_unserved(store.live, pair.desired)


def _unserved(store: Store, pair: Pair) -> UndecidedError | None:
    kind, client = objects.group_kind(pair.desired), store.live.client
    if pair.resource:
        return None
    if client is None:
        with sight.recording() as unread:
            store.live.every(kind, objects.namespace(pair.desired))
        step = "Add them to --live, or pass --allow-new."
        return next((UndecidedError(gap.reason, step, gap.lack) for gap in unread), None)
    if problem := client.undiscovered.get(pair.desired["apiVersion"]):
        reason = f"the API {pair.desired['apiVersion']} does not answer: {problem}"
        return UndecidedError(reason, "Run again once it does.")
    if kind in store.coming and store.live.resource_for(kind):
        reason = f"its live form cannot be read as {pair.desired['apiVersion']} yet"
        return UndecidedError(reason, "Upgrade the CRD first, and run again.")
    return None


def is_unserved(live: Live, manifest: Object) -> bool:
    """Whether the manifest's API version is surely not served."""
    version, kind = manifest["apiVersion"], objects.group_kind(manifest)
    if live.client:
        return not live.resource(version, kind.kind) and version not in live.client.undiscovered
    if kind.group in {"extensions", *(resource.group for resource in resources.builtin())}:
        gotype, minor = gotypes.of(manifest, live.minor), live.minor
        if minor is None:
            # Every version in the table's span that is not in the table was removed before it.
            return gotype is None and "beta" in version
        return minor in gotypes.MINORS and (gotype is None or gotype.minor != minor)
    resource = live.resource_for(kind)
    crd = live.crd(resource) if resource else None
    return bool(crd) and not objects.dig(schemas.version(manifest, crd), "served")
