"""Each reported case: preview through kubectl, really write, and count the pods that went."""

import json
import shlex
from contextlib import nullcontext

import pytest

from kubectl_rollsafe.kube import bookkeeping
from tests.support import cli, reports, webhook


def mirror(statefulset):
    for container in statefulset["spec"]["template"]["spec"]["containers"]:
        container["image"] = container["image"].replace(
            "registry.example.com/", "mirror.example.com/"
        )
    return statefulset


def replay(plane, folder, namespace, line, check=True):
    """One of the case's shell lines. Its one use of jq is done here, so that none is needed."""
    piped = None
    for stage in line.split(" | kubectl "):
        command, jq, _ = stage.removeprefix("kubectl ").partition(" | jq ")
        words = [folder / w if w.endswith(".yaml") else w for w in shlex.split(command)]
        done = plane.kubectl("-n", namespace, *words, stdin=piped, check=check)
        if jq:
            piped = bookkeeping.without_server_fields(json.loads(done.stdout))
    return done


@pytest.mark.parametrize("folder", reports.FOLDERS, ids=lambda folder: folder.name)
def test_prediction_matches_the_real_write(plane, folder):
    case = reports.expected(folder)
    namespace = plane.namespace(case["namespace"])
    admission = webhook.mutating(plane, namespace, [{"resources": ["statefulsets"]}], mirror)
    with admission if "needs_admission" in case else nullcontext():
        for line in case["setup"]:
            replay(plane, folder, namespace, line)
            plane.settle(namespace)
        before, logged = plane.pod_uids(namespace), len(plane.audit())

        flags = ["-f", folder / "desired.yaml", "-o", "json", *reports.flags(case)]
        answer = cli.Answer(plane.rollsafe("preview", *flags))

        reports.check(answer, case)
        item = answer.item(case["object"])
        assert item["evidence"] == "server"
        writes = [e for e in plane.audit()[logged:] if e["verb"] not in ("get", "list", "watch")]
        assert writes
        assert all("dryRun=All" in event["requestURI"] for event in writes)

        done = replay(plane, folder, namespace, case["command"], check=False)
        plane.settle(namespace)
    assert (done.returncode != 0) == (item["outcome"] == "rejected")
    gone = len(before - plane.pod_uids(namespace))
    if "pods-deleted" in cli.findings(item):
        assert cli.message(item, "pods-deleted").startswith(f"{gone} of {len(before)} pods")
    else:
        assert gone == (item["pods"] or {}).get("replaced", 0)
