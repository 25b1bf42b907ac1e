"""What a rehearsal makes of a release, before there is a sandbox."""

import json
from pathlib import Path

import pytest

from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands.rehearse.release import plan
from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.impact import judge
from kubectl_rollsafe.impact.case import Case
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.sandbox.results import PodRuntime
from tests.support import builders, cli, releases
from tests.support.plane import definition
from tests.support.releases import APPS, NEW_IMAGE, make


def prepared(folder, cluster, release, named=("sidecar",)):
    """The operator is a local build, and no other image can be had."""
    home = make("v1", "Namespace", APPS, None)
    live = LocalLive([str(cli.save(folder / "live.json", home, *cluster))])
    documents = manifests.read([str(cli.save(folder / "new.json", *release))])
    images = ImageSources(dict.fromkeys(named, str(folder / "absent.tar")), False, print)
    shipped = plan.Shipped(documents, images, local=["true"], allow_new=True)
    return plan.prepare(live, capture.of(live, None), shipped, PodRuntime(Path(), False))


def test_a_workload_that_refers_to_a_template_is_stored_without_it(tmp_path):
    def source(image):
        spec = builders.workload("Deployment", "web", container={"image": image})["spec"]
        return make("apps/v1", "Deployment", "web", APPS, spec=spec)

    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"replicas": 3, "workloadRef": reference}
    rollout = make("argoproj.io/v1alpha1", "Rollout", "web", APPS, spec=spec)
    release = [*releases.release(NEW_IMAGE), source("app:2"), rollout]

    found = prepared(tmp_path, [source("app:1"), rollout], release)

    key = objects.key(rollout)
    case = Case(LocalLive([str(tmp_path / "live.json")]), found.items, ProfileResolver())
    assert [item.outcome for item in judge.decide(case).items if item.key == key] == ["restart"]
    assert [o["spec"] for o in found.installation.stored if objects.key(o) == key] == [spec]


def test_only_a_sidecar_that_guards_a_port_of_its_pod_is_left_out(tmp_path):
    def with_sidecar(*args):
        release = releases.release(NEW_IMAGE)
        sidecar = {"name": "proxy", "image": "sidecar", "args": list(args)}
        release[-1]["spec"]["template"]["spec"]["containers"].append(sidecar)
        return prepared(tmp_path, [], release)

    guard = with_sidecar("--secure-listen-address=:8443", "--upstream=http://127.0.0.1:8080/")
    assert [operator.images for operator in guard.installation.operators] == [{}]
    with pytest.raises(InputError, match=r"absent\.tar"):
        with_sidecar("--upstream=http://db.apps:8080/")


def test_a_deployment_with_the_operators_image_is_its_helper(tmp_path):
    helper, other = (
        builders.placed(builders.workload(name=name, image=image), releases.HOME)
        for name, image in (("certificates", NEW_IMAGE), ("console", "console:2"))
    )
    found = prepared(tmp_path, [], [*releases.release(NEW_IMAGE), helper, other])
    assert found.helpers == {objects.key(helper)}


@pytest.mark.parametrize(
    ("given", "source", "for_new", "for_installed"),
    [
        ("a.example/op", "mirror.example/op", "mirror.example/op:1", "mirror.example/op:1"),
        ("a.example/op", "mirror.example/op:1", "mirror.example/op:1", "mirror.example/op:1"),
        ("a.example/op:1", "mirror.example/op:x", "mirror.example/op:x", "mirror.example/op:x"),
    ],
)
def test_a_mirror_never_gives_the_new_image_for_the_installed_one(
    given, source, for_new, for_installed
):
    sources = [ImageSources({given: source}, False, print, each) for each in (False, True)]
    assert [each.source("a.example/op:1") for each in sources] == [for_new, for_installed]


def test_a_bundle_that_olm_would_give_up_on_is_rejected(tmp_path):
    csv = json.loads(releases.bundle(releases.deployment(NEW_IMAGE))["manifests/version.yaml"])
    schema = {"type": "object", "required": ["spec"]}
    strict = definition("widgets.example.com", "Widget", schema)
    stored = make("widgets.example.com/v1", "Widget", "web", APPS)
    found = prepared(tmp_path, [*releases.release(NEW_IMAGE), stored], [strict, csv])
    (item,) = (item for item in found.items if item.outcome == "rejected")
    assert item.key == objects.key(strict) and "spec of widget/web in apps" in item.notes[0]


def test_a_secret_that_the_render_hides_keeps_its_live_values(tmp_path):
    marks = {"argocd.argoproj.io/tracking-id": f"op:/Secret:{APPS}/login"}
    live, masked = (
        make("v1", "Secret", "login", APPS, marks, data={"key": value})
        for value in ("c2VjcmV0", "++++++++")
    )
    found = prepared(tmp_path, [live], [*releases.release(NEW_IMAGE), masked])
    assert [o["data"] for o in found.installation.stored if o["kind"] == "Secret"] == [live["data"]]
    assert [item.outcome for item in found.items if item.key.kind == "Secret"] == ["unknown"]


def test_an_image_for_the_installed_operator_is_not_called_unused(tmp_path):
    installed, named = releases.release(releases.OLD_IMAGE), (releases.OLD_IMAGE, "typo:1")
    found = prepared(tmp_path, installed, releases.release(NEW_IMAGE), named)
    assert "No operator runs the image that --image names: typo:1." in found.notes
