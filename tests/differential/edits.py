"""What a new release does to a manifest, and what other parties do to the live object."""

from collections.abc import Callable, Iterator
from random import Random
from typing import Any

from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from tests.differential import fields, workloads
from tests.differential.fields import Draw

Edit = Callable[[Random, Object], None]

# Values that spell out a default, or say nothing at length.
_IDLE_IN_POD: Object = {
    "dnsPolicy": "ClusterFirst",
    "securityContext": {},
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "hostNetwork": False,
    "tolerations": [],
    "nodeSelector": {},
    "imagePullSecrets": None,
    "affinity": {},
    "enableServiceLinks": True,
    "priorityClassName": "",
}
_IDLE_IN_CONTAINER: Object = {
    "resources": {},
    "env": [],
    "args": None,
    "volumeMounts": None,
    "securityContext": {},
    "terminationMessagePolicy": "File",
    "imagePullPolicy": "IfNotPresent",
    "tty": False,
}
_MISTAKES: list[Object] = [
    {"volumeMounts": [{"name": "missing", "mountPath": "/missing"}]},
    {"resources": {"requests": {"cpu": "4"}, "limits": {"cpu": "3"}}},
    {"livenessProbe": {"exec": {"command": ["true"]}, "tcpSocket": {"port": 80}}},
    {
        "env": [
            {"name": "X", "value": "1", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
        ]
    },
    {"env": [{"name": "WORKERS", "value": 4}]},
    {"ports": [{"containerPort": 7000, "name": "a-name-that-is-too-long"}]},
    {"imagePullPolicy": "Sometimes"},
]


def next_release(rng: Random, manifest: Object, *, mistakes: bool = True) -> Object:
    """A copy with up to three edits. With `mistakes`, some are ones that the server refuses."""
    result: Object = objects.clone(manifest)
    count = rng.choice((0, 1, 1, 1, 1, 2, 2, 3))
    for edit in rng.choices(list(_EDITS), list(_EDITS.values()), k=count):
        edit(rng, result)
    result = workloads.reconciled(result)
    if mistakes and rng.random() < 0.05:
        _mistake(rng, result)
    return result


def _spec(manifest: Object) -> Object:
    spec: Object = podspecs.template(manifest)["spec"]
    return spec


def _any_container(rng: Random, manifest: Object) -> Object:
    return rng.choice(list(podspecs.containers(_spec(manifest))))


def _redraw(rng: Random, holder: Object, table: dict[str, Draw]) -> None:
    """Adds, removes or changes one field; of a list or a struct, often just one member."""
    present = [name for name in table if holder.get(name)]
    name = rng.choice(present if present and rng.random() < 0.65 else list(table))
    old, new = holder.get(name), table[name](rng)
    chance = rng.random()
    if old and chance < 0.2:
        del holder[name]
    elif old and isinstance(old, list | dict) and chance < 0.4:
        del old[rng.choice(list(old) if isinstance(old, dict) else range(len(old)))]
    elif old and isinstance(old, list) and chance < 0.8:
        others = [entry for entry in old if _identity(entry) != _identity(new[0])]
        others.insert(rng.randint(0, len(others)), new[0])
        holder[name] = others
    else:
        holder[name] = new


def _identity(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    keys = ("containerPort", "name", "ip", "topologyKey", "key")
    return next((entry[key] for key in keys if key in entry), entry)


def _nested(value: Any) -> Iterator[Any]:
    """Every map and list in a value."""
    if isinstance(value, dict | list):
        yield value
        for child in value.values() if isinstance(value, dict) else value:
            yield from _nested(child)


def _image(rng: Random, manifest: Object) -> None:
    _any_container(rng, manifest)["image"] = fields.IMAGE(rng)


def _container_field(rng: Random, manifest: Object) -> None:
    container = _any_container(rng, manifest)
    probed = fields.PROBED if container in _spec(manifest)["containers"] else {}
    _redraw(rng, container, fields.CONTAINER | probed)


def _pod_field(rng: Random, manifest: Object) -> None:
    _redraw(rng, _spec(manifest), fields.POD)


def _sidecar(rng: Random, manifest: Object) -> None:
    group, draw = rng.choice(
        [("containers", workloads.container), ("initContainers", workloads.init_container)]
    )
    entries = _spec(manifest).setdefault(group, [])
    if len(entries) > (group == "containers") and rng.random() < 0.6:
        entries.pop()
    elif all(entry["name"] != f"extra-{group.lower()}" for entry in entries):
        entries.insert(rng.randint(0, len(entries)), draw(rng, f"extra-{group.lower()}"))


def _reorder(rng: Random, manifest: Object) -> None:
    if lists := [v for v in _nested(_spec(manifest)) if isinstance(v, list) and len(v) > 1]:
        rng.shuffle(rng.choice(lists))


def _respell(rng: Random, manifest: Object) -> None:
    for holder in _nested(manifest["spec"]):
        for name in ("cpu", "memory", "storage", "sizeLimit"):
            if isinstance(holder, dict) and name in holder and rng.random() < 0.6:
                rows = (row for row in fields.SPELLINGS if holder[name] in row)
                holder[name] = rng.choice(next(rows, (holder[name],)))


def _say_nothing(rng: Random, manifest: Object) -> None:
    pairs = (_spec(manifest), _IDLE_IN_POD), (_any_container(rng, manifest), _IDLE_IN_CONTAINER)
    for holder, idle in pairs:
        for name in rng.sample(list(idle), 2):
            if name not in holder:
                holder[name] = objects.clone(idle[name])
            elif holder[name] == idle[name]:
                del holder[name]


def _relabel(rng: Random, holder: Object) -> None:
    metadata = holder["metadata"]
    if rng.random() < 0.5:
        metadata["annotations"] = fields.ANNOTATIONS(rng)
    else:
        selected = {k: v for k, v in objects.labels(holder).items() if k == "app"}
        metadata["labels"] = selected | fields.LABELS(rng)


def _setting(rng: Random, manifest: Object) -> None:
    if settings := workloads.SETTINGS[manifest["kind"]]:
        name = rng.choice([*settings, *list(settings)[:2]])
        if name in manifest["spec"] and rng.random() < 0.3:
            del manifest["spec"][name]
        else:
            manifest["spec"][name] = settings[name](rng)


def _pause(rng: Random, manifest: Object) -> None:
    if manifest["kind"] == "Deployment":
        manifest["spec"]["paused"] = not manifest["spec"].get("paused") and rng.random() < 0.8


def _mistake(rng: Random, manifest: Object) -> None:
    chance = rng.random()
    if chance < 0.15:
        podspecs.template(manifest)["metadata"]["labels"]["version"] = "1.2.3+build"
    elif chance < 0.3 and manifest["kind"] != "Pod":
        manifest["spec"]["selector"]["matchLabels"]["part"] = "core"
        podspecs.template(manifest)["metadata"]["labels"]["part"] = "core"
    else:
        _any_container(rng, manifest).update(objects.clone(rng.choice(_MISTAKES)))


_EDITS: dict[Edit, int] = {
    _image: 2,
    _container_field: 6,
    _pod_field: 5,
    _sidecar: 1,
    _reorder: 2,
    _respell: 4,
    _say_nothing: 4,
    _relabel: 3,
    lambda rng, manifest: _relabel(rng, podspecs.template(manifest)): 1,
    _setting: 6,
    _pause: 2,
}


def interference(rng: Random, manifest: Object) -> Object:
    """A strategic merge patch of the kind that people, injectors and autoscalers send."""
    main = _spec(manifest)["containers"][0]["name"]
    on_object: list[Object] = [
        {"metadata": {"labels": {"cost-center": "42"}}},
        {"metadata": {"annotations": {"note": "edited"}}},
    ]
    in_pods: list[Object] = [
        {
            "metadata": {
                "annotations": {"kubectl.kubernetes.io/restartedAt": "2025-01-02T03:04:05Z"}
            }
        },
        {"spec": {"containers": [{"name": main, "image": "mirror.example.com/db/server:hotfix"}]}},
    ]
    if manifest["kind"] == "Pod":
        return rng.choice(on_object + in_pods)
    in_pods += [
        {"spec": {"containers": [{"name": main, "env": [{"name": "TRACE", "value": "1"}]}]}},
        {"spec": {"containers": [{"name": main, "env": [{"name": "HEAP", "value": "4g"}]}]}},
        {"spec": {"containers": [{"name": main, "resources": {"requests": {"cpu": "250m"}}}]}},
        {"spec": {"containers": [{"name": "mesh-proxy", "image": "example/proxy:1"}]}},
        {"spec": {"volumes": [{"name": "mesh-certs", "emptyDir": {}}]}},
        {"spec": {"tolerations": [{"key": "maintenance", "operator": "Exists"}]}},
    ]
    scaled = [] if manifest["kind"] == "DaemonSet" else [{"replicas": n} for n in (0, 3)]
    specs: list[Object] = [*({"template": patch} for patch in in_pods), *scaled]
    return rng.choice([*on_object, *({"spec": spec} for spec in specs), hold(rng, manifest)])


def hold(rng: Random, manifest: Object) -> Object:
    """A patch that keeps a workload's pods from being replaced."""
    if manifest["kind"] == "Deployment":
        return {"spec": {"paused": True}}
    strategy: Object = {"type": "OnDelete", "rollingUpdate": None}
    if manifest["kind"] == "StatefulSet" and rng.random() < 0.6:
        strategy = {"type": "RollingUpdate", "rollingUpdate": {"partition": rng.randint(1, 2)}}
    return {"spec": {"updateStrategy": strategy}}
