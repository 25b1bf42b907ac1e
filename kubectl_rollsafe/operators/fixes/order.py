"""The live order of lists whose order has no effect on the pods."""

from collections.abc import Iterator

from kubectl_rollsafe.kube import differences, objects, paths, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Match, Path
from kubectl_rollsafe.operators import fixes
from kubectl_rollsafe.operators.fixes import Fix, Fixed


def restore(template: Object, running: Object) -> Fixed:
    """The template with its lists in the order of `running`, where order has no effect."""
    result, made = objects.clone(template), []
    for path in _lists(result):
        own, live = paths.get(result, path), paths.get(running, path)
        field = path[-1]
        if not (own and live and all(podspecs.order_is_inert(field, s) for s in (own, live))):
            continue
        ranks = {_key(field, entry): rank for rank, entry in enumerate(live)}
        # New entries stay where they are; the others change places among themselves.
        places = [at for at, entry in enumerate(own) if _key(field, entry) in ranks]
        ordered = sorted((ranks[_key(field, own[at])], at) for at in places)
        if [at for _, at in ordered] != places:
            for place, entry in zip(places, [own[at] for _, at in ordered], strict=True):
                own[place] = entry
            made.append(Fix(path, "restored the live order, which makes no difference to the pods"))
    return result, made


def _lists(template: Object) -> Iterator[Path]:
    yield from (("spec", "volumes"), ("spec", "tolerations"))
    for group in podspecs.CONTAINER_LISTS:
        for container in fixes.entries(template.get("spec"), group):
            at = ("spec", group, Match("name", str(container.get("name"))))
            yield from ((*at, field) for field in ("env", "ports", "volumeMounts"))


def _key(field: object, entry: Object) -> object:
    match field:
        case "volumeMounts":
            return entry.get("mountPath")
        case "ports":
            return entry.get("containerPort"), entry.get("protocol") or "TCP"
        case "tolerations":
            return differences.identity({k: v for k, v in entry.items() if v not in (None, "")})
    return entry.get("name")
