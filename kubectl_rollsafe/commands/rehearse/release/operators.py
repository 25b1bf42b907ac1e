"""Which of a release's workloads are its operators, and the images that they run."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.kube import (
    kinds,
    objects,
    podspecs,
    rbac,
    resources,
    secrets,
    services,
    webhooks,
    wellknown,
)
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.sandbox.images import fetching
from kubectl_rollsafe.sandbox.results import OperatorWorkload

Index = Mapping[Key, Object]

_LOCAL_UPSTREAM = re.compile(r"--?upstream[= ]https?://(127\.0\.0\.1|localhost|\[::1\])[:/]")


def find(release: Index, everything: Index, named: Sequence[str]) -> list[Key]:
    """The release's operators, or those that the words of --run have `named`.

    `everything` is the cluster with the release in it.
    """
    candidates = {key: obj for key, obj in release.items() if _can_run(obj)}
    if named:
        return list(dict.fromkeys(_named(word, candidates) for word in named))
    if not (found := among(release, everything, ())):
        step = (
            f"name it with --run: {wording.listed(candidates)}" if candidates else "use `preview`"
        )
        raise InputError(
            "the release has no operator: none of its Deployments or StatefulSets may write "
            f"workloads or serves one of its webhooks; {step}"
        )
    return found


def among(found: Index, everything: Index, named: Collection[Key]) -> list[Key]:
    """The workloads that are `named`, may write workloads, or serve a webhook among `found`."""
    return [
        key
        for key, obj in found.items()
        if _can_run(obj)
        if key in named or writes_workloads(obj, everything) or any(served(obj, found, everything))
    ]


def helpers(release: Index, running: Collection[Key]) -> Iterator[Key]:
    """The other Deployments whose program comes from an operator's image."""
    images = {main_container(release[key]).get("image") for key in running}
    others = (key for key in release.keys() - running if key.group_kind == ("apps", "Deployment"))
    for key in others:
        if _can_run(release[key]) and main_container(release[key]).get("image") in images:
            yield key


def deletes_pods(workload: Object, everything: Index) -> bool:
    rules = _rules(workload, everything)
    deletes = rbac.allows(rules, ("delete", "deletecollection"), "", "pods")
    return deletes or rbac.allows(rules, ("create",), "", "pods/eviction")


def writes_workloads(workload: Object, everything: Index) -> bool:
    return rbac.writes_workloads(_rules(workload, everything))


def _rules(workload: Object, everything: Index) -> list[Object]:
    return rbac.Roles(everything.values()).rules_of(rbac.account_of(workload))


def served(workload: Object, release: Index, everything: Index) -> Iterator[tuple[Key, Key]]:
    """Each webhook configuration or CRD whose webhook it serves, with the Service."""
    for key, obj in release.items():
        for service in webhooks.services(obj):
            is_near = service.namespace == objects.namespace(workload)
            if is_near and services.selects(
                everything.get(service, {}), [podspecs.template(workload)]
            ):
                yield key, service


def own_kinds(workload: Object, everything: Index) -> Iterator[GroupKind]:
    """The custom kinds on which it may report, for a release that does not bring its CRDs."""
    rules = _rules(workload, everything)
    named = [rule for rule in rules if "*" not in (rule.get("apiGroups") or ())]
    for key, crd in everything.items():
        if key.group_kind == resources.CRD:
            resource = resources.from_crd(crd)
            if rbac.allows(named, rbac.WRITES, resource.group, f"{resource.plural}/status"):
                yield resource.group_kind


def runnable(
    workload: Object,
    everything: Index,
    sources: ImageSources,
    local: Sequence[str],
    env: Mapping[str, str],
) -> OperatorWorkload:
    """The workload with its images fetched. `local` takes the place of the main container's."""
    key, main = objects.key(workload), main_container(workload)["name"]
    pull_secrets = list(_pull_secrets(workload, everything))
    found = {}
    for container in podspecs.containers(podspecs.template(workload)["spec"]):
        name, reference = container["name"], container.get("image")
        if local if name == main else _guards_a_port(container):
            continue
        if not reference:
            raise InputError(f"{key}: its container {name} has no image")
        found[name] = fetching.fetch(
            reference,
            source=sources.source(reference),
            pull_secrets=pull_secrets,
            download=sources.download,
            progress=sources.progress,
            by_name=sources.is_for_installed and sources.name_of(reference) != reference,
        )
    return OperatorWorkload(key, found, main, local, env)


def given(
    workload: Object, overridden: Collection[str]
) -> Iterator[tuple[Key, frozenset[str] | None]]:
    """The config that its pod gets, with the keys, but for the `overridden` variables."""
    spec, main = podspecs.template(workload)["spec"], main_container(workload)
    kept = {**main, "env": [v for v in main.get("env") or () if v["name"] not in overridden]}
    containers = [kept if each is main else each for each in spec["containers"]]
    if secrets.has_stand_in(containers):
        yield objects.key(workload), None
    for use in podspecs.config_uses({**spec, "containers": containers}):
        if use.name != wellknown.ROOT_CA:
            yield Key("", use.kind, objects.namespace(workload), use.name), use.keys


def main_container(workload: Object) -> Object:
    template = podspecs.template(workload)
    containers: list[Object] = template["spec"]["containers"]
    marked = objects.annotations(template).get("kubectl.kubernetes.io/default-container")
    named = (c for name in (marked, "manager") for c in containers if c["name"] == name)
    return next(named, containers[0])


def _guards_a_port(container: Object) -> bool:
    """Whether it is a proxy in front of the pod's own port, and so no part of reconciling."""
    words = [*(container.get("command") or ()), *(container.get("args") or ())]
    return bool(_LOCAL_UPSTREAM.search(" ".join(map(str, words))))


def _can_run(obj: Object) -> bool:
    row = kinds.of(obj)
    containers = objects.dig(podspecs.template(obj), "spec", "containers")
    is_sound = containers and all(objects.dig(each, "name") for each in containers)
    return bool(row and row.revisions and row.replicas and is_sound)


def _named(word: str, candidates: Index) -> Key:
    *place, kind, name = ["", "", *word.split("/")][-3:]
    resource = resources.resolve(kind, resources.builtin()) if kind else None
    for key in candidates:
        fits = resource and (key.group_kind, key.name) == (resource.group_kind, name)
        if fits and place[0] in ("", key.namespace):
            return key
    choices = wording.listed(candidates) or "none"
    raise InputError(f"--run {word}: the release has no such workload; it has {choices}")


def _pull_secrets(workload: Object, everything: Index) -> Iterator[Object]:
    account = everything.get(rbac.account_of(workload), {})
    for holder in podspecs.template(workload)["spec"], account:
        for reference in holder.get("imagePullSecrets") or ():
            key = Key(*secrets.SECRET, objects.namespace(workload), reference.get("name") or "")
            if (secret := everything.get(key)) and not secrets.is_withheld(secret):
                yield secret
