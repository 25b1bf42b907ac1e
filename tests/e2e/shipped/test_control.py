"""The ladder of probes, and the installed release as a control."""

import json

import pytest

from tests.support import builders, cli, releases, webhook
from tests.support.installed import Installed
from tests.support.plane import Plane
from tests.support.releases import APPS, HOME, NEW_IMAGE, OLD_IMAGE, field
from tests.support.widget_operator import GROUP, webhooks
from tests.support.widgets import DEPLOYMENT, IMAGE, ON_DELETE, POD_SET, STATEFUL_SET, becoming

pytestmark = pytest.mark.usefixtures("own_cache")

RIGHTS = [
    *releases.RULES,
    {"apiGroups": [""], "resources": ["pods/exec"], "verbs": ["*"]},
    {"apiGroups": [GROUP], "resources": ["podsets"], "verbs": ["*"]},
]
ADDRESS = field("POD_IP", "status.podIP")
# `now` is what the installed release does with each, once it runs as `former`.
WIDGETS = {
    "calm": becoming("v1", STATEFUL_SET),
    "pinged": becoming("ping", STATEFUL_SET, now="ping"),
    "configured": becoming("configure", STATEFUL_SET, now="configure"),
    "exporter": becoming("export", DEPLOYMENT, now="export"),
    "addressed": becoming("own-address", STATEFUL_SET, now="own-address"),
    "modest": becoming("overreach", STATEFUL_SET, now="overreach"),
    "dormant": becoming("gated", DEPLOYMENT, now="gated"),
    "drifted": becoming("image", DEPLOYMENT, now="image"),
    "asked": becoming("ask-first", ON_DELETE, now="ping"),
    "asked-to-roll": becoming("ask-first", STATEFUL_SET, now="ping"),
    "new-call": becoming("ping", STATEFUL_SET),
    "new-input": becoming("reconfigure", STATEFUL_SET, now="configure"),
    "new-config": becoming("ping-new-config", STATEFUL_SET, now="ping"),
    "refused": becoming("refuse", STATEFUL_SET),
    "unready": becoming("unready", STATEFUL_SET),
    "forgotten": becoming("from-memory", POD_SET),
}


def release(image, version, *flags, **keywords):
    operator = releases.deployment(image, version, *flags, env=[ADDRESS], **keywords)
    crds = releases.crd(), releases.plane.definition(GROUP, "PodSet")
    return [*crds, *releases.rights(RIGHTS), operator]


