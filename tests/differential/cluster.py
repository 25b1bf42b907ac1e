"""Acts cases out in one namespace of a real control plane."""

import json
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any

from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from tests.differential import fields, workloads
from tests.differential.cases import Case, Writer
from tests.support import settling

_STRATEGIC = "application/strategic-merge-patch+json"
# A workload that is not done and has not moved for this long is stuck, as on a pod that is refused.
_STUCK_SECONDS = 5
_PATIENCE_SECONDS = 600
_REST_SECONDS = 1.5


class Sandbox:
    def __init__(self, plane: Any) -> None:
        self.plane = plane
        self.namespace: str = plane.namespace()
        priority = {"metadata": {"name": fields.PRIORITY_CLASS}, "value": 1000}
        plane.request("POST", plane.path("PriorityClass"), priority)
        for name in fields.SERVICE_ACCOUNTS:
            plane.request("POST", plane.path("sa", self.namespace), {"metadata": {"name": name}})

    def set_up(self, cases: Sequence[Case]) -> list[Object]:
        """Plays each case's history, and returns what is live at its end."""
        applied = self.write((c.founder, c.first) for c in cases if "apply" in c.founder.mode)
        for case in cases:
            # Server-side apply refuses some manifests that a create accepts.
            if case.name not in applied:
                self.plane.must("POST", self._url(case.first, named=False), case.first)
        self.settle()
        for case in cases:
            self._interfere(case, case.early)
        self.write((case.founder, case.second) for case in cases if case.second)
        self.settle()
        for case in cases:
            self._interfere(case, case.late)
        return self.settle()

    def _interfere(self, case: Case, patches: Iterable[Object]) -> None:
        for patch in patches:
            scales = "replicas" in patch.get("spec", {})
            url = self._url(case.first, "/scale" if scales else "", manager="third-party")
            self.plane.request("PATCH", url, patch, _STRATEGIC)

    def snapshot(self) -> Path:
        """Everything in the namespace, and the server's version."""
        path: Path = self.plane.folder / f"{self.namespace}-snapshot.json"
        _succeed(self.plane.rollsafe("snapshot", "-n", self.namespace, "--to", path), (0,))
        return path

    def export(self, cases: Sequence[Case]) -> Path:
        """The workloads alone, as `kubectl get` prints them: no pods, revisions or version."""
        path: Path = self.plane.folder / f"{self.namespace}-export.json"
        flags = ("-n", self.namespace, "-o", "json", "--show-managed-fields")
        found = json.loads(self.plane.kubectl("get", ",".join(workloads.KINDS), *flags).stdout)
        names = {case.name for case in cases}
        path.write_text(_stream([obj for obj in found["items"] if objects.name(obj) in names]))
        return path

    def preview(self, cases: Sequence[Case], live: Path) -> dict[str, Object]:
        """What the plugin says of each case, by name, from files and with no cluster to ask."""
        offline = {"KUBECONFIG": self.plane.folder / "no-cluster"}
        items: dict[str, Object] = {}
        for writer, manifests in _grouped((c.writer, c.desired) for c in cases).items():
            flags = ["--live", live, "-n", self.namespace, "--write", writer.mode, *_flags(writer)]
            words = ("preview", "-f", "-", "-o", "json", *flags)
            done = self.plane.rollsafe(*words, stdin=_stream(manifests), env=offline)
            _succeed(done, (0, 1, 3))
            items |= {item["name"]: item for item in json.loads(done.stdout)["items"]}
        return items

    def write(self, writes: Iterable[tuple[Writer, Object]]) -> set[str]:
        """The names of the objects whose write the server accepted."""
        accepted: set[str] = set()
        for writer, manifests in _grouped(writes).items():
            if writer.mode == "merge":
                answers = [self.plane.request("PATCH", self._url(m), m) for m in manifests]
                accepted |= {objects.name(obj) for status, obj in answers if status < 300}
            elif writer.mode == "recreate":
                accepted |= self._recreate(manifests)
            else:
                accepted |= self._kubectl(writer, manifests)
        return accepted

    def _kubectl(self, writer: Writer, manifests: list[Object]) -> set[str]:
        command = {
            "client-apply": ["apply"],
            "server-apply": ["apply", "--server-side", *_flags(writer)],
            "replace": ["replace", f"--field-manager={writer.manager}"],
        }[writer.mode]
        words = (*command, "-n", self.namespace, "-o", "name", "-f", "-")
        done = self.plane.kubectl(*words, stdin=_stream(manifests), check=False)
        return {line.partition("/")[2] for line in done.stdout.split()}

    def _recreate(self, manifests: list[Object]) -> set[str]:
        for manifest in manifests:
            self.plane.must("DELETE", self._url(manifest))
        self.settle(gone={objects.name(manifest) for manifest in manifests})
        answers = [self.plane.request("POST", self._url(m, named=False), m) for m in manifests]
        return {objects.name(obj) for status, obj in answers if status < 300}

    def write_slowly(self, cases: Sequence[Case]) -> tuple[set[str], dict[str, int]]:
        """As `write`, and the fewest ready pods of each case, whose pods get ready one by one."""
        self.plane.slow.add(self.namespace)
        accepted = self.write((case.writer, case.desired) for case in cases)
        lowest: dict[str, int] = {}
        while True:
            pods: dict[str, list[Object]] = {case.name: [] for case in cases}
            for pod in filter(podspecs.is_active, self._pods_at_rest()):
                pods.get(objects.labels(pod).get("app", ""), []).append(pod)
            for name, own in pods.items():
                lowest[name] = min(sum(map(_is_ready, own)), lowest.get(name, len(own)))
            waiting = [pod for own in pods.values() for pod in list(filter(_starts, own))[:1]]
            for pod in waiting:
                self._make_ready(pod)
            if not waiting:
                self.plane.slow.discard(self.namespace)
                return accepted, lowest

    def _pods_at_rest(self) -> list[Object]:
        """Between two pods that get ready, the count only falls, so this is when it is lowest."""
        previous = None
        while True:
            self._wait_for_lull()
            pods: list[Object] = self.plane.list("Pod", self.namespace)
            if previous == (previous := [pod["metadata"]["resourceVersion"] for pod in pods]):
                return pods
            time.sleep(_REST_SECONDS)

    def _make_ready(self, pod: Object) -> None:
        conditions = [{"type": name, "status": "True"} for name in ("ContainersReady", "Ready")]
        url = self.plane.path("Pod", self.namespace, objects.name(pod))
        self.plane.request(
            "PATCH", f"{url}/status", {"status": {"conditions": conditions}}, _STRATEGIC
        )

    def settle(self, gone: Container[str | None] = ()) -> list[Object]:
        """The workloads and their pods, once the controllers have nothing left to do."""
        started = moved = time.monotonic()
        previous = None
        while time.monotonic() < started + _PATIENCE_SECONDS:
            self._wait_for_lull()
            kinds = (*workloads.KINDS, "ReplicaSet")
            found = [obj for kind in kinds for obj in self.plane.list(kind, self.namespace)]
            versions = [obj["metadata"]["resourceVersion"] for obj in found]
            if versions != previous:
                previous, moved = versions, time.monotonic()
            elif not any(objects.labels(obj).get("app") in gone for obj in found) and (
                time.monotonic() > moved + _STUCK_SECONDS or not any(map(settling.pending, found))
            ):
                return found
        raise TimeoutError(f"the controllers did not settle in {self.namespace}")

    def _wait_for_lull(self) -> None:
        """Reading the store's revision costs far less than listing every pod."""
        revision = None
        for _ in range(40):
            listed = self.plane.must("GET", f"{self.plane.path('Node')}?limit=1")
            if revision == (revision := listed["metadata"]["resourceVersion"]):
                return
            time.sleep(0.25)

    def _url(
        self, obj: Object, tail: str = "", named: bool = True, manager: str = "operator"
    ) -> str:
        path = self.plane.path(obj["kind"], self.namespace, objects.name(obj) if named else None)
        return f"{path}{tail}?fieldManager={manager}"


def _is_ready(pod: Object) -> bool:
    conditions = pod["status"].get("conditions", ())
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def _starts(pod: Object) -> bool:
    return pod["status"]["phase"] == "Running" and not _is_ready(pod)


def _grouped(writes: Iterable[tuple[Writer, Object]]) -> dict[Writer, list[Object]]:
    groups = defaultdict(list)
    for writer, manifest in writes:
        groups[writer].append(manifest)
    return groups


def _flags(writer: Writer) -> list[str]:
    """kubectl and the plugin spell these alike."""
    if writer.mode != "server-apply":
        return []
    return [f"--field-manager={writer.manager}", *(["--force-conflicts"] if writer.force else [])]


def _stream(manifests: list[Object]) -> str:
    """Not a List, which kubectl validates by itself and refuses as a whole."""
    return "\n".join(map(json.dumps, manifests))


def _succeed(done: Any, codes: tuple[int, ...]) -> None:
    if done.returncode not in codes or not (done.stdout or done.returncode == 0):
        raise RuntimeError(f"{' '.join(map(str, done.args))}: {done.stderr}")
