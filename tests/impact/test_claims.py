"""Every field is claimed by a rule, is inert for a reason, or is known to be left `unknown`."""

import pytest
import yaml

from kubectl_rollsafe.impact import claims, inert
from kubectl_rollsafe.impact.rules.rule import CREATION, DELETION
from kubectl_rollsafe.kube import gotypes, mergepatch, paths, resources
from tests.support import cli, clusters
from tests.support.builders import built_in, config_map, custom, workload
from tests.support.changes.change import Change
from tests.support.changes.data import STORAGE
from tests.support.plane import definition

ROWS = yaml.safe_load(inert.TABLE.read_text())
POD = {"containers": [{"name": "app", "image": "app:1"}], "restartPolicy": "Never"}
JOB = {"template": {"spec": POD}}
ROLE = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}
TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "other"}
API = {"group": "example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
# The least that a server takes of each kind.
FIELDS = {
    "Job": {"spec": JOB},
    "CronJob": {"spec": {"schedule": "0 0 * * *", "jobTemplate": {"spec": JOB}}},
    "Pod": {"spec": POD},
    "PodTemplate": JOB,
    "Service": {"spec": {"ports": [{"port": 80}]}},
    "RoleBinding": {"roleRef": ROLE},
    "ClusterRoleBinding": {"roleRef": ROLE},
    "APIService": {"spec": API},
    "HorizontalPodAutoscaler": {"spec": {"scaleTargetRef": TARGET, "maxReplicas": 3}},
    "PersistentVolumeClaim": {
        "spec": STORAGE | {"storageClassName": "fast"},
        "status": {"phase": "Bound"},
    },
    "StorageClass": {"provisioner": "example.com/disk"},
}


def sample(kind):
    if kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"):
        return workload(kind)
    if kind == "ReplicationController":
        return built_in(kind, spec=workload()["spec"] | {"selector": {"app": "web"}})
    if kind == "CustomResourceDefinition":
        return definition("example.com", "Widget")
    return config_map({}) if kind == "*" else built_in(kind, **FIELDS.get(kind, {}))


def unclaimed(gotype, at, claimed):
    if any(paths.covers(each, at) for each in claimed):
        return
    is_opened = at in ((), ("spec",)) or any(each[: len(at)] == at for each in claimed)
    if is_opened and gotype.target.kind == "struct":
        for name, field in gotype.target.fields.items():
            yield from unclaimed(field.type, (*at, name), claimed)
    else:
        yield paths.render(at)


def claimed_paths(kind):
    ruled = (paths.parse(c) for c in claims.by_rules(kind) if c not in (CREATION, DELETION))
    return [*ruled, *(path for row in inert.of_kind(kind) for path in row.paths)]


def typed_kinds():
    for resource in resources.builtin():
        obj = {"apiVersion": resource.api_version, "kind": resource.kind}
        yield obj, gotypes.of(obj)


def test_no_field_of_the_type_table_is_forgotten():
    left = {}
    for obj, gotype in typed_kinds():
        kind = obj["kind"]
        not_written = [("apiVersion",), ("kind",), ("metadata",), ("status",)]
        found = set(unclaimed(gotype, (), [*claimed_paths(kind), *not_written]))
        found |= {
            event
            for event in (CREATION, DELETION)
            if event not in claims.by_rules(kind)
            if not inert.covers(obj, is_deleted=event == DELETION)
        }
        if found:
            left.setdefault(kind, set()).update(found)
    listed = yaml.safe_load((cli.ROOT / "tests/data/unjudged.yaml").read_text())
    assert left == {kind: set(words.split()) for kind, words in listed.items()}


def test_each_claim_names_a_field():
    older = {"apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler"}
    for obj, gotype in typed_kinds():
        added = [path for row in inert.of_kind(obj["kind"]) for path in (*row.added, *row.unless)]
        versions = [gotype, *([gotypes.of(older)] if obj["kind"] == older["kind"] else ())]
        for path in claimed_paths(obj["kind"]):
            assert any(gotypes.missing_step(v, path) is None for v in versions), (obj, path)
        assert all(path[0] in (*gotype.fields, "globalDefault") for path in added)


def previewed(tmp_path, change):
    live = clusters.snapshot(tmp_path / "live.json", change.cluster)
    answer = cli.answer(*change.command(tmp_path), "--live", live)
    (item,) = (each for each in answer.report["items"] if each["outcome"] != "none")
    return answer.code, item["outcome"]


def changes_of(row):
    if "example" in row:
        old = sample(row["kinds"][0])
        yield Change([old], [mergepatch.apply(old, row["example"])], 0), "in-place"
    for kind in row["kinds"]:
        if row.get("created"):
            yield Change([], [sample(kind)], 0), "create"
        if row.get("deleted"):
            yield Change([], [], 0, gone=[sample(kind)]), "delete"


@pytest.mark.parametrize("number", range(len(ROWS)), ids=lambda n: ROWS[n]["reason"][:40])
def test_a_row_is_what_lets_its_example_pass(number, tmp_path, monkeypatch):
    row, entries = ROWS[number], inert._entries()
    assert ("example" in row) == ("paths" in row or "added" in row)
    for change, outcome in changes_of(row):
        assert previewed(tmp_path, change) == (0, outcome), change

    monkeypatch.setattr(inert, "_entries", lambda: entries[:number] + entries[number + 1 :])
    monkeypatch.setattr(inert, "of_kind", inert.of_kind.__wrapped__)
    for change, _ in changes_of(row):
        assert previewed(tmp_path, change) == (3, "unknown"), change


@pytest.mark.parametrize(
    ("kind", "path", "said"),
    [
        ("Widget.example.com", "spec..size", "spec..size"),
        ("Widget.example.com", 3, "must be"),
        ("Service", "spec.prots", "prots"),
    ],
)
def test_a_wrong_inert_path_names_the_file_the_key_and_the_cause(tmp_path, kind, path, said):
    profile = tmp_path / "profile.yaml"
    document = {"apiVersion": "rollsafe/v1", "kind": "Profile", "name": "mine"}
    profile.write_text(yaml.safe_dump(document | {"kinds": {kind: {"inert": [path]}}}))
    file = cli.save(tmp_path / "all.json", custom({}))

    result = cli.run("preview", "--live", file, "-f", file, "--profile", profile)

    assert result.returncode == 2
    assert all(word in result.stderr for word in ("profile.yaml", kind, "inert[0]", said))
