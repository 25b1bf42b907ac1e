"""A namespace of running Deployments, and their next release.

kubectl and the real controllers make one Deployment with its ConfigMap, ReplicaSet and pods. The
fleet is copies of their bytes in etcd, on a control plane where no controller competes for the
processor.
"""

import base64
import http.client
import json
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from tests.support.plane import Plane

REPLICAS = 5

_PLURALS = ("deployments", "replicasets", "pods", "configmaps")
_INSTALLED, _NEXT = "1.4.2", "1.5.0"


@dataclass(frozen=True)
class Original:
    namespace: str
    stored: dict[bytes, bytes]
    uids: list[str]

    def copy(self, number: int) -> dict[bytes, bytes]:
        """Each replacement has the length of what it replaces, which keeps protobuf intact."""
        renames = {_name(0): _name(number)} | {uid: str(uuid.uuid4()) for uid in self.uids}

        def renamed(data: bytes) -> bytes:
            for old, new in renames.items():
                data = data.replace(old.encode(), new.encode())
            return data

        return {renamed(key): renamed(value) for key, value in self.stored.items()}


def originals() -> tuple[Original, Original]:
    """What `kubectl apply` leaves, client-side and server-side."""
    with Plane() as plane:
        return _applied(plane, "client"), _applied(plane, "server", "--server-side")


def _applied(plane: Plane, namespace: str, *flags: str) -> Original:
    plane.namespace(namespace)
    for manifest in _config_map(0, _INSTALLED), _deployment(0, _INSTALLED):
        plane.kubectl("apply", "-n", namespace, "-f", "-", *flags, stdin=manifest)
    plane.settle(namespace)
    stored = {
        base64.b64decode(entry["key"]): base64.b64decode(entry["value"])
        for plural in _PLURALS
        for entry in _etcd(plane, "range", _all_of(plural, namespace))["kvs"]
        if _name(0).encode() in base64.b64decode(entry["key"])
    }
    uids = [objects.uid(obj) for plural in _PLURALS for obj in plane.list(plural, namespace)]
    return Original(namespace, stored, uids)


def _etcd(plane: Plane, operation: str, body: Object) -> Any:
    text = json.dumps(body, default=lambda data: base64.b64encode(data).decode())
    with closing(http.client.HTTPConnection("127.0.0.1", plane.servers.etcd_port)) as etcd:
        etcd.request("POST", f"/v3/kv/{operation}", text)
        if (response := etcd.getresponse()).status != 200:
            raise SystemExit(f"etcd refuses a {operation}: {response.read().decode()}")
        return json.load(response)


def _all_of(plural: str, namespace: str) -> Object:
    folder = f"/registry/{plural}/{namespace}".encode()
    return {"key": folder + b"/", "range_end": folder + b"0"}


def changed(size: int) -> set[str]:
    return {_name(number) for number in range(0, size, 10)}


class Fleet:
    def __init__(self, plane: Plane, folder: Path, original: Original) -> None:
        self._plane, self._folder, self._original = plane, folder, original
        self.namespace: str = plane.namespace(original.namespace)
        self.size = 0

    def grow(self, size: int) -> None:
        for number in range(self.size, size):
            entries = self._original.copy(number).items()
            puts = [{"requestPut": {"key": key, "value": value}} for key, value in entries]
            _etcd(self._plane, "txn", {"success": puts})
        self.size = size
        # The API server and the stand-in for the kubelet read them all meanwhile.
        for plural in _PLURALS:
            self._plane.list(plural, self.namespace)

    def next_release(self, size: int) -> Path:
        """A manifest of the first `size` Deployments."""
        newer = changed(size)
        release = [_deployment(n, _NEXT if _name(n) in newer else _INSTALLED) for n in range(size)]
        return self._saved(f"release-{size}.yaml", release)

    def next_config(self, size: int) -> Path:
        """The same Deployments as they are installed, each with a changed ConfigMap."""
        pairs = ((_config_map(n, _NEXT), _deployment(n, _INSTALLED)) for n in range(size))
        return self._saved(f"config-{size}.yaml", [obj for pair in pairs for obj in pair])

    def unrecorded(self, size: int) -> Path:
        """A manifest of that many more ConfigMaps, which are created with no record."""
        made = [_config_map(10_000 * size + number, _INSTALLED) for number in range(size)]
        path = self._saved(f"unrecorded-{size}.yaml", made)
        self._plane.kubectl("create", "-n", self.namespace, "-f", path)
        return path

    def _saved(self, name: str, release: list[Object]) -> Path:
        (self._folder / name).write_text(manifests.dump(release))
        return self._folder / name

    def dump_of_first(self) -> Path:
        """The first Deployment with its ReplicaSet and pods, as kubectl prints them."""
        selection = ("-n", self.namespace, "-l", f"app.kubernetes.io/name={_name(0)}")
        flags = (*selection, "-o", "json", "--show-managed-fields")
        path = self._folder / "live.json"
        path.write_text(self._plane.kubectl("get", ",".join(_PLURALS), *flags).stdout)
        return path


def _name(number: int) -> str:
    return f"service-{number:04}"


def _config_map(number: int, version: str) -> Object:
    data = {"config.yaml": f"server:\n  port: 8080\nschema: {version}\n"}
    metadata = {"name": _name(number)}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def _deployment(number: int, version: str) -> Object:
    name = _name(number)
    selector = {"app.kubernetes.io/name": name}
    labels = selector | {"app.kubernetes.io/part-of": "shop", "team": "checkout"}
    pod = {
        "securityContext": {"runAsNonRoot": True, "fsGroup": 2000},
        "containers": [_application(name, version), _exporter()],
        "volumes": [
            {"name": "config", "configMap": {"name": name}},
            {"name": "tls", "secret": {"secretName": f"{name}-tls"}},
            {"name": "scratch", "emptyDir": {}},
        ],
    }
    annotations = {"prometheus.io/scrape": "true", "prometheus.io/port": "9102"}
    template = {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod}
    spec = {"replicas": REPLICAS, "selector": {"matchLabels": selector}, "template": template}
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


def _application(name: str, version: str) -> Object:
    settings = {"LOG_LEVEL": "info", "PORT": "8080", "DATABASE": f"postgres://db/{name}"}
    password = {"secretKeyRef": {"name": name, "key": "password"}}
    probe = {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 5}
    return {
        "name": "app",
        "image": f"example.com/shop/{name}:{version}",
        "args": ["serve", "--config=/etc/app/config.yaml"],
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [
            *({"name": key, "value": value} for key, value in settings.items()),
            {"name": "PASSWORD", "valueFrom": password},
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        ],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}},
        "readinessProbe": probe,
        "livenessProbe": probe | {"initialDelaySeconds": 10},
        "volumeMounts": [
            {"name": "config", "mountPath": "/etc/app"},
            {"name": "tls", "mountPath": "/etc/tls", "readOnly": True},
            {"name": "scratch", "mountPath": "/tmp"},
        ],
    }


def _exporter() -> Object:
    return {
        "name": "metrics",
        "image": "example.com/shop/exporter:0.26.1",
        "ports": [{"name": "metrics", "containerPort": 9102}],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}},
    }
