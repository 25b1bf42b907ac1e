"""`rehearse --save-plan`: its holds are proven, and its script is really run."""

import json
import os
import signal
import subprocess

import pytest

from tests.support import cli, releases, schema
from tests.support.installed import Installed
from tests.support.plane import Plane, wait_for
from tests.support.releases import APPS, NEW_IMAGE, OLD_IMAGE
from tests.support.widget_operator import GROUP
from tests.support.widgets import DEPLOYMENT, STATEFUL_SET, becoming

pytestmark = pytest.mark.usefixtures("own_cache")

WIDGET = f"Widget.{GROUP}"
HELD, UNDECLARED = {"spec": {"held": True}}, {"spec": {"paused": True}}
WIDGETS = {
    "alone": becoming("image", STATEFUL_SET, replicas=1),
    "calm": becoming("v1", DEPLOYMENT),
    "db": becoming("image", STATEFUL_SET, held=False),
    "web": becoming("image", DEPLOYMENT),
}
OLD, NEW = releases.release(OLD_IMAGE), releases.release(NEW_IMAGE, "assorted")


def rehearsed(installed, image, path, holds, *flags, release=NEW):
    flags += (image.flag, f"--image={OLD_IMAGE}={image.layout}", "--save-plan", path)
    profile = installed.profile(**({"holds": holds} if holds else {}))
    return installed.rehearsed("-f", installed.shipped(release), *profile, *flags, "--settle=1s")


class Script:
    def __init__(self, plane, path):
        self.path, self._env = path, plane.env | {"PLAN_WATCH": "1s", "PLAN_WAIT": "1m"}

    def __call__(self, *step, **env):
        done = subprocess.run(
            [self.path, *step], env=self._env | env, capture_output=True, text=True
        )
        print(done.stdout, done.stderr)
        return done.returncode, done.stdout + done.stderr

    def kill_when(self, condition):
        with subprocess.Popen([self.path], env=self._env, start_new_session=True) as running:
            try:
                wait_for(condition, "the moment to kill the script")
            finally:
                os.killpg(running.pid, signal.SIGKILL)


def held(plane):
    return {w["metadata"]["name"] for w in plane.list("Widget", APPS) if w["spec"].get("held")}


def test_one_resource_rolls_at_a_time_through_a_kill_and_a_surprise(own_plane, tmp_path, image):
    installed = Installed(own_plane, tmp_path, OLD, **WIDGETS)
    tracked = {"argocd.argoproj.io/tracking-id": f"shop:{GROUP}/Widget:{APPS}/web"}
    installed.edit("Widget", "web", {"metadata": {"annotations": tracked}})
    plan, before = Script(own_plane, tmp_path / "plan.sh"), installed.pods()

    answer = rehearsed(installed, image, plan.path, {WIDGET: HELD})

    assert answer.code == 1
    waves = [[f"{APPS}/widget/{name}"] for name in ("db", "web", "alone")]
    (warning,) = answer.report["plan"]["warnings"]
    assert (answer.report["plan"]["waves"], "shop deploys widget/web" in warning) == (waves, True)
    assert not schema.problems(answer.report)
    assert held(own_plane) == set()
    assert plan("waves")[0] == 2

    own_plane.create(releases.make(f"{GROUP}/v1", "Widget", "late", APPS, spec=DEPLOYMENT))
    code, said = plan()
    assert (code, f"{APPS}/late is newer than this plan" in said) == (2, True)
    own_plane.kubectl("delete", "widget/late", "-n", APPS)

    code, said = plan()
    assert (code, warning in said, held(own_plane)) == (0, True, {"alone", "db", "web"})
    assert (plan("release-all")[0], held(own_plane)) == (0, set())
    assert (plan()[0], held(own_plane)) == (0, {"alone", "db", "web"})
    other = Script(own_plane, tmp_path / "other.sh")
    other.path.write_text(plan.path.read_text().replace("\nID=", "\nID=0"))
    other.path.chmod(0o700)
    code, said = other(PLAN_STATE=f"{plan.path}.state")
    assert (code, "is of another plan" in said) == (2, True)
    code, said = plan()
    assert (code, f"does not run {NEW_IMAGE} yet" in said) == (2, True)

    installed.apply(NEW)
    with installed.really_running() as after:
        plan.kill_when(lambda: "db" not in held(own_plane))
        after(2)
        assert installed.replaced_since(before) == {"alone": 0, "calm": 0, "db": 2, "web": 0}
        assert "Wave 1: under way" in plan("status")[1]

        # Not with `kubectl delete`, which may take the next alone-0 for this one and wait for ever.
        own_plane.must("DELETE", own_plane.path("Pod", APPS, "alone-0"))
        own_plane.settle(APPS)
        code, said = plan()
        assert (code, held(own_plane)) == (1, {"alone", "web"})
        assert "statefulset/alone" in said.partition("stopped in wave 1")[0]

        assert plan("skip")[0] == 0
        before = installed.pods()
        assert (plan()[0], held(own_plane)) == (0, set())

    assert installed.replaced_since(before) == {"alone": 1, "calm": 0, "db": 0, "web": 2}
    specs = {w["metadata"]["name"]: w["spec"] for w in own_plane.list("Widget", APPS)}
    assert specs == WIDGETS
    assert plan()[0] == 2, "or a runbook would upgrade again with nothing held"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    with Plane() as plane:
        found = Installed(plane, tmp_path_factory.mktemp("waves"), OLD, db=WIDGETS["db"])
        found.saved = found.snapshot("--with-secrets")
    return found


