"""examples/runbook.sh on a real control plane, under the roles in examples/rbac."""

import json
import re
import shlex
import subprocess
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support import cli, releases, roles, schema, widget_operator, widgets
from tests.support.installed import Installed
from tests.support.releases import APPS, HOME, NEW_IMAGE, OLD_IMAGE
from tests.support.widget_operator import MANAGER

NEW_TAG = {"namespace": APPS, "paths": [widgets.IMAGE]}
PROFILE = f"""
apiVersion: rollsafe/v1
kind: Profile
name: widgets
match: [{{owner: Widget.{widget_operator.GROUP}}}]
write: replace
kinds:
  Pod:
    compare: intent
    annotation: {widget_operator.RENDERED}
    write: recreate
"""
HOLDS = f"holds: {{Widget.{widget_operator.GROUP}: {{spec: {{held: true}}}}}}"
# The shipped settings, with what a user would replace. No kubelet runs the operator's pod, so
# installing also starts its source, with the Deployment's arguments, until the script ends.
SETTINGS = """
source {examples}/runbook-settings.sh
PROFILE=profile.yaml ACCEPT=accept.yaml WORK=work WATCH=1s
READ_CONTEXT=read DRY_RUN_CONTEXT=dry-run BACKFILL_CONTEXT=backfill ADMIN_CONTEXT={context}
KUBECONFIG+=:{admin}
REHEARSE_NEW+=(--settle 1s --image {new_image}={layout} --image {old_image}={layout})
REHEARSE_OLD+=(--settle 1s --image {old_image}={layout})
admin() {{ kubectl --kubeconfig {admin} --namespace "$NAMESPACE" "$@"; }}
apply_release() {{
  admin apply -f "$1"
  admin rollout status deployment/{manager}
  admin -n {apps} get widgets -o jsonpath='{{.items[?(@.spec.held)].metadata.name}}' >> held
  words=$(admin get deployment/{manager} -o jsonpath='{{.spec..args[*]}}')
  KUBECONFIG={admin} {operator} $words &> log &
  trap "kill $!; admin delete leases --all" EXIT
  until grep -q 'round 3 done' log; do kill -0 $!; sleep 0.1; done
  admin --namespace {apps} rollout status deployment/web
}}
"""


