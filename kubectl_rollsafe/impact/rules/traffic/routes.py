"""The Ingresses, routes and webhooks that name a Service, and the ways in that they open."""

from collections.abc import Iterator, Mapping

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.rule import APPROVE, DELETION, Answer, Rule, doubt
from kubectl_rollsafe.impact.rules.traffic import behind
from kubectl_rollsafe.kube import objects, paths, podspecs, routes, selectors, services, sight
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.routes import CALLERS, INGRESS, Backend, RouteKind
from kubectl_rollsafe.kube.services import SERVICE
from kubectl_rollsafe.operators.known.routes import MONITOR, ROUTE_KINDS

_KINDS = {each.kind: each for each in (INGRESS, *ROUTE_KINDS, *CALLERS)}
_MONITOR = GroupKind(*MONITOR)
_MONITORED_PORTS = paths.parse("spec.endpoints[*].port")
_TLS_SECRETS = paths.parse("spec.tls[*].secretName")
_TLS_HOSTS = paths.parse("spec.tls[*].hosts[*]")


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    if kind := _KINDS.get(item.key.group_kind):
        yield from _of_backends(change, kind, before, after)
        yield from _of_entrances(change, kind, item)
    elif before and item.key.group_kind == SERVICE:
        yield from _of_service(change, before, after)
    elif before and not after and before.get("type") == "kubernetes.io/tls":
        ingresses = change.after(INGRESS.kind, item.key.namespace)
        if users := [
            objects.key(i) for i in ingresses if item.key.name in paths.find(i, _TLS_SECRETS)
        ]:
            message = f"It is deleted, and holds the certificate of {wording.listed(users)}."
            yield Code.DEPENDENCY_LOST(message, "Keep it until no Ingress names it.")


def broken_by(change: ChangeSet, before: Object, after: Object | None) -> list[Key]:
    """The objects that find their port in a Service today, and will not after its write."""
    key = objects.key(before)
    return sorted(
        {
            user
            for user, backend in _users(change, key.namespace).get(key, ())
            if backend.is_served_by(before) and not backend.is_served_by(after)
        }
    )


def _of_service(change: ChangeSet, before: Object, after: Object | None) -> Iterator[Answer]:
    """The answers for routes and monitors that find a Service by a name or label that goes."""
    old, new = services.ports(before), services.ports(after)
    renamed = {
        e.get("name") for p, e in old.items() if p in new and new[p].get("name") != e.get("name")
    }
    if after is None:
        podsets = behind.podsets_now(change, before)
        is_left = podsets and not any(podset.template for podset in podsets)
        if is_left and (users := broken_by(change, before, None)):
            message = (
                f"It is deleted with its pods, and {wording.listed(users)} will still name it."
            )
            yield Code.TRAFFIC_LOST(message, "Delete those too, or point them at another Service.")
        return
    if renamed - {None} and (users := broken_by(change, before, after)):
        message = f"{wording.listed(users)} will not find a port by its name."
        yield Code.TRAFFIC_LOST(message, "Keep the name, or change it there too.")
    labels = objects.labels(before).items() - objects.labels(after).items()
    if renamed - {None} or not all(podspecs.is_version_label(name) for name, _ in labels):
        yield from _of_monitors(change, before, after)


def _of_monitors(change: ChangeSet, before: Object, after: Object) -> Iterator[Finding]:
    home, names = objects.namespace(before), {e.get("name") for e in services.ports(after).values()}
    was_named = {entry.get("name") for entry in services.ports(before).values()}
    for selector, monitor in _monitors(change, home).matching(objects.labels(before)):
        wanted = was_named.intersection(map(str, paths.find(monitor, _MONITORED_PORTS)))
        is_kept = selector.matches(objects.labels(after)) and wanted <= names
        if wanted and not is_kept:
            message = f"{objects.key(monitor)} will not find it by its labels and its port's name."
            yield Code.TRAFFIC_LOST(message, "Keep those, or change them there too.")


@sight.cached
def _monitors(change: ChangeSet, namespace: str) -> selectors.Index[Object]:
    def watches(monitor: Object) -> bool:
        scope = objects.dig(monitor, "spec", "namespaceSelector")
        named = objects.dig(scope, "matchNames") or [objects.namespace(monitor)]
        return bool(objects.dig(scope, "any")) or namespace in named

    found = filter(watches, _near_and_far(change, _MONITOR, namespace))
    specs = ((objects.dig(each, "spec", "selector"), each) for each in found)
    return selectors.Index((selectors.from_spec(spec), each) for spec, each in specs)


