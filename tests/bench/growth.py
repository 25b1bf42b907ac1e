"""Work on files whose cost must grow no faster than its input. It needs no control plane.

Each function takes a folder and a scale, 1 or 10, saves the input there and gives the command.
"""

import base64
import json
import os
import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from kubectl_rollsafe.kube import objects, secrets
from kubectl_rollsafe.kube.objects import Object
from tests.bench.timing import Command
from tests.support import builders, changes, cli, clusters
from tests.support.changes import admission, schemas, traffic
from tests.support.changes.change import Change
from tests.support.plane import definition

Work = Callable[[Path, int], Command]

_POD = builders.built_in("Pod", "stray", spec=builders.workload()["spec"]["template"]["spec"])
_CONFIG = builders.config_map({"values.yaml": "a: 1"})
_STALLED = clusters.running(builders.mounting(_CONFIG))[0]
_STALLED["status"]["updatedReplicas"] = 1
_APP = builders.custom(
    {"valuesFrom": [{"kind": "ConfigMap", "name": "config"}]},
    "HelmRelease",
    group="helm.toolkit.fluxcd.io",
)
_NEW_WEB = traffic.web(("http", 8080), ("metrics", 9100), image="app:2")
_TEAM = builders.built_in("Namespace", "team")
_FROM_TEAM = traffic.allow(80, peers=[{"namespaceSelector": {"matchLabels": {"of": "team"}}}])

# For each module of the judge's catalog, a change that it decides, or the name of one in the tests.
RULES: dict[str, Change | str] = {
    "ownership": Change([traffic.WEB, _POD], [builders.labelled(_POD, {"app": "web"})], 1),
    "garbage": "workloads: a Role that owns a claim goes",
    "references": "config: a CronJob's config goes",
    "resumptions": Change([_STALLED], [_CONFIG], 1, flags=("--allow-new",)),
    "nodes": "workloads: a DaemonSet leaves a node",
    "availability": "traffic: a Service selects one pod of a roll by its name",
    "services": "traffic: the pods leave the target",
    "routes": "traffic: an Ingress changes its host",
    "policies": "traffic: a policy narrows who may connect",
    "data": "data: another claim takes its place",
    "dependencies": "config: a bare pod's config goes",
    "rights": "rights: a verb goes under the same image",
    "schemas": "schemas: a stored field goes",
    "labels": Change(
        [builders.labelled(_TEAM, {"of": "team"}), traffic.policy(ingress=[_FROM_TEAM])],
        [_TEAM],
        3,
        {"namespace/team": ["not-judged"]},
    ),
    "handedits": "config: an edit is undone",
    "inputs": Change(
        [_CONFIG, _APP],
        [builders.config_map({"values.yaml": "a: 2"})],
        3,
        {"configmap/config": ["not-seen"]},
    ),
    "autoscalers": "workloads: an autoscaler's maximum falls",
    "refusals": "admission: larger pods do not fit the quota",
    "checks": Change(
        [traffic.WEB],
        [admission.webhook(admission.VALIDATING, failurePolicy="Ignore"), _NEW_WEB],
        1,
        {"deployment/web": ["not-seen"]},
    ),
    "deadlocks": "admission: a webhook must admit its only pod",
    "untried": "admission: a mutating webhook covers two workloads",
    "stalls": "workloads: a surge needs a claim on a second node",
}
# A cluster has few of these, however many workloads it has.
_SHARED = re.compile("Node|CustomResourceDefinition|ResourceQuota|.*WebhookConfiguration")


def multiplied(change: Change, count: int) -> Change:
    """The change with many more like it, under other names, in the same namespace."""
    made = (*change.old, *change.new, *change.gone)
    names = {objects.name(obj) for obj in made if not _SHARED.fullmatch(obj["kind"])}
    words = re.compile(rf"\b(?:{'|'.join(sorted(names, key=len, reverse=True)) or '(?!)'})\b")

    def renamed(value: Any, number: int) -> Any:
        if isinstance(value, dict):
            return {key: renamed(each, number) for key, each in value.items()}
        if isinstance(value, list):
            return [renamed(each, number) for each in value]
        is_text = isinstance(value, str) and not value.startswith("{")
        return words.sub(rf"\g<0>{number}x", value) if is_text else value

    def many(found: list[Object]) -> list[Object]:
        own = [o for o in found if objects.name(o) in names and not _SHARED.fullmatch(o["kind"])]
        return [*found, *(renamed(obj, number) for number in range(1, count) for obj in own)]

    return replace(change, old=many(change.old), new=many(change.new), gone=many(change.gone))


def _of_change(change: Change, folder: Path, scale: int) -> Command:
    """The first copy must get the findings that it gets alone."""
    change = multiplied(change, 100 * scale)
    live = clusters.snapshot(folder / "live.json", change.cluster)

    def is_right(text: str) -> bool:
        answer = cli.Answer(cli.Result(0, text, ""))
        wanted = change.findings.items()
        return all({*codes} <= cli.findings(answer.item(name)).keys() for name, codes in wanted)

    words = ("rollsafe", *change.command(folder), "--live", live, "-o", "json")
    return Command(words, change.code, is_right)


def _diff(folder: Path, old: list[Object], new: list[Object], changed: int) -> Command:
    live = clusters.snapshot(folder / "live.json", old)
    flags = ("--live", live, "-f", cli.save(folder / "new.json", *new), "--write", "replace")
    words = ("rollsafe", "preview", "-n", "prod", *flags, "-o", "diff")
    return Command(words, 0, lambda text: len(re.findall(r"(?m)^\+ ", text)) == changed)