class Runbook:
    """From the operator's version `old` to `new`, with the widgets that are named by keyword."""

    def __init__(self, plane, folder, image, stack, /, old, new, **specs):
        self.plane, self.folder = plane, folder
        self.installed = Installed(plane, folder, releases.release(OLD_IMAGE, old), **specs)
        self.kubeconfig = stack.enter_context(roles.bound(plane, APPS, folder / "kubeconfig"))
        for name, arguments in {"old": (OLD_IMAGE, old), "new": (NEW_IMAGE, new)}.items():
            (folder / name).mkdir()
            cli.save(folder / name / "operator.yaml", *releases.release(*arguments))
        (folder / "profile.yaml").write_text(PROFILE)
        settings = SETTINGS.format(
            examples=shlex.quote(str(cli.EXAMPLES)),
            new_image=NEW_IMAGE,
            old_image=OLD_IMAGE,
            layout=image.layout,
            admin=plane.kubeconfig,
            context=plane.kubectl("config", "current-context").stdout.strip(),
            manager=MANAGER,
            operator=shlex.join(widget_operator.COMMAND),
            apps=APPS,
        )
        (folder / "settings.sh").write_text(settings)

    def run(self, *steps, approved=()):
        accept = {"apiVersion": "rollsafe/v1", "kind": "Acceptance", "items": approved}
        (self.folder / "accept.yaml").write_text(json.dumps(accept))
        done = subprocess.run(
            [cli.EXAMPLES / "runbook.sh", "settings.sh", *steps],
            cwd=self.folder,
            env={**self.plane.env, "KUBECONFIG": str(self.kubeconfig)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(done.stdout)
        return done.returncode, re.findall(r"^=== (\w+)$", done.stdout, re.MULTILINE), done.stdout

    @property
    def operators_image(self):
        operator = self.plane.get("Deployment", MANAGER, HOME)
        return operator["spec"]["template"]["spec"]["containers"][0]["image"]


@pytest.fixture
def runbook(own_plane, tmp_path, image, own_cache):
    with ExitStack() as stack:
        yield partial(Runbook, own_plane, tmp_path, image, stack)


def real_writes(plane):
    """By the three users of the example roles."""
    return [
        (event["user"]["username"], event["verb"], event["objectRef"].get("name"))
        for event in plane.audit()
        if event["user"].get("username") in ("read", "dry-run", "backfill")
        and event["verb"] not in ("get", "list")
        and "dryRun=All" not in event["requestURI"]
        and event["objectRef"].get("name") != "probe"
    ]


def test_a_harmless_upgrade_passes_and_an_unapproved_restart_stops_it(own_plane, tmp_path, runbook):
    book = runbook(old="v1", new="assorted", web=widgets.DEPLOYMENT | {"next": "reorder"})
    before = book.installed.pods()

    code, steps, said = book.run(approved=[{"object": "deployment/web", **NEW_TAG}])

    assert (code, steps) == (1, ["snapshot", "inspect", "rehearse", "gate"])
    assert "no approval covers spec.template.spec.volumes" in said
    warning = "No profile has a hold for deployment/web, so the upgrade is one wave."
    rehearsal = json.loads((tmp_path / "work" / "rehearsal.json").read_text())
    assert rehearsal["plan"] == {"waves": [], "warnings": [warning]}
    assert warning in (tmp_path / "work" / "plan.sh").read_text()
    assert [book.run(step)[0] for step in ("pause", "upgrade", "upgrad")] == [2, 2, 2]
    assert (book.operators_image, (tmp_path / "held").exists()) == (OLD_IMAGE, False)

    book.installed.edit("Widget", "web", {"spec": {"next": "v1"}})
    code, steps, _ = book.run()

    assert steps == ["snapshot", "inspect", "rehearse", "gate", "pause", "upgrade", "verify"]
    assert (code, book.operators_image) == (0, NEW_IMAGE)
    assert book.installed.replaced_since(before) == {"web": 0}
    assert real_writes(own_plane) == []


def test_from_snapshot_to_rollback(own_plane, tmp_path, runbook):
    """The new version brings web a new image, and expects a record that the pod shell lacks."""
    web = widgets.DEPLOYMENT | {"next": "image"}
    shell = widgets.POD | {"next": "v1", "lastApplied": True}
    book = runbook(old="legacy", new="assorted", web=web, shell=shell)
    (tmp_path / "profile.yaml").write_text(PROFILE + HOLDS)
    before = book.installed.pods()

    code, steps, _ = book.run(approved=[{"object": "deployment/web", **NEW_TAG}])

    mending = ["rehearse", "backfill", "snapshot", "rehearse"]
    assert steps == ["snapshot", "inspect", *mending, "gate", "pause", "upgrade", "verify"]
    assert code == 0
    own_plane.settle(APPS)
    assert book.installed.replaced_since(before) == {"web": 2, "shell": 0}
    assert (tmp_path / "held").read_text() == "web", "while the new version was installed"
    assert real_writes(own_plane) == [("backfill", "patch", "shell")]
    rehearsal = json.loads((tmp_path / "work" / "rehearsal.json").read_text())
    assert not schema.problems(rehearsal)
    assert {item["name"] for item in rehearsal["items"] if item["accepted"]} == {"web", MANAGER}
    assert book.run("snapshot")[0] == 2, "the snapshot from before the upgrade must be kept"

    upgraded = book.installed.pods()
    code, _, said = book.run("rehearse_rollback", "rollback", "undo_backfill")

    assert (code, book.operators_image) == (0, OLD_IMAGE)
    assert len(re.findall(r"deploy(?:ment)?/web .* restart +2/2 +image changed", said)) == 2
    own_plane.settle(APPS)
    assert book.installed.replaced_since(upgraded) == {"web": 2, "shell": 0}
    assert not own_plane.get("pod", "shell", APPS)["metadata"].get("annotations")