def with_strict_schema(snapshot):
    """A copy in which the CRD declares only the fields that the Widget has."""
    saved = json.loads(snapshot.read_text())
    named = {(obj["kind"], obj["metadata"]["name"]): obj for obj in saved["items"]}
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    spec = {"type": "object", "properties": dict.fromkeys(named["Widget", "db"]["spec"], anything)}
    whole = {"type": "object", "properties": {"spec": spec, "status": anything}}
    for version in named["CustomResourceDefinition", f"widgets.{GROUP}"]["spec"]["versions"]:
        version["schema"] = {"openAPIV3Schema": whole}
    (strict := snapshot.with_name("strict.json")).write_text(json.dumps(saved))
    return strict


@pytest.mark.parametrize(
    ("hold", "version", "said"),
    [
        ({"spec": {"stopped": True}}, "image", "installed operator answers it by stopping"),
        (UNDECLARED, "image", "its CRD, or a webhook, drops it"),
        ({"metadata": {"labels": {"held": "not a value"}}}, "image", "API server refuses it"),
        (HELD, "heedless", "the new operator goes on stopping or replacing"),
        ({"metadata": {"labels": {"held": "true"}}}, "ping", "still calls its pods"),
    ],
    ids=["shuts down", "pruned", "refused", "ignored", "ignored where the outcome is unknown"],
)
def test_a_hold_that_fails_gives_no_plan(installed, image, tmp_path, hold, version, said):
    path, release = tmp_path / "plan.sh", releases.release(NEW_IMAGE, version)
    path.write_text("earlier")
    live = with_strict_schema(installed.saved) if hold is UNDECLARED else installed.saved

    answer = rehearsed(installed, image, path, {WIDGET: hold}, "--live", live, release=release)

    (finding,) = (f for f in answer.item("widget/db")["findings"] if f["code"] == "hold-fails")
    assert (finding["severity"], said in finding["message"]) == ("error", True)
    assert (answer.code, answer.report["plan"], path.read_text()) == (1, None, "earlier")
    assert f"{path} is not from this run" in answer.stderr


def test_a_hold_for_an_unknown_kind_is_refused(installed, image, tmp_path):
    profile = installed.profile(holds={f"Wigdet.{GROUP}": HELD})
    words = ("--live", installed.saved, "-f", installed.shipped(NEW), image.flag, *profile)

    done = cli.run("rehearse", *words, "--save-plan", tmp_path / "plan.sh")

    assert (done.returncode, f"has a hold for Wigdet.{GROUP}, and" in done.stderr) == (2, True)
