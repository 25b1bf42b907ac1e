"""The OpenStack operators' `ObjectHash`, over pod specs, ConfigMaps, Secrets and other hashes."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import gojson, gotypes, objects, revisions, roundtrip
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.secrets import SECRET
from kubectl_rollsafe.operators.hashes import contents

CLIENT = GroupKind("client.openstack.org", "OpenStackClient")
METRIC_STORAGE = GroupKind("telemetry.openstack.org", "MetricStorage")
METRICS = "metric-storage"

# Finds an object of the client's namespace by kind and name.
Find = Callable[[GroupKind, str], Object | None]

_CA_BUNDLE = "tls-ca-bundle.pem"


def object_hash(value: Any) -> str:
    """The hash of a value whose keys are in the order in which Go writes them."""
    digest = hashlib.sha256(gojson.dumps(value, sort_keys=False).encode()).digest()
    return revisions.safe_encode(f"[{' '.join(map(str, digest))}]")


def pod_spec_hash(spec: Object, minor: int | None = None) -> str:
    """The spec's hash. `minor` is that of the operator's API library, not the cluster's."""
    return object_hash(roundtrip.through(spec, gotypes.named("PodSpec", minor)))


def configmap_hash(configmap: Object) -> str:
    members = {
        "data": _sorted(contents.texts(configmap, "data")),
        "binaryData": _sorted(contents.in_base64(configmap)),
    }
    return object_hash(set_only(members))


def secret_hash(secret: Object) -> str:
    members = {"data": _sorted(contents.in_base64(secret)), "type": contents.secret_type(secret)}
    return object_hash(set_only(members))


def inputs_hash(inputs: Mapping[str, str]) -> str:
    """`CONFIG_HASH`: the inputs are hashed in the shape of a container's `env`."""
    return object_hash([set_only({"name": n, "value": v}) for n, v in sorted(inputs.items())])


def config_hash(manifests: list[Object]) -> str:
    """`CONFIG_HASH`, by the OpenStackClient among them, or else of all their config."""
    known = {(objects.group_kind(obj), objects.name(obj)): obj for obj in manifests}
    if client := next((obj for obj in manifests if objects.group_kind(obj) == CLIENT), None):
        return inputs_hash(client_inputs(client, lambda kind, name: known.get((kind, name))))
    recipes = {contents.CONFIG_MAP: configmap_hash, SECRET: secret_hash}
    return inputs_hash(
        {name: recipes[kind](obj) for (kind, name), obj in known.items() if kind in recipes}
    )


def client_inputs(client: Object, find: Find) -> dict[str, str]:
    """What goes into the `CONFIG_HASH` of an OpenStackClient's pod."""

    def required(kind: GroupKind, field: str) -> Object:
        name = str(objects.dig(client, "spec", field) or "")
        found = find(kind, name)
        if found is None:
            raise UndecidedError(
                f"{kind.kind.lower()}/{name}, named by spec.{field}, was not found",
                "Supply that object too.",
            )
        return found

    configmap = required(contents.CONFIG_MAP, "openStackConfigMap")
    secret = required(SECRET, "openStackConfigSecret")
    inputs = {objects.name(configmap): configmap_hash(configmap)}
    inputs[objects.name(secret)] = secret_hash(secret)
    if objects.dig(client, "spec", "caBundleSecretName"):
        bundle = required(SECRET, "caBundleSecretName")
        inputs[objects.name(bundle)] = object_hash([contents.in_base64(bundle).get(_CA_BUNDLE)])
    if storage := find(METRIC_STORAGE, METRICS):
        secured = objects.dig(storage, "spec", "prometheusTls", "secretName") is not None
        inputs["PrometheusTls"] = "true" if secured else "false"
    return inputs


def _sorted(values: Mapping[str, str]) -> dict[str, str]:
    return dict(sorted(values.items()))


def set_only(members: Object) -> Object:
    return {name: value for name, value in members.items() if value}
