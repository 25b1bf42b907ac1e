"""The IP addresses at which a Pod or a Service is reached."""

import ipaddress
from contextlib import suppress

from kubectl_rollsafe.kube import objects, podspecs, services
from kubectl_rollsafe.kube.objects import Object


def of(obj: Object) -> list[str]:
    """The object's addresses, the main one first. Empty unless it is a Pod or a Service."""
    kind = objects.group_kind(obj)
    if kind not in (podspecs.POD, services.SERVICE):
        return []
    spec, status = obj.get("spec") or {}, obj.get("status") or {}
    entries = status.get("podIPs") or objects.dig(status, "loadBalancer", "ingress") or ()
    texts = [status.get("podIP"), spec.get("clusterIP"), *(spec.get("clusterIPs") or ())]
    texts += [*(spec.get("externalIPs") or ()), *(entry.get("ip") for entry in entries)]
    found = []
    for text in texts:
        with suppress(ValueError):  # such as a headless Service's "None"
            found.append(str(ipaddress.ip_address(text or "")))
    return list(dict.fromkeys(found))
