"""What a cluster serves. A broken aggregated API is noted, and does not hide the rest."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from kubectl_rollsafe.cluster import status
from kubectl_rollsafe.errors import ClusterError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource

Get = Callable[[str, str], Object]
"""From a path and an Accept header to the answer."""

_PLAIN = "application/json"
_AGGREGATED = ",".join(
    f"{_PLAIN};g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")
)


@dataclass(frozen=True)
class Catalog:
    served: list[Resource] = field(default_factory=list)
    """Every version of every resource, in the server's order of preference."""
    undiscovered: dict[str, str] = field(default_factory=dict)

    @cached_property
    def preferred(self) -> list[Resource]:
        first: dict[tuple[str, str], Resource] = {}
        for resource in self.served:
            first.setdefault((resource.group, resource.plural), resource)
        return list(first.values())


def discover(get: Get) -> Catalog:
    catalog = Catalog()
    for root in ("/api", "/apis"):
        answer = get(root, f"{_AGGREGATED},{_PLAIN}")
        if answer.get("kind") == "APIGroupDiscoveryList":
            for group in answer.get("items") or []:
                _add_group(catalog, group)
        elif answer.get("kind") in ("APIVersions", "APIGroupList"):
            _add_one_by_one(catalog, get, root, list(_group_versions(answer)))
        else:
            raise ClusterError(f"GET {root}: the answer is not from a Kubernetes API server")
    return catalog


def _add_group(catalog: Catalog, group: Object) -> None:
    name = group.get("metadata", {}).get("name", "")
    for version in group.get("versions") or []:
        if version.get("freshness") == "Stale":
            api_version = f"{name}/{version['version']}".removeprefix("/")
            catalog.undiscovered[api_version] = "the server that provides it is not answering"
            continue
        catalog.served.extend(
            Resource(
                name,
                version["version"],
                entry["responseKind"]["kind"],
                entry["resource"],
                namespaced=entry.get("scope") == "Namespaced",
                singular=entry.get("singularResource", ""),
                **_lists(entry),
            )
            for entry in version.get("resources") or []
            # An entry with no kind only carries subresources.
            if (entry.get("responseKind") or {}).get("kind")
        )


def _group_versions(answer: Object) -> Iterator[str]:
    yield from answer.get("versions") or []
    for group in answer.get("groups") or []:
        versions = [group.get("preferredVersion"), *group["versions"]]
        yield from dict.fromkeys(version["groupVersion"] for version in versions if version)


def _add_one_by_one(catalog: Catalog, get: Get, root: str, api_versions: list[str]) -> None:
    with ThreadPoolExecutor(8) as threads:
        answers = {name: threads.submit(get, f"{root}/{name}", _PLAIN) for name in api_versions}
    for api_version, answer in answers.items():
        try:
            entries = answer.result().get("resources") or []
        except status.ApiError as error:
            catalog.undiscovered[api_version] = error.message
            continue
        group, _, version = api_version.rpartition("/")
        catalog.served.extend(
            Resource(
                group,
                version,
                entry["kind"],
                entry["name"],
                namespaced=entry["namespaced"],
                singular=entry.get("singularName", ""),
                **_lists(entry),
            )
            for entry in entries
            if "/" not in entry["name"]
        )


def _lists(entry: Object) -> dict[str, tuple[str, ...]]:
    names = {"short_names": "shortNames", "verbs": "verbs"}
    return {ours: tuple(entry.get(theirs) or ()) for ours, theirs in names.items()}
