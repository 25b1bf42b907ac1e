"""The flags of each Reloader in a cluster, from its Deployment or from its info ConfigMap."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from kubectl_rollsafe.kube import imagenames, kinds, objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.known.reloader import hashes
from kubectl_rollsafe.operators.watchers import Cluster

_INFO_LABEL = "reloader.stakater.com/meta-info"
_ASKING = re.compile(r"(configmap\.|secret\.)?reloader\.stakater\.com/(auto|search|reload)")

# Each flag that matters, and its name in the info ConfigMap.
_IN_INFO = {
    "auto-reload-all": "autoReloadAll",
    "is-Argo-Rollouts": "isArgoRollouts",
    "reload-on-create": "reloadOnCreate",
    "reload-on-delete": "reloadOnDelete",
    "webhook-url": "webhookUrl",
    "resources-to-ignore": "resourcesToIgnore",
    "ignored-workload-types": "workloadTypesToIgnore",
    "namespaces-to-ignore": "namespacesToIgnore",
    "namespace-selector": "namespaceSelectors",
    "resource-label-selector": "resourceSelectors",
    "auto-annotation": "reloaderAutoAnnotation",
    "auto-search-annotation": "autoSearchAnnotation",
    "search-match-annotation": "searchMatchAnnotation",
    "configmap-annotation": "configmapUpdateOnChangeAnnotation",
    "secret-annotation": "secretUpdateOnChangeAnnotation",
    "configmap-auto-annotation": "configmapReloaderAutoAnnotation",
    "secret-auto-annotation": "secretReloaderAutoAnnotation",
}


@dataclass(frozen=True)
class Settings:
    flags: Mapping[str, str] = field(default_factory=dict)
    # The only namespace that it watches.
    namespace: str | None = None

    def is_on(self, flag: str) -> bool:
        return is_true(self.flags.get(flag))

    def listed(self, flag: str) -> list[str]:
        return [word for word in self.flags.get(flag, "").split(",") if word]


def is_true(value: str | None) -> bool:
    return value in ("1", "t", "T", "true", "True", "TRUE")


def installed(cluster: Cluster) -> list[Settings]:
    running = [
        (objects.namespace(deployment), settings)
        for deployment in cluster.everywhere("Deployment")
        for settings in _of_deployment(deployment)
    ]
    homes = {namespace for namespace, _ in running}
    infos = cluster.everywhere("ConfigMap", _INFO_LABEL)
    published = [s for c in infos if objects.namespace(c) not in homes for s in _of_info(c)]
    seen = [*(settings for _, settings in running), *published]
    if cluster.shows_all("Deployment"):
        return seen or [_assumed(())]
    workloads = (each for kind in kinds.ROLLING for each in cluster.everywhere(kind))
    return [*seen, _assumed(workloads)]


def _assumed(workloads: Iterable[Object]) -> Settings:
    """The flags of a Reloader that is out of sight, as far as these workloads give them away.

    Annotations that ask for a restart are taken at their word.
    """
    reloads_all = any(map(_was_reloaded_unasked, workloads))
    return Settings({"is-Argo-Rollouts": "true", "auto-reload-all": str(reloads_all)})


def _was_reloaded_unasked(workload: Object) -> bool:
    template = podspecs.template(workload)
    marks = objects.annotations(workload).keys() | objects.annotations(template).keys()
    containers = objects.dig(template, "spec", "containers") or ()
    names = (each.get("name") or "" for c in containers for each in c.get("env") or ())
    is_stamped = hashes.RELOADED_FROM in marks or any(map(hashes.VARIABLE.fullmatch, names))
    return is_stamped and not any(map(_ASKING.fullmatch, marks))


def _of_deployment(deployment: Object) -> Iterator[Settings]:
    for container in objects.dig(podspecs.template(deployment), "spec", "containers") or ():
        if imagenames.parse(container.get("image") or "").program == "reloader":
            words = [*(container.get("command") or ()), *(container.get("args") or ())]
            env = {variable.get("name"): variable for variable in container.get("env") or ()}
            scope = env.get("KUBERNETES_NAMESPACE", {})
            own = objects.namespace(deployment) if "valueFrom" in scope else None
            yield Settings(_flags(words), scope.get("value") or own)


def _flags(words: list[str]) -> dict[str, str]:
    flags: dict[str, str] = {}
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        name, has_value, value = word.removeprefix("--").partition("=")
        if word.startswith("--") and name in _IN_INFO:
            value = value if has_value else "true" if following.startswith("-") else following
            # A flag that takes a list may be repeated.
            is_list = _IN_INFO[name].endswith(("Ignore", "Selectors"))
            flags[name] = f"{flags[name]},{value}" if is_list and name in flags else value
    return flags


def _of_info(info: Object) -> Iterator[Settings]:
    with suppress(TypeError, ValueError, RecursionError):
        options = json.loads(objects.dig(info, "data", "reloaderOptions"))
        values = {flag: objects.dig(options, name) for flag, name in _IN_INFO.items()}
        yield Settings(
            {f: ",".join(v) if isinstance(v, list) else str(v) for f, v in values.items() if v}
        )
