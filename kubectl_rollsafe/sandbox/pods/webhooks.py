"""Tells whether the API server could call the webhooks that are in force."""

import socket
import ssl
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kubectl_rollsafe.kube import objects, secrets, webhooks
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.record.mirror import Mirror


class Webhook(NamedTuple):
    # Such as "the webhook default.example.com".
    title: str
    service: Key
    port: int
    authority: bytes


def in_force(mirror: Mirror) -> Iterator[Webhook]:
    """The cluster's webhooks that are reached through a Service."""
    for kind in webhooks.CONFIGURATIONS:
        for configuration in mirror.of_kind(kind):
            for hook in configuration.get("webhooks") or ():
                yield from _reached(f"the webhook {hook['name']}", hook["clientConfig"])
    for crd in filter(copying.converts, mirror.of_kind(CRD)):
        settings = objects.dig(crd, "spec", "conversion", "webhook", "clientConfig") or {}
        yield from _reached(f"the conversion webhook of {objects.name(crd)}", settings)


def failure(hook: Webhook, port: int, connect: Callable[[int], socket.socket]) -> str | None:
    """Why the API server could not call the webhook, or None.

    TLS is checked too: under `failurePolicy: Ignore`, a bad certificate would go unnoticed.
    """
    name = f"{hook.service.name}.{hook.service.namespace}.svc"
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As Go, which trusts any certificate of the bundle.
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    context.hostname_checks_common_name = False
    try:
        connection = connect(port)
    except OSError:
        return f"nothing listens on port {port}"
    with connection:
        try:
            context.load_verify_locations(cadata=hook.authority.decode())
        except (OSError, ValueError):
            return "its caBundle holds no certificate"
        try:
            context.wrap_socket(connection, server_hostname=name).close()
        except ssl.SSLCertVerificationError as error:
            return f"its certificate is not trusted for {name} ({error.verify_message})"
        except OSError:
            return f"port {port} does not answer with TLS"
    return None


def _reached(title: str, settings: Object) -> Iterator[Webhook]:
    if service := settings.get("service"):
        key = Key("", "Service", service["namespace"], service["name"])
        yield Webhook(
            title, key, service.get("port", 443), secrets.decoded(settings.get("caBundle"))
        )