def add_bare_pods(plane):
    """Each has been through an injector. The runtime class of one has gone since."""

    def with_agent(pod):
        pod["spec"]["containers"].append({"name": "agent", "image": "a:0"})
        return pod

    plane.create(builders.built_in("RuntimeClass", "gone", handler="gone"))
    with webhook.mutating(
        plane, APPS, [{"resources": ["pods"], "operations": ["CREATE"]}], with_agent
    ):
        for name in "injected", "denied", "plain", "orphan":
            spec = {"containers": [{"name": "app", "image": "app:1"}]}
            spec |= {"runtimeClassName": "gone"} if name == "orphan" else {}
            pod = releases.make("v1", "Pod", f"bare-{name}", APPS, spec=spec)
            plane.create(builders.labelled(pod, {name: "yes"}))
    plane.must("DELETE", plane.path("RuntimeClass", name="gone"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The widgets are made by v1. The cluster's operator is then said to be `former`."""
    folder = tmp_path_factory.mktemp("control")
    with Plane() as plane:
        found = Installed(plane, folder, release(OLD_IMAGE, "v1"), **WIDGETS)
        found.apply(release(OLD_IMAGE, "former"))
        (operator,) = plane.list("Pod", HOME)
        config = f"listen: 80\nhosts: [{operator['status']['podIP']}]\n"
        found.edit("ConfigMap", "addressed", {"data": {"config.yaml": config}})
        for name in "injected", "denied", "plain":
            plane.create(
                builders.labelled(builders.workload(name=name), {name: "yes"}, "spec", "template"),
                APPS,
            )
        plane.settle(APPS)
        add_bare_pods(plane)
        plane.settle(APPS)
        found.saved = found.snapshot("--with-secrets")
    return found


def rehearsed(installed, manifests, *flags):
    flags += ("--live", installed.saved, "-f", installed.shipped(manifests))
    return installed.rehearsed(*flags)


def both(image):
    return image.flag, f"--image={OLD_IMAGE}={image.layout}"


def said(item):
    return " ".join(finding["message"] for finding in item["findings"])


def test_only_what_the_new_release_does_counts_against_it(installed, image, tmp_path):
    flags = (*both(image), "--profile", "template-and-config", "--save-log", tmp_path / "log")

    answer = rehearsed(installed, release(NEW_IMAGE, "assorted"), *flags)

    found = {name: answer.workloads[name] for name in WIDGETS}
    assert {name: item["outcome"] for name, item in found.items()} == {
        **dict.fromkeys(WIDGETS, "none"),
        **dict.fromkeys(["drifted", "asked", "asked-to-roll"], "restart"),
        **dict.fromkeys(["new-call", "new-input", "new-config", "refused", "forgotten"], "unknown"),
    }
    assert {name: found[name]["probe"] for name in ("calm", "configured", "exporter")} == {
        "calm": "without-workload",
        "configured": "without-pods",
        "exporter": "status-held",
    }
    assert {name for name, i in found.items() if "already-due" in cli.findings(i)} == {
        "dormant",
        "drifted",
    }
    assert (found["asked"]["pods"]["replaced"], list(cli.causes(found["asked"]))) == (2, [IMAGE])
    assert found["asked-to-roll"]["availability"] == {"desired": 2, "lowest": 1, "steps": 2}
    assert "port 5432, which the installed one does not" in said(found["new-call"])
    assert "exec of configure, which the installed one does not with" in said(found["new-input"])
    assert "config.yaml in configmap/new-config" in said(found["new-config"])
    assert not any("data[" in path for path in cli.causes(answer.item("configmap/addressed")))
    assert (
        cli.findings(answer.item("deployment/widget-operator"))["operator-forbidden"] == "warning"
    )
    assert "rejected" not in answer.outcomes.values()

    broken = {i["name"]: said(i) for i in answer.items if "resource-broken" in cli.findings(i)}
    assert broken.keys() == {"refused", "unready"}
    assert "its label tier is reserved" in broken["refused"]
    assert "widget/refused is broken" in said(found["refused"])
    log = (tmp_path / "log").read_text()
    assert "=== the new release, probe status-held" in log
    assert "=== the installed release, start 1" in log


def test_the_report_on_an_unknown_operator_and_its_injector(installed, image):
    tls = {"/tls": {"secret": {"secretName": webhooks.SECRET}}}
    manifests = [*release(NEW_IMAGE, "former", "--certificates=/tls", volumes=tls)]
    *certificates, configuration = releases.certified_webhook()
    (hook,) = configuration["webhooks"]
    pods = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["pods"],
    }
    hook |= {
        "rules": [pods],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": APPS}},
    }
    selected = ("-l", "widget in (pinged,calm)")

    answer = rehearsed(
        installed, [*manifests, *certificates, configuration], *both(image), *selected
    )

    outcomes = answer.workload_outcomes
    assert (outcomes["calm"], outcomes["pinged"], "plain" in outcomes) == ("none", "unknown", False)
    (finding,) = answer.workloads["pinged"]["findings"]
    assert finding["message"] == (
        "Its template and config are unchanged. The operator's calls (port 5432) went unanswered, "
        "and the installed release makes the same ones."
    )
    assert "`--profile template-and-config`" in finding["next"]
    assert "extends: template-and-config" in answer.report["suggestedProfile"]
    assert answer.report["operator"]["log"] == []
    for injected in answer.workloads["injected"], answer.item("pod/bare-injected"):
        assert (injected["outcome"], cli.causes(injected)) == (
            "deferred",
            {"spec.containers[name=agent]": "added"},
        )
    for denied in answer.workloads["denied"], answer.item("pod/bare-denied"):
        assert cli.findings(denied)["pods-refused"] == "error"
    assert "pod/bare-plain" not in answer.outcomes
    reasons = [gap["reason"] for gap in answer.report["unseen"]]
    assert "the next pods of pod/bare-orphan are refused under the installed release" in reasons


def test_a_file_with_only_the_new_image_does_not_stand_for_the_installed_one(installed, image):
    flags = (f"--image={NEW_IMAGE.rpartition(':')[0]}={image.layout}", "-l", "widget=pinged")

    answer = rehearsed(
        installed, release(NEW_IMAGE, "ping"), *flags, "--profile=template-and-config"
    )

    item = answer.workloads["pinged"]
    assert item["outcome"] == "unknown"
    assert "the installed release was not rehearsed: its image could not be had" in said(item)
    assert "template-and-config" not in json.dumps(item["findings"])
