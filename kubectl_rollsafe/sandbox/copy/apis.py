"""Makes up a CRD with no schema for each kind that the cluster serves and no CRD defines.

Those are the aggregated APIs. Operators tell by them which platform they are on.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from kubectl_rollsafe.files.snapshots import Header
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.resources import CRD, Resource

API_SERVICE = resources.kind_named("APIService")
_OWN_GROUPS = frozenset(
    {
        *(resource.group for resource in resources.builtin()),
        *(f"{name}.k8s.io" for name in ("authentication", "authorization", "storagemigration")),
        "internal.apiserver.k8s.io",
    }
)
_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def missing(live: Sequence[Object], header: Header, defined: Collection[Resource]) -> list[Object]:
    """The CRDs for what the `defined` resources and the sandbox's own server do not cover."""
    kinds, names = {each.group_kind for each in defined}, set(map(str, defined))
    found: dict[GroupKind, list[Resource]] = {}
    for each in _served(live, header):
        if each.group in _OWN_GROUPS or not re.fullmatch("[a-z][a-z0-9-]*", each.plural):
            continue
        if each.group_kind in found:
            found[each.group_kind].append(each)
        elif each.group_kind not in kinds and str(each) not in names:
            found[each.group_kind] = [each]
            names.add(str(each))
    groups = _OWN_GROUPS | {kind.group for kind in (*kinds, *found)}
    # An API that did not answer, or has no fixed kinds, still has its group in discovery.
    for group, version in _api_versions(live, header):
        if group not in groups:
            placeholder = Resource(group, version, "Placeholder", "placeholders", True)
            found.setdefault(placeholder.group_kind, []).append(placeholder)
    return list(map(_definition, found.values()))


def _served(live: Sequence[Object], header: Header) -> Iterator[Resource]:
    """The resources that the cluster serves, by its discovery or else guessed from its objects."""
    # A kind may have a second resource that stores nothing, such as `processedtemplates`.
    stored = sorted(header.served, key=lambda r: r.plural != resources.guess_plural(r.kind))
    yield from stored
    known = {each.group_kind for each in stored}
    versions = dict(_api_versions(live, header))
    examples = {objects.group_kind(obj): obj for obj in live}
    listed = (GroupKind(*name.partition(".")[::-2]) for name in header.kinds)
    for group, kind in sorted({*examples, *listed} - known):
        plural = resources.guess_plural(kind)
        guess = Resource(group, versions.get(group, "v1"), kind, plural, namespaced=True)
        if example := examples.get(guess.group_kind):
            version = objects.version(example)
            guess = replace(guess, version=version, namespaced=bool(objects.namespace(example)))
        yield guess


def _api_versions(live: Iterable[Object], header: Header) -> list[tuple[str, str]]:
    """The group and version of each APIService, and of each API that did not answer."""
    names = (objects.name(obj) for obj in live if objects.group_kind(obj) == API_SERVICE)
    unanswered = (gap.what.partition("/") for gap in header.unseen if "/" in gap.what)
    return [
        *((group, version) for version, _, group in (name.partition(".") for name in names)),
        *((group, version) for group, _, version in unanswered),
    ]


def _definition(served: Sequence[Resource]) -> Object:
    first, common = served[0], {"served": True, "schema": {"openAPIV3Schema": _ANYTHING}}
    versions = [
        {**common, "name": name, "storage": name == first.version, "subresources": {"status": {}}}
        for name in dict.fromkeys(each.version for each in served)
    ]
    spec = {
        "group": first.group,
        "names": {"kind": first.kind, "plural": first.plural},
        "scope": "Namespaced" if first.namespaced else "Cluster",
        "versions": versions,
    }
    head = {"apiVersion": f"{CRD.group}/v1", "kind": CRD.kind}
    return {**head, "metadata": {"name": str(first)}, "spec": spec}
