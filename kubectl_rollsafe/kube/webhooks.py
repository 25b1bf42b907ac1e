"""The webhooks that admission configurations and CRDs name, and what they cover."""

from collections.abc import Iterator

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource

MUTATING = GroupKind("admissionregistration.k8s.io", "MutatingWebhookConfiguration")
CONFIGURATIONS = (MUTATING, GroupKind(MUTATING.group, "ValidatingWebhookConfiguration"))
POLICIES = tuple(
    GroupKind(MUTATING.group, f"{word}AdmissionPolicy") for word in ("Mutating", "Validating")
)


def converts(crd: Object) -> bool:
    """Whether a webhook converts between the CRD's versions."""
    return bool(objects.dig(crd, "spec", "conversion", "strategy") == "Webhook")


def clients(obj: Object) -> list[Object]:
    """Each `clientConfig` of a webhook configuration, or of a CRD's conversion."""
    kind = objects.group_kind(obj)
    hooks = obj.get("webhooks") or () if kind in CONFIGURATIONS else ()
    if kind == CRD and converts(obj):
        hooks = [objects.dig(obj, "spec", "conversion", "webhook")]
    return [client for hook in hooks if (client := objects.dig(hook, "clientConfig"))]


def services(obj: Object) -> Iterator[Key]:
    for client in clients(obj):
        if service := client.get("service"):
            yield Key("", "Service", service.get("namespace") or "", service.get("name") or "")


def covers(rule: Object, resource: Resource, operations: tuple[str, ...] = ("UPDATE",)) -> bool:
    """Whether the rule may cover the resource. Versions and selectors only narrow it."""
    return (
        not {"*", *operations}.isdisjoint(rule.get("operations") or ())
        and not {"*", resource.group}.isdisjoint(rule.get("apiGroups") or ())
        and not {"*", "*/*", resource.plural, f"{resource.plural}/*"}.isdisjoint(
            rule.get("resources") or ()
        )
    )
