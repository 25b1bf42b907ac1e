"""A bundle's `webhookdefinitions` as Services, webhook configurations and CRD conversions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kubectl_rollsafe.kube import objects, webhooks
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.operators.known.olm import deployments
from kubectl_rollsafe.operators.serving import ServingCertificate

_NAME_LABEL = "olm.webhook-description-generate-name"
_PASSED_ON = (
    "rules",
    "failurePolicy",
    "matchPolicy",
    "objectSelector",
    "sideEffects",
    "timeoutSeconds",
    "admissionReviewVersions",
    "reinvocationPolicy",
)
_KINDS = {
    f"{kind.kind.removesuffix('WebhookConfiguration')}AdmissionWebhook": kind
    for kind in webhooks.CONFIGURATIONS
}


@dataclass(frozen=True)
class Served:
    # With the Deployments, whether or not they serve a webhook.
    objects: list[Object] = field(default_factory=list)
    # The bundle's CRDs that gain a conversion webhook.
    crds: dict[Key, Object] = field(default_factory=dict)
    certificates: list[ServingCertificate] = field(default_factory=list)


def of(
    version: Object,
    made: Sequence[Object],
    manifests: Sequence[Object],
    live: Mapping[Key, Object],
    home: str,
    targets: Sequence[str],
) -> Served:
    served, definitions = Served(), objects.dig(version, "spec", "webhookdefinitions") or ()
    crds = {objects.name(obj): obj for obj in manifests if objects.group_kind(obj) == CRD}
    for deployment in made:
        own = [
            each for each in definitions if each.get("deploymentName") == objects.name(deployment)
        ]
        if not own:
            served.objects.append(deployment)
            continue
        service = Key("", "Service", home, f"{objects.name(deployment).replace('.', '-')}-service")
        secret = service._replace(kind="Secret", name=f"{service.name}-cert")
        configurations = [
            _configuration(each, service, live, targets)
            for each in own
            if each.get("type") in _KINDS
        ]
        converted = [
            _converted(crds[name], each, service)
            for each in own
            for name in each.get("conversionCRDs") or ()
            if name in crds
        ]
        mounted = deployments.with_certificate(deployment, secret.name)
        served.objects.extend([mounted, _service(service, deployment, own), *configurations])
        served.crds.update({objects.key(crd): crd for crd in converted})
        trusting = tuple(map(objects.key, (*configurations, *converted)))
        served.certificates.append(ServingCertificate.for_services(secret, [service], trusting))
    return served


def _service(key: Key, deployment: Object, definitions: Sequence[Object]) -> Object:
    targets = {_port(each): each.get("targetPort") or _port(each) for each in definitions}
    ports = [{"name": str(port), "port": port, "targetPort": to} for port, to in targets.items()]
    spec = {"selector": objects.dig(deployment, "spec", "selector", "matchLabels"), "ports": ports}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": key.name}, "spec": spec}


def _configuration(
    definition: Object, service: Key, live: Mapping[Key, Object], targets: Sequence[str]
) -> Object:
    """A webhook configuration. OLM generates its name, so it takes the installed one's."""
    kind, stem = _KINDS[definition["type"]], definition.get("generateName") or ""
    labelled = (k for k, obj in live.items() if objects.labels(obj).get(_NAME_LABEL) == stem)
    name = next((key.name for key in labelled if key.group_kind == kind), stem)
    hook = {name: definition[name] for name in _PASSED_ON if name in definition}
    hook |= {"name": stem, "clientConfig": _client(definition, service)}
    if "" not in targets:
        among = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": list(targets)}
        hook["namespaceSelector"] = {"matchExpressions": [among]}
    metadata = {"name": name, "labels": {_NAME_LABEL: stem}}
    return {
        "apiVersion": f"{kind.group}/v1",
        "kind": kind.kind,
        "metadata": metadata,
        "webhooks": [hook],
    }


def _converted(crd: Object, definition: Object, service: Key) -> Object:
    hook = {
        "clientConfig": _client(definition, service),
        "conversionReviewVersions": definition.get("admissionReviewVersions"),
    }
    return objects.with_value(crd, ("spec", "conversion"), {"strategy": "Webhook", "webhook": hook})


def _client(definition: Object, service: Key) -> Object:
    place = {"name": service.name, "namespace": service.namespace, "port": _port(definition)}
    path = {"path": definition["webhookPath"]} if definition.get("webhookPath") else {}
    return {"service": place | path}


def _port(definition: Object) -> int:
    return int(definition.get("containerPort") or 443)
