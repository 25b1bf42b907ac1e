"""The OpenStack operators' `ObjectHash`, over pod specs, ConfigMaps, Secrets and other hashes."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import gojson, gotypes, objects, paths, revisions, roundtrip, wellknown
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.operators.hashes import contents

CLIENT = GroupKind("client.openstack.org", "OpenStackClient")
METRIC_STORAGE = GroupKind("telemetry.openstack.org", "MetricStorage")
CONFIGMAP = GroupKind("", "ConfigMap")
SECRET = GroupKind("", "Secret")
METRICS = "metric-storage"

# Finds an object of the client's namespace by kind and name.
Find = Callable[[GroupKind, str], Object | None]

# The operator fills in few fields. Naming those, and not the ones that defaults and admission
# add, also undoes admission that nobody here has seen.
_SPEC_FIELDS = ("terminationGracePeriodSeconds", "serviceAccountName")
_CONTAINER_FIELDS = ("name", "command", "args", "env", "volumeMounts", "securityContext")
_CA_BUNDLE = "tls-ca-bundle.pem"
_DEFAULT_MODE = 0o644
_OWN_TOLERATION_SECONDS = 120


def object_hash(value: Any) -> str:
    """`value` must have its keys in the order in which Go writes them."""
    digest = hashlib.sha256(gojson.dumps(value, sort_keys=False).encode()).digest()
    return revisions.safe_encode(f"[{' '.join(map(str, digest))}]")


def pod_spec_hash(spec: Object, minor: int | None = None) -> str:
    """`minor` is that of the API library compiled into the operator, not the cluster's."""
    return object_hash(roundtrip.through(spec, gotypes.named("PodSpec", minor)))


def configmap_hash(configmap: Object) -> str:
    members = {
        "data": _sorted(contents.texts(configmap, "data")),
        "binaryData": _sorted(contents.in_base64(configmap)),
    }
    return object_hash(_set_only(members))


def secret_hash(secret: Object) -> str:
    members = {"data": _sorted(contents.in_base64(secret)), "type": contents.secret_type(secret)}
    return object_hash(_set_only(members))


def inputs_hash(inputs: Mapping[str, str]) -> str:
    """`CONFIG_HASH`: the inputs are hashed in the shape of a container's `env`."""
    return object_hash([_set_only({"name": n, "value": v}) for n, v in sorted(inputs.items())])


def config_hash(manifests: list[Object]) -> str:
    """By the rule of the OpenStackClient among them, or else over every ConfigMap and Secret."""
    known = {(objects.group_kind(obj), objects.name(obj)): obj for obj in manifests}
    if client := next((obj for obj in manifests if objects.group_kind(obj) == CLIENT), None):
        return inputs_hash(client_inputs(client, lambda kind, name: known.get((kind, name))))
    recipes = {CONFIGMAP: configmap_hash, SECRET: secret_hash}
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

    configmap = required(CONFIGMAP, "openStackConfigMap")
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


def rendered_specs(pod: Object, client: Object) -> Iterator[Object]:
    """The specs that the operator may have built to get this live pod, the likeliest first.

    The pod cannot tell whether its `imagePullPolicy` is the operator's or the default. The image
    and the node selector, which admission may rewrite, are taken from the client.
    """
    live = roundtrip.through(pod.get("spec"), gotypes.named("PodSpec"))
    first: Object = next(iter(live.get("containers") or []), {})
    container = {field: first[field] for field in _CONTAINER_FIELDS if field in first}
    container["env"] = _declared_env(container.get("env") or [], client)
    container["volumeMounts"] = _without_token(container.get("volumeMounts") or [])
    spec = {field: live[field] for field in _SPEC_FIELDS if field in live}
    spec["volumes"] = [_undefaulted(volume) for volume in _without_token(live.get("volumes") or [])]
    # Admission gives a pod the same two tolerations, but for 300 seconds.
    spec["tolerations"] = [
        toleration
        for toleration in live.get("tolerations") or []
        if toleration.get("tolerationSeconds") == _OWN_TOLERATION_SECONDS
    ]
    spec["nodeSelector"] = objects.dig(client, "spec", "nodeSelector")
    container["image"] = objects.dig(client, "spec", "containerImage") or first.get("image")

    # The operator began to set the pull policy after it had begun to set tolerations.
    policies = [first.get("imagePullPolicy"), None] if spec["tolerations"] else [None]
    for policy in policies:
        yield {**spec, "containers": [_set_only({**container, "imagePullPolicy": policy})]}


def _declared_env(env: list[Object], client: Object) -> list[Object]:
    """References get defaults on the pod, so the hashed spelling is the client's."""
    own = {"env": objects.dig(client, "spec", "env")}
    checked = roundtrip.through(own, gotypes.named("Container")).get("env", [])
    declared = {entry["name"]: entry for entry in checked}
    return [
        declared.get(entry.get("name"), entry) if "valueFrom" in entry else entry for entry in env
    ]


def _without_token(entries: list[Object]) -> list[Object]:
    return [e for e in entries if not e.get("name", "").startswith(wellknown.TOKEN_VOLUME_PREFIX)]


def _undefaulted(volume: Object) -> Object:
    mode = (paths.ANY, "defaultMode")
    return paths.remove(volume, mode) if paths.get(volume, mode) == _DEFAULT_MODE else volume


def _sorted(values: Mapping[str, str]) -> dict[str, str]:
    return dict(sorted(values.items()))


def _set_only(members: Object) -> Object:
    return {name: value for name, value in members.items() if value}
