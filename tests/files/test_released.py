"""What a released version wrote still opens, whole, and does its job."""

import json
from dataclasses import replace

import pytest
import yaml

from kubectl_rollsafe.cli import options
from kubectl_rollsafe.files import approvals, reports, snapshots
from kubectl_rollsafe.files.approvals import Approval
from kubectl_rollsafe.files.reports import SavedItem
from kubectl_rollsafe.kube import lastapplied, objects
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.operators.profiles.model import ConfigRule, RecreateWhen, StoredHash
from tests.support import cli

FOLDER = cli.ROOT / "tests" / "data" / "released" / "20f35f1"
LATER = FOLDER.with_name("8220976")
BEFORE, AFTER = FOLDER / "before.json", FOLDER / "after.json"
PREVIEW = ("preview", "--live", BEFORE, "-f", FOLDER / "desired.yaml")
VERIFY = ("verify", BEFORE, "--live", AFTER)
VOLUMES = "spec.template.spec.volumes"


@pytest.mark.parametrize("path", [BEFORE, AFTER, LATER / "before.json"])
def test_a_snapshot_loses_nothing_when_read_and_written(tmp_path, path):
    snapshots.write(snapshots.read(str(path)), tmp_path / "again.json")
    again, released = (json.loads(file.read_text()) for file in (tmp_path / "again.json", path))
    assert again["items"] == released["items"]
    assert again["rollsafe"].items() >= released["rollsafe"].items()


def test_the_snapshots_show_what_rolled():
    answer = cli.answer(*VERIFY)
    web = answer.item("deployment/web")
    assert (answer.code, answer.report["unseen"]) == (1, [])
    assert (web["outcome"], web["pods"]["replaced"]) == ("restart", 2)
    assert cli.causes(web) == {VOLUMES: "reordered"}


@pytest.mark.parametrize(("name", "kind"), [("preview", "Preview"), ("rehearsal", "Rehearsal")])
def test_a_report_is_a_prediction(name, kind):
    path = FOLDER / f"{name}.json"
    report = reports.read(str(path))
    web = SavedItem(Key("apps", "Deployment", "shop", "web"), "restart", 2, True, False)
    assert (report.kind, report.items[0], report.left_out) == (kind, web, ())
    assert len(report.items) == len(json.loads(path.read_text())["items"])

    assert cli.answer(*VERIFY, "--expect", path).report["asPredicted"] is True
    unchanged = cli.answer("verify", AFTER, "--live", AFTER, "--expect", path)
    assert "prediction-unmet" in cli.findings(unchanged.item("deployment/web"))


def test_the_undo_file_takes_its_record_back(plane, namespace, tmp_path):
    saved = snapshots.read(str(BEFORE)).objects
    (settings,) = (obj for obj in saved if objects.name(obj) == "settings")
    metadata = {"name": "settings", "annotations": objects.annotations(settings)}
    assert lastapplied.ANNOTATION in metadata["annotations"]
    made = plane.create({**settings, "metadata": metadata}, namespace)
    # An entry names its object by uid, which no other cluster can repeat.
    text = (FOLDER / "undo.json").read_text().replace(objects.uid(settings), objects.uid(made))
    (tmp_path / "undo.json").write_text(text.replace('"shop"', f'"{namespace}"'))

    cluster = ("--kubeconfig", plane.kubeconfig, "-n", namespace)
    answer = cli.answer("backfill", *cluster, "--undo", tmp_path / "undo.json", "--apply")

    assert answer.code == 0
    assert objects.annotations(plane.get("ConfigMap", "settings", namespace)) == {}


def test_every_key_of_the_profile_keeps_its_meaning():
    profile = options.load_profile(str(FOLDER / "profile.yaml"))
    assert (profile.name, profile.family) == ("widgets", "vector-operator")
    assert profile.description == "Every key of the format"
    pause = profile.pause_command({"kind": "Widget", "name": "web"}, "shop")
    assert pause == "kubectl -n shop annotate widget web paused=true"
    top = profile.default
    kinds = [profile.kinds[kind] for kind in ("Pod", "Job.batch", "Service", "InstanceSet")]
    assert (top.write, top.rollout, top.config.effect) == ("replace", "kubernetes", "reload")
    assert kinds == [
        replace(
            top,
            pair_by=("widget",),
            compare="three-way",
            annotation="example.com/last-applied",
            compare_options=("IgnoreStatusFields", "IgnoreField:status"),
            ignore=(("spec", "nodeSelector"),),
            merge_tolerations=True,
            write="recreate",
            recreate_when=RecreateWhen(
                True, ("spec", "restartSelector"), ("status", "pods", "{widget}"), "Ready"
            ),
            rollout="unmodelled",
        ),
        replace(
            top,
            compare="hash",
            hashes=(
                StoredHash(("status", "hash"), "owner", "openstack-podspec", 29),
                StoredHash(("metadata", "annotations", "digest"), "self"),
            ),
            write="merge",
            sets=(("spec",),),
            merges=(("metadata", "labels"),),
            recreate_on_refusal=True,
        ),
        replace(
            top,
            write="server-apply",
            field_manager="widgets",
            force_conflicts=True,
            keep=(("spec", "clusterIP"),),
            keep_if_unset=(("spec", "healthCheckNodePort"),),
        ),
        replace(
            top,
            write="replace",
            rollout="instanceset",
            defaults=((("spec", "replicas"), 1),),
            legacy_containers=("sidecar",),
            sections=("hosts",),
            config=ConfigRule("restart", ("app.conf",), ("log.level",)),
        ),
    ]


def test_the_profile_drives_a_preview():
    web = cli.answer(*PREVIEW, "--profile", FOLDER / "profile.yaml").item("deployment/web")
    assert (web["profile"], web["write"], web["outcome"]) == ("widgets", "replace", "restart")


@pytest.mark.parametrize("command", [PREVIEW, VERIFY])
def test_the_approvals_accept_the_restart(command):
    path = FOLDER / "approvals.yaml"
    outcomes = ("restart", "deferred", "loop", "rejected")
    volumes = (tuple(VOLUMES.split(".")),)
    assert approvals.read(str(path)) == (
        Approval(
            "deployment",
            "apps",
            "shop",
            "w*",
            volumes,
            outcomes,
            ("container-restart",),
            "Stateless",
        ),
    )
    answer = cli.answer(*command, "--accept", path)
    assert (answer.code, answer.item("deployment/web")["accepted"]) == (0, True)


@pytest.mark.parametrize("name", ["preview", "rehearsal"])
def test_a_later_report_is_a_prediction(name):
    path, before = LATER / f"{name}.json", LATER / "before.json"
    assert len(reports.read(str(path)).items) == len(json.loads(path.read_text())["items"])
    unchanged = cli.answer("verify", before, "--live", before, "--expect", path)
    assert "prediction-unmet" in cli.findings(unchanged.item("statefulset/orders"))


def test_the_later_approvals_accept_the_restart():
    path = LATER / "approvals.yaml"
    assert [each.context for each in approvals.read(str(path))] == [None, "prod-*"]
    files = ("--live", LATER / "before.json", "-f", LATER / "desired.yaml")
    answer = cli.answer("preview", *files, "--accept", path)
    assert (answer.code, answer.item("statefulset/orders")["accepted"]) == (0, True)


@pytest.mark.parametrize("path", sorted(LATER.glob("profiles/*.yaml")), ids=lambda path: path.stem)
def test_a_later_profile_opens(path):
    written = yaml.safe_load(path.read_text())
    profile = options.load_profile(str(path))
    assert (profile.name, set(profile.kinds)) == (written["name"], set(written.get("kinds", ())))
