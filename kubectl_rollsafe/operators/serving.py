"""The certificate with which an operator serves its webhooks, where another party supplies it."""

from collections.abc import Iterable
from dataclasses import dataclass

from kubectl_rollsafe.kube.objects import Key


@dataclass(frozen=True)
class ServingCertificate:
    """A certificate to issue: the Secret that it goes into, its host names, and who trusts it."""

    secret: Key
    names: tuple[str, ...]
    # The webhook configurations and CRDs that get it as their `caBundle`.
    trusting: tuple[Key, ...] = ()

    @classmethod
    def for_services(
        cls, secret: Key, services: Iterable[Key], trusting: tuple[Key, ...]
    ) -> "ServingCertificate":
        hosts = (f"{service.name}.{service.namespace}.svc" for service in services)
        return cls(secret, tuple(n for h in hosts for n in (h, f"{h}.cluster.local")), trusting)
