"""What an operator can learn of its cluster without reading an object, and the copy's own."""

import ipaddress
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kubectl_rollsafe.kube import addresses, objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.services import SERVICE

API_SERVICE = Key("", "Service", "default", "kubernetes")
USUAL_DOMAIN = "cluster.local"
_USUAL_ADDRESSES = {4: "10.96.0.1", 6: "fd00:10:96::1"}
# The bits of a Service range: an API server takes no fewer, and a sandbox needs no more.
_RANGE_BITS = range(3, 17)
_DNS_HOMES = ("kube-system", "openshift-dns")
# In CoreDNS's Corefile, and in the kubelet's settings as kubeadm stores them.
_DOMAIN = re.compile(
    r"^[ \t]*(?:kubernetes(?: +\S+\.arpa\.?)*|clusterDomain:) +"
    r"([a-z0-9.-]*[a-z0-9])(?<!arpa)\.?(?!\S)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Traits:
    """The defaults are those of a plain cluster."""

    # The `kubernetes` Service's.
    api_address: str = _USUAL_ADDRESSES[4]
    # The IP versions of a pod's addresses, the main one first.
    families: tuple[int, ...] = (4,)
    # Whether some Service has an address of the other version than the API server's.
    is_dual_stack: bool = False
    # None where nothing shows it.
    known_domain: str | None = None
    # What `GET /version` says in place of the sandbox's own words.
    version: Mapping[str, str] = field(default_factory=dict)
    # The CRDs, by name, that only stand in for aggregated APIs. The cluster has no such objects.
    hidden_crds: frozenset[str] = frozenset()

    @property
    def domain(self) -> str:
        return self.known_domain or USUAL_DOMAIN

    @property
    def service_ranges(self) -> str:
        """For the API server, which takes the first address of the first range for itself."""
        (other,) = _USUAL_ADDRESSES.keys() - {_family(self.api_address)}
        firsts = [self.api_address, *([_USUAL_ADDRESSES[other]] if self.is_dual_stack else [])]
        return ",".join(filter(None, map(_range_from, firsts)))


def of(live: Sequence[Object]) -> Traits:
    """As far as the objects show them."""
    pods = (obj for obj in live if objects.group_kind(obj) == podspecs.POD)
    kinds = Counter(tuple(map(_family, found)) for found in map(addresses.of, pods) if found)
    service = next((obj for obj in live if objects.key(obj) == API_SERVICE), {})
    address = next(filter(_range_from, addresses.of(service)[:1]), None) if service else None
    families = max(kinds, key=kinds.__getitem__, default=(_family(address or ""),))
    address = address or _USUAL_ADDRESSES[families[0]]
    services = (obj for obj in live if objects.group_kind(obj) == SERVICE)
    used = {each for obj in services for each in objects.dig(obj, "spec", "ipFamilies") or ()}
    is_dual_stack = bool(families[1:] or used - {f"IPv{_family(address)}"})
    return Traits(address, families, is_dual_stack, _domain(live))


def version(git_version: str) -> dict[str, str]:
    """The fields of `GET /version` that follow from such a text as `v1.36.2-eks-1`."""
    found = re.match(r"v?1\.(\d+)", git_version)
    return {"major": "1", "minor": found[1], "gitVersion": git_version} if found else {}


def _family(address: str) -> int:
    return 6 if ":" in address else 4


def _range_from(address: str) -> str | None:
    """The widest range in which this is the first address, if there is any."""
    first = ipaddress.ip_address(address)
    bits = [each for each in _RANGE_BITS if int(first) % 2**each == 1]
    return f"{first - 1}/{first.max_prefixlen - max(bits)}" if bits else None


def _domain(live: Sequence[Object]) -> str | None:
    settings = (o for o in live if o["kind"] == "ConfigMap" and objects.namespace(o) in _DNS_HOMES)
    texts = (objects.dig(obj, "data", name) for obj in settings for name in ("Corefile", "kubelet"))
    return next((found[1] for text in texts if text and (found := _DOMAIN.search(text))), None)
