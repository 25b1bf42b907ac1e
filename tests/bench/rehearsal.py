"""How soon a rehearsal starts the operator and gives its verdict, and how much memory it takes.

The test operator and the real controllers make a few Widgets with all that belongs to them. The
cluster is copies of those, on a control plane where no controller competes for the processor.
"""

import json
import os
import re
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kubectl_rollsafe.kube import objects as kube
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from tests.support import cli, releases, widget_operator
from tests.support.plane import Plane
from tests.support.widget_operator import renders
from tests.support.widgets import Widgets

_REPLICAS = 3
# A Widget, its ConfigMap, its workload, one revision and the pods.
OBJECTS_PER_WIDGET = 4 + _REPLICAS
_WIDGETS_PER_NAMESPACE = 100
_KINDS = "Widget ConfigMap Deployment StatefulSet ReplicaSet ControllerRevision Pod"
_SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class Measurement:
    # As many as the sandbox was given.
    objects: int
    # From the command's start to the operator's.
    ready_seconds: float
    # The peak of the resident memory of the plugin and all its processes together.
    megabytes: float
    # The whole command.
    seconds: float


def measure(count: int, one_in: int, *options: str) -> Measurement:
    """Rehearses `count` Widgets, of which one in `one_in` rolls. Exits if the answer is wrong."""
    rolling = {number for number in range(count) if number % (2 * one_in) < 2}
    originals = _originals()
    with Plane(controllers=False) as plane, tempfile.TemporaryDirectory() as folder:
        _fill(plane, originals, count, rolling)
        everywhere = [{"name": "EVERYWHERE", "value": "yes"}]
        release = releases.release(releases.NEW_IMAGE, "assorted", env=everywhere)
        manifests = cli.save(Path(folder, "release.json"), *release)
        flags = ("-f", str(manifests), *options, "-o", "json")
        command = ["kubectl", "rollsafe", "rehearse", *flags, "--", *widget_operator.COMMAND]
        out, err = Path(folder, "out"), Path(folder, "err")
        with out.open("w") as stdout, err.open("w") as stderr:
            started = time.monotonic()
            process = subprocess.Popen(command, env=plane.env, stdout=stdout, stderr=stderr)
            ready, peak = _watched(process)
            seconds = time.monotonic() - started
        answer = cli.Answer(cli.Result(process.returncode, out.read_text(), err.read_text()))
    return Measurement(_checked(answer, count, rolling), ready - started, peak / 1e6, seconds)


def _checked(answer: cli.Answer, count: int, rolling: set[int]) -> int:
    """The number of objects in the sandbox, if every Widget has the outcome that is its due."""
    copied = int(re.findall(r"starting Kubernetes \S+ with (\d+) objects", answer.stderr)[0])
    expected = {
        _name(n): ("restart", _REPLICAS) if n in rolling else ("none", 0) for n in range(count)
    }
    found = {
        name: (item["outcome"], item["pods"]["replaced"])
        for name, item in answer.workloads.items()
        if name != widget_operator.MANAGER
    }
    is_whole = copied >= count * OBJECTS_PER_WIDGET and not answer.report["unseen"]
    if not (is_whole and found == expected and answer.report["coverage"]["reached"] == count):
        wrong = sorted(found.items() ^ expected.items())[:4]
        raise SystemExit(f"the rehearsal answered wrongly, as in {wrong}: {answer.stderr}")
    return copied


def _watched(process: "subprocess.Popen[bytes]") -> tuple[float, int]:
    """When the operator was first seen, and the peak bytes, once the process has ended."""
    operator = b"\0".join(map(os.fsencode, widget_operator.COMMAND))
    ready, peak = float("inf"), 0
    while process.poll() is None:
        family = list(_family(process.pid))
        peak = max(peak, sum(size for _, size in family))
        if any(words.startswith(operator) for words, _ in family):
            ready = min(ready, time.monotonic())
        time.sleep(_SAMPLE_SECONDS)
    return ready, peak