@sight.cached
def _users(change: ChangeSet, namespace: str) -> Mapping[Key, list[tuple[Key, Backend]]]:
    """For each of a namespace's Services, the objects that will name it."""
    named = [(INGRESS, route) for route in change.after(INGRESS.kind, namespace)]
    named += ((k, route) for k in ROUTE_KINDS for route in _near_and_far(change, k.kind, namespace))
    with sight.glancing():  # they go by a number, whose loss is an error anyway
        named += ((kind, caller) for kind in CALLERS for caller in change.after(kind.kind, None))
    found: dict[Key, list[tuple[Key, Backend]]] = {}
    for kind, route in named:
        for backend in kind.backends_of(route):
            found.setdefault(backend.service, []).append((objects.key(route), backend))
    return found


def _near_and_far(change: ChangeSet, kind: GroupKind, namespace: str) -> list[Object]:
    """A custom kind's objects in the namespace, and in the others as far as they can be read."""
    with sight.taking_files_as_whole():
        near = change.after(kind, namespace)
    with sight.glancing():
        far = change.after(kind, None)
    return [*near, *(obj for obj in far if objects.namespace(obj) != namespace)]


def _of_backends(
    change: ChangeSet, kind: RouteKind, before: Object | None, after: Object | None
) -> Iterator[Finding]:
    """A finding for each route or fail-closed webhook that the write leads nowhere."""
    if after and "webhooks" in after:
        closed = [each for each in after["webhooks"] if each.get("failurePolicy") != "Ignore"]
        was = [
            e for e in (before or {}).get("webhooks") or () if e.get("failurePolicy") != "Ignore"
        ]
        before, after = {"webhooks": was}, {"webhooks": closed}
    if before is None:
        return
    for backend in sorted(kind.backends_of(after) - kind.backends_of(before), key=str):
        service = change.stored(backend.service)
        if not (service and backend.is_served_by(service)):
            step = "Correct the name or the port, or add the Service."
            yield Code.TRAFFIC_LOST(f"It will send to {backend}, which will not exist.", step)
        elif services.labels(service) and not behind.podsets_after(change, service):
            step = "Check the Service's selector against the pod template's labels."
            yield Code.TRAFFIC_LOST(f"It will send to {backend}, which will have no pods.", step)


def _of_entrances(change: ChangeSet, kind: RouteKind, item: Item) -> Iterator[Finding | Gap]:
    before, after = item.timeline.before, item.timeline.after
    gone = kind.entrances(before) - kind.entrances(after)
    if gone:
        with sight.glancing():  # another route can only make up for it
            served = _entrances(change, kind, item.key.namespace)
        gone = {way for way in gone - served if not any(routes.covers(s, way) for s in served)}
    # Where its Services go too, their own verdict says so.
    if gone and (after or any(change.final(b.service) for b in kind.backends_of(before))):
        ways = sorted(" ".join(filter(None, way)) or "any host" for way in gone)
        message = f"Requests for {wording.listed(ways)} will no longer be routed."
        yield Code.TRAFFIC_LOST(message, "Keep the route until every client has moved.")
    elif after and kind is INGRESS:
        hosts = {host for host, _ in kind.entrances(after)}
        if plain := hosts & {*paths.find(before, _TLS_HOSTS)} - {*paths.find(after, _TLS_HOSTS)}:
            step = f"If TLS ends elsewhere, {APPROVE}."
            yield doubt(f"it no longer has a certificate for {wording.listed(sorted(plain))}", step)
        for name in sorted(
            {*paths.find(after, _TLS_SECRETS)} - {*paths.find(before, _TLS_SECRETS)}
        ):
            is_swapped = any(paths.find(before, _TLS_SECRETS))
            if is_swapped and not change.stored(Key("", "Secret", item.key.namespace, name)):
                step = f"If a controller makes it in time, {APPROVE}."
                yield doubt(f"its new certificate is in secret/{name}, which does not exist", step)


@sight.cached
def _entrances(change: ChangeSet, kind: RouteKind, namespace: str) -> set[tuple[str, ...]]:
    return {way for route in change.after(kind.kind, namespace) for way in kind.entrances(route)}


RULE = Rule(
    "whether the routes to a Service still work",
    _check,
    claims={
        "Ingress": ("spec.rules", "spec.defaultBackend", "spec.tls", DELETION),
        "APIService": ("spec.service",),
    },
)
