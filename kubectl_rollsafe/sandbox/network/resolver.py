"""A cluster's DNS in small: the addresses of the sandbox's Services and pods, over UDP."""

import ipaddress
import re
import select
import socket
import struct
import threading
from collections.abc import Sequence
from contextlib import suppress

from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.errors import RollsafeError
from kubectl_rollsafe.kube import addresses, objects, podspecs, resources
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.services import SERVICE
from kubectl_rollsafe.sandbox.results import Call

_ENDPOINTS = GroupKind("", "Endpoints")
_RECORD_TYPES = {4: 1, 6: 28}  # A and AAAA, by IP version
_SRV = 33
_ANSWER = 0x8580  # authoritative, with recursion
_NO_SUCH_NAME = 3
_PACKET_BYTES = 512

# The Service or Pod that a name stands for, if any, and its addresses.
_Found = tuple[Object | None, list[str]]


class Resolver:
    def __init__(
        self, api: Client, sockets: Sequence[socket.socket], namespace: str, domain: str
    ) -> None:
        self._searched = re.compile(rf"(^|\.)(svc|pod)\.(.+\.)?svc\.{re.escape(domain)}$")
        # Where short names are looked for, if the asker has no search list.
        self._namespace = namespace
        self._api = api
        self._sockets = sockets
        self._dead_ends: set[Call] = set()
        self.thread = threading.Thread(target=self._serve, name="resolver", daemon=True)
        self.thread.start()

    def take(self) -> set[Call]:
        """The lookups since the last call that named a Service or pod, and got no address."""
        found, self._dead_ends = self._dead_ends, set()
        return found

    def _serve(self) -> None:
        while True:
            for each in select.select(self._sockets, [], [])[0]:
                # A malformed query, or one that cannot be answered now, gets no reply.
                with suppress(OSError, IndexError, ValueError, RollsafeError):
                    query, sender = each.recvfrom(_PACKET_BYTES)
                    each.sendto(self._reply(query), sender)

    def _reply(self, query: bytes) -> bytes:
        labels, end = [], 12
        while size := query[end]:
            labels.append(query[end + 1 : end + 1 + size].decode().lower())
            end += 1 + size
        question, record_type = query[12 : end + 5], int.from_bytes(query[end + 1 : end + 3])
        target, found = self._look_up([label for label in labels if not label.startswith("_")])
        if target and (record_type == _SRV or not found):
            self._dead_ends.add(Call(objects.key(target), ".".join(labels), None, "dns"))
        records = [
            struct.pack("!HHHIH", 0xC00C, record_type, 1, 0, len(address.packed)) + address.packed
            for address in map(ipaddress.ip_address, found)
            if _RECORD_TYPES[address.version] == record_type
        ]
        while sum(map(len, records)) > _PACKET_BYTES - 12 - len(question):
            records.pop()
        flags = _ANSWER if found else _ANSWER | _NO_SUCH_NAME
        counts = struct.pack("!5H", flags, 1, len(records), 0, 0)
        return b"".join([query[:2], counts, question, *records])

    def _look_up(self, labels: list[str]) -> _Found:
        """What a name stands for. Any cluster domain will do, but none from a search list."""
        if self._searched.search(".".join(labels[2:])):
            return None, []
        if labels[2:3] == ["pod"]:
            for separator in ".:":
                with suppress(ValueError):
                    return None, [str(ipaddress.ip_address(labels[0].replace("-", separator)))]
        whole = [labels[:i] for i, label in enumerate(labels) if label == "svc"]
        for name in whole or [[*labels, self._namespace], labels]:
            found: _Found = None, []
            if len(name) == 2:
                found = self._service(*name)
            elif len(name) == 3:
                found = self._pod(*name)
            if any(found):
                return found
        return None, []

    def _service(self, name: str, namespace: str) -> _Found:
        service = self._get(SERVICE, namespace, name)
        if not service or service["spec"].get("type") == "ExternalName":
            return None, []
        if service["spec"].get("clusterIP") != "None":
            return service, addresses.of(service)
        if service["spec"].get("selector"):
            return service, [a for pod in self._selected(service) for a in addresses.of(pod)]
        subsets = (self._get(_ENDPOINTS, namespace, name) or {}).get("subsets") or ()
        return service, [each["ip"] for subset in subsets for each in subset.get("addresses") or ()]

    def _pod(self, host: str, subdomain: str, namespace: str) -> _Found:
        pod = self._get(podspecs.POD, namespace, host)
        if not (pod and pod["spec"].get("subdomain") == subdomain):
            service = self._get(SERVICE, namespace, subdomain)
            pod = next((p for p in self._selected(service) if host in _host_names(p)), None)
        return pod, addresses.of(pod or {})

    def _selected(self, service: Object | None) -> list[Object]:
        """The Service's pods, ready or not: an attempt to reach either is worth seeing."""
        if not (service and (selector := service["spec"].get("selector"))):
            return []
        labels = ",".join(f"{key}={value}" for key, value in selector.items())
        pods = resources.builtin_named("Pod")
        return self._api.list(pods, objects.namespace(service), labels=labels)

    def _get(self, kind: GroupKind, namespace: str, name: str) -> Object | None:
        return self._api.get(resources.builtin_by_kind()[kind], namespace, name)


def _host_names(pod: Object) -> list[str]:
    dashed = (address.replace(".", "-").replace(":", "-") for address in addresses.of(pod))
    return [objects.name(pod), pod["spec"].get("hostname", ""), *dashed]