def _family(pid: int) -> Iterator[tuple[bytes, int]]:
    """The command line and resident bytes of a process, and of each that descends from it."""
    folder = Path("/proc", str(pid))
    with suppress(OSError):  # it has ended meanwhile
        pages = int((folder / "statm").read_text().split()[1])
        yield (folder / "cmdline").read_bytes(), pages * os.sysconf("SC_PAGE_SIZE")
        for children in folder.glob("task/*/children"):
            with suppress(OSError):
                for child in children.read_text().split():
                    yield from _family(int(child))


def _originals() -> dict[str, list[Object]]:
    """The objects of one Widget, for each kind of workload."""
    with Plane() as plane, tempfile.TemporaryDirectory() as folder:
        namespace = plane.namespace(releases.APPS)
        Widgets(plane, namespace, Path(folder), **{_name(n): _spec(n) for n in (0, 1)})
        made = [obj for kind in _KINDS.split() for obj in plane.list(kind, namespace)]
    return {_spec(n)["kind"]: [o for o in made if _name(n) in kube.name(o)] for n in (0, 1)}


def _fill(plane: Plane, originals: dict[str, list[Object]], count: int, rolling: set[int]) -> None:
    store = Etcd(plane.servers)
    store.learn(plane.install_crd(releases.crd()))
    for name in {releases.HOME, *map(_namespace, range(count))}:
        plane.namespace(name)
    copies = (_copy(originals[_spec(n)["kind"]], n, rolls=n in rolling) for n in range(count))
    store.put(obj for each in copies for obj in each)
    # So that the API server and the stand-in for the kubelet have taken them all in.
    for kind in _KINDS.split():
        plane.list(kind)


def _copy(original: Sequence[Object], number: int, *, rolls: bool) -> Iterator[Object]:
    widget = original[0]
    renamed = kube.with_value(widget, ("metadata", "name"), _name(number))
    old, new = (renders.record(renders.workload(w, renders.Changes())) for w in (widget, renamed))
    renames = {kube.name(widget): _name(number), old: new}
    renames |= {kube.uid(obj): str(uuid.uuid4()) for obj in original}
    text = json.dumps([{**widget, "spec": _spec(number, rolls=rolls)}, *original[1:]])
    # Each pod's token volume has a name of its own, so no two pods have the same containers.
    tokens = set(re.findall(r"kube-api-access-\w+", text))
    renames |= {name: f"kube-api-access-{uuid.uuid4().hex[:5]}" for name in tokens}
    for old, new in renames.items():
        text = text.replace(old, new)
    for obj in json.loads(text):
        yield kube.with_value(obj, ("metadata", "namespace"), _namespace(number))


def _name(number: int) -> str:
    return f"widget-{number:05}"


def _namespace(number: int) -> str:
    return f"team-{number // _WIDGETS_PER_NAMESPACE}"


def _spec(number: int, *, rolls: bool = True) -> Object:
    probe = {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 5}
    settings = {"LOG_LEVEL": "info", "PORT": "8080", "DATA": "/var/lib/widget", "PEERS": "3"}
    server = {
        "name": "app",
        "image": "example.com/widget:1.4.2",
        "args": ["serve", "--config=/etc/widget/config.yaml"],
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [
            *({"name": name, "value": value} for name, value in settings.items()),
            releases.field("POD_NAME", "metadata.name"),
        ],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}},
        "readinessProbe": probe,
        "livenessProbe": probe | {"initialDelaySeconds": 10},
        "volumeMounts": [
            {"name": "config", "mountPath": "/etc/widget"},
            {"name": "data", "mountPath": "/var/lib/widget"},
        ],
    }
    exporter = {
        "name": "metrics",
        "image": "example.com/exporter:0.26.1",
        "ports": [{"name": "metrics", "containerPort": 9102}],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}},
    }
    return {
        "kind": "StatefulSet" if number % 2 else "Deployment",
        "next": "reorder" if rolls else "v1",
        # As most operators do, it writes a workload only if its own record has changed.
        "lazy": True,
        "replicas": _REPLICAS,
        "pod": {"containers": [server, exporter], "securityContext": {"runAsNonRoot": True}},
    }