def _dashboard(folder: Path, scale: int) -> Command:
    def config(first: int) -> Object:
        target = {"expr": "sum(rate(requests_total[5m]))", "refId": "A", "legendFormat": "all"}
        fixed = {"type": "timeseries", "datasource": "metrics", "targets": [target] * 2}
        panels = [
            {"id": n, "gridPos": {"h": 8, "w": 12, "x": 0, "y": 8 * n}, **fixed}
            for n in range(first, first + 200 * scale)
        ]
        text = json.dumps({"panels": panels}, indent=2)
        return dict(builders.config_map({"dashboard.json": text}))

    return _diff(folder, [builders.placed(config(1))], [config(2)], 400 * scale)


def _crds(folder: Path, scale: int) -> Command:
    def crd(number: int, word: str) -> Object:
        def field(n: int) -> Object:
            said = f"{word if n % 20 == 0 else 'Sets'} option {n % 500}. {'More on that. ' * 13}"
            return {"type": "string", "description": said.strip()}

        groups = {
            f"group{g}": {"type": "object", "properties": {f"f{n}": field(n) for n in range(100)}}
            for g in range(80)
        }
        spec = {"type": "object", "properties": groups}
        found: Object = definition(
            "example.com", f"Widget{number}", {"type": "object", "properties": {"spec": spec}}
        )
        return found

    old, new = ([crd(number, word) for number in range(scale)] for word in ("Sets", "Picks"))
    return _diff(folder, old, new, 400 * scale)


def _owners(command: str, folder: Path, scale: int) -> Command:
    chain = [builders.placed(builders.custom({}, name="w0"))]
    for number in range(1, 200 * scale):
        own = builders.workload(name=f"w{number}", replicas=0)
        chain.append(builders.owned(builders.placed(own), chain[-1]))
    live = ("--live", clusters.snapshot(folder / "live.json", chain), "-n", "prod", "-o", "json")
    if command == "inspect":
        return Command(("rollsafe", command, *live), 0, lambda t: t.count('"Widget/w0"') == number)
    words = ("rollsafe", command, "deployment/w1", *live, "--to", folder / "saved.json")
    return Command(words, 0, lambda text: json.loads(text)["objects"] == len(chain))


def _versioned(version: str) -> Object:
    labels = {"app.kubernetes.io/version": version}
    found: Object = builders.labelled(traffic.WEB, labels, *traffic.TEMPLATE)
    return found


_RESELECTED = traffic.service(selector={"app": "web", "tier": "front"})
WORK: dict[str, Work] = {
    "preview -o diff, a dashboard of 1 MB": _dashboard,
    "preview -o diff, 10 CRDs of 2 MB": _crds,
    "preview, 1000 new selectors": partial(
        _of_change, Change([traffic.TIERED, traffic.SERVICE], [_RESELECTED], 0)
    ),
    "preview, 1000 new version labels": partial(
        _of_change, Change([_versioned("1"), traffic.SERVICE], [_versioned("2")], 0)
    ),
    "preview, 1000 workloads beside a CRD": partial(
        _of_change,
        Change(
            [schemas.crd(), traffic.WEB],
            [schemas.crd(), _NEW_WEB],
            0,
        ),
    ),
    "inspect, a chain of 2000 owners": partial(_owners, "inspect"),
    "snapshot, a chain of 2000 owners": partial(_owners, "snapshot"),
    **{
        f"preview, 1000 times for the rule {rule}": partial(
            _of_change, changes.ALL[change] if isinstance(change, str) else change
        )
        for rule, change in RULES.items()
    },
}


def beside_helm_records(folder: Path) -> Command:
    """A preview of one object, with 500 records of 100 KB in the files."""

    def record(number: int) -> Object:
        data = {"release": base64.b64encode(b"\x1f\x8b" + os.urandom(75_000)).decode()}
        made = builders.secret(data, f"sh.helm.release.v1.app{number}.v1")
        found: Object = builders.placed(builders.labelled(made, {"owner": "helm"}))
        return found

    account = builders.built_in("ServiceAccount")
    held = [builders.applied(account), *map(record, range(500))]
    live = clusters.snapshot(folder / "live.json", held)
    new = cli.save(folder / "new.json", builders.labelled(account, {"a": "b"}))
    words = ("rollsafe", "preview", "--live", live, "-f", new)
    return Command(words, 0, lambda text: "1 changed in place" in text)


def guesses_a_second() -> float:
    """Wrong ones, at one value of a snapshot, on one core."""
    digest, started = secrets.digest(b"right", "salt"), time.process_time()
    wrong = sum(not secrets.is_digest_of(digest, str(guess).encode()) for guess in range(100))
    return wrong / (time.process_time() - started)


def snapshot_of_secrets(folder: Path) -> Command:
    """Of 5,000 Secrets, each with a user name, a password and a URL."""

    def login(number: int) -> Object:
        password = os.urandom(12).hex()
        data = {"user": f"app{number}", "password": password, "url": f"db://app:{password}@db/a"}
        found: Object = builders.applied(builders.secret(data, f"login-{number}"))
        return found

    live = cli.save(folder / "live.json", *map(login, range(5000)))
    words = ("rollsafe", "snapshot", "--live", live, "--to", folder / "saved.json", "-o", "json")
    return Command(words, 0, lambda text: json.loads(text)["objects"] == 5000)
