"""Which settings are candidates, and which restarts point at them."""

from pathlib import Path

import pytest

from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands.rehearse.avoid import leads, settings
from kubectl_rollsafe.commands.rehearse.release import plan
from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import Timeline
from kubectl_rollsafe.impact.verdicts import Outcome, Pods, Verdict
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.sandbox.results import PodRuntime
from tests.support import builders, cli, releases
from tests.support.releases import HOME, NEW_IMAGE, OLD_IMAGE, make

IMAGE = ("spec", "template", "spec", "containers", 0, "image")
DIGEST = "sha256:" + "0" * 64


def rolling(name, before, after, pods=1, labels=None):
    workload = builders.labelled(builders.placed(builders.workload(name=name)), labels or {})
    cause = Cause(IMAGE, Reason.CHANGED, before, after)
    verdict = Verdict(Outcome.RESTART, Pods(pods, pods), (cause,))
    return Item.about(workload, timeline=Timeline(workload), verdict=verdict)


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


@pytest.fixture
def found(tmp_path):
    """The leads, by each setting's name: its held value, and the workloads that point at it."""

    def find(installed, shipped, *items):
        cluster = [make("v1", "Namespace", HOME, None), releases.crd(), *releases.rights()]
        live = LocalLive([str(cli.save(tmp_path / "live.json", *cluster, *installed))])
        documents = manifests.read([str(cli.save(tmp_path / "new.json", *cluster, *shipped))])
        given = plan.Shipped(documents, ImageSources({}, False, print), local=["true"])
        source = capture.of(live, None)
        release = plan.prepare(live, source, given, PodRuntime(Path(), False))
        index = {objects.key(obj): obj for obj in source.objects}
        return {
            setting.name: (settings.text(setting.held), [key.name for key, _ in causes])
            for setting, causes in leads.of(release, index, items, None).items()
        }

    return find


def test_a_restart_points_at_the_setting_that_has_its_image_or_its_tag(found):
    old = variables(DB="db:1.2", PROXY_TAG="v3.1", NEAR="db:1.2.3", SAME="db:1.2")
    new = variables(DB="db:1.3", PROXY_TAG="v3.2", NEAR="db:1.3.3", SAME="db:1.2")
    assert found(
        [releases.deployment(OLD_IMAGE, env=old)],
        [releases.deployment(NEW_IMAGE, "v1", "--verbose", env=new)],
        rolling("db", "db:1.2", "db:1.3"),
        rolling("proxy", "proxy:v3.1", "proxy:v3.2"),
    ) == {
        "DB": ("db:1.2", ["db"]),
        "PROXY_TAG": ("v3.1", ["proxy"]),
        "NEAR": ("db:1.2.3", []),
        "--verbose": (None, []),
    }


def test_nothing_is_a_candidate_where_nothing_restarts(found):
    shipped = releases.deployment(NEW_IMAGE, "v1", "--verbose")
    assert found([releases.deployment(OLD_IMAGE)], [shipped]) == {}


@pytest.mark.parametrize(
    ("running", "setting"),
    [
        ("acme/op:1", "acme/op:1"),
        ("docker.io/acme/op:1", "acme/op:1"),
        ("mirror.example/op:1", "ghcr.io/acme/op:1"),
        (f"acme/op:1@{DIGEST}", "acme/op:1"),
        (f"acme/op@{DIGEST}", f"acme/op:1@{DIGEST}"),
    ],
)
def test_the_operators_old_image_is_never_held(found, running, setting):
    old = variables(OWN=setting, OTHER="acme/op:reloader-1")
    new = variables(OWN=NEW_IMAGE, OTHER="acme/op:reloader-2")
    installed, shipped = (
        releases.deployment(running, env=old),
        releases.deployment(NEW_IMAGE, env=new),
    )
    assert list(found([installed], [shipped], rolling("db", setting, NEW_IMAGE))) == ["OTHER"]


@pytest.mark.parametrize("names", [("config", "config"), ("config-5k2", "config-9hf")])
def test_a_key_of_the_operators_config_is_a_candidate_under_a_new_suffix_too(found, names):
    def release(image, name, default):
        operator = releases.deployment(image, volumes={"/etc/op": {"configMap": {"name": name}}})
        return [operator, make("v1", "ConfigMap", name, data={"image": default, "level": "info"})]

    installed, shipped = release(OLD_IMAGE, names[0], "db:1"), release(NEW_IMAGE, names[1], "db:2")
    assert found(installed, shipped, rolling("db", "db:1", "db:2")) == {"image": ("db:1", ["db"])}


def test_a_pin_holds_the_default_that_the_most_pods_have(found):
    def component(name, version, pods):
        tags = (f"victoriametrics/{name}:{each}-cluster" for each in (version, "v1.148.0"))
        return rolling(name, *tags, pods=pods, labels={"managed-by": "vm-operator"})

    assert found(
        [releases.deployment(OLD_IMAGE)],
        [releases.deployment(NEW_IMAGE)],
        component("vmselect", "v1.140.0", pods=2),
        component("vmstorage", "v1.147.0", pods=3),
    ) == {"VM_METRICS_VERSION": ("v1.147.0", ["vmstorage"])}
