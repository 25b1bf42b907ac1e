"""`rehearse -f`: each prediction is held against then really installing that release."""

import json
import socket
import subprocess
import sys
import uuid
from contextlib import ExitStack

import pytest
import yaml

from tests.support import cli, images, releases, users, webhook, widget_operator
from tests.support.installed import Installed
from tests.support.releases import APPS, HOME, NEW_IMAGE, OLD_IMAGE, field, make
from tests.support.widget_operator import MANAGER, webhooks
from tests.support.widgets import DEPLOYMENT, IMAGE, STATEFUL_SET

pytestmark = pytest.mark.usefixtures("own_cache")

OPERATOR = f"deployment/{MANAGER}"
SETTINGS = {"/etc/settings": {"configMap": {"name": "settings"}}}
FROM_SETTINGS = {
    "name": "TAG",
    "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "tag"}},
}
TLS = {"/tls": {"secret": {"secretName": webhooks.SECRET}}}
FURTHER_VOLUMES = {
    "/etc/key": {"secret": {"secretName": "key", "items": [{"key": "k", "path": "deep/renamed"}]}},
    "/etc/pod": {
        "downwardAPI": {
            "items": [{"path": "app", "fieldRef": {"fieldPath": "metadata.labels['app']"}}]
        }
    },
    "/etc/both": {
        "projected": {"sources": [{"configMap": {"name": "settings"}}, {"secret": {"name": "key"}}]}
    },
    "/scratch": {"emptyDir": {}},
}
FILES = {
    "/etc/settings/tag": "2",
    "/etc/key/deep/renamed": "hunter2",
    "/etc/pod/app": MANAGER,
    "/etc/both/tag": "2",
    "/etc/both/k": "hunter2",
    "/scratch/prepared": "by the init container",
}


def settings(tag):
    return make("v1", "ConfigMap", "settings", data={"tag": tag})


def rolled(counts):
    return {name: count for name, count in counts.items() if count}


def writes(events):
    return [
        (event["verb"], event["requestURI"])
        for event in events
        if event["verb"] not in ("get", "list", "watch")
    ]


@pytest.fixture
def users_own(tmp_path):
    """A file, a port and two sockets, of which the operator must find none."""
    (tmp_path / "diary").write_text("private")
    # The path of a socket has to be short.
    names = [f"{tmp_path.parent}/{uuid.uuid4().hex[:6]}", f"@{uuid.uuid4().hex}"]
    with ExitStack() as stack:
        port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        for name in names:
            stack.enter_context(
                socket.create_server(name.replace("@", "\0"), family=socket.AF_UNIX)
            )
        yield {"files": [str(tmp_path / "diary")], "ports": [port], "sockets": names}


@pytest.fixture
def private_image(image, tmp_path):
    """Its reference, in a registry that wants a login."""
    with images.registry(tmp_path) as open_host, images.guarded(open_host) as host:
        images.crane("push", image.layout, f"{open_host}/{MANAGER}:2")
        yield f"{host}/{MANAGER}:2"


def eventful_release(reference):
    """A new argument, a new ConfigMap value and a new webhook default, in a pod with everything."""
    login = {".dockerconfigjson": images.docker_config(reference.partition("/")[0])}
    init = {
        "name": "prepare",
        "image": reference,
        "command": ["python", "-c"],
        "args": ["open('/scratch/prepared', 'w').write('by the init container')"],
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    }
    env = [
        FROM_SETTINGS,
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "key", "key": "k"}}},
        {"name": "LEVEL", "value": "$(TAG) in $(LEASE_NAMESPACE)"},
        field("POD", "metadata.name"),
    ]
    operator = releases.deployment(
        reference,
        *("v1", "--tag=2", "--certificates=/tls", "--default-tag=2"),
        env=env,
        volumes=SETTINGS | TLS | FURTHER_VOLUMES,
        initContainers=[init],
        imagePullSecrets=[{"name": "login"}],
    )
    return [
        releases.crd(),
        *releases.rights(),
        settings("2"),
        make("v1", "Secret", "key", stringData={"k": "hunter2"}),
        make("v1", "Secret", "login", type="kubernetes.io/dockerconfigjson", stringData=login),
        operator,
        *releases.certified_webhook(),
    ]


def install_another_operators_workload(installed):
    installed.plane.install_crd(group="gadgets.example.com", kind="Gadget")
    gadget = installed.plane.create(make("gadgets.example.com/v1", "Gadget", "other", APPS))
    owner = {key: gadget[key] for key in ("apiVersion", "kind")}
    owner |= {"name": "other", "uid": gadget["metadata"]["uid"], "controller": True}
    installed.plane.kubectl("-n", APPS, "create", "deployment", "other", "--image=other:1")
    installed.edit("Deployment", "other", {"metadata": {"ownerReferences": [owner]}})


def test_a_new_argument_setting_and_webhook_default(
    own_plane, tmp_path, image, private_image, users_own
):
    names = ["kubernetes.default.svc", f"{MANAGER}.{HOME}.svc.cluster.local", MANAGER, "nowhere"]
    look = {**users_own, "files": [*FILES, *users_own["files"]], "names": names}
    old = releases.release(OLD_IMAGE, "v1", "--tag=1", env=[FROM_SETTINGS], volumes=SETTINGS)
    installed = Installed(
        own_plane,
        tmp_path,
        [settings("1"), *old],
        argument=STATEFUL_SET | {"tagFlag": True},
        variable=DEPLOYMENT | {"tagVariable": "TAG"},
        mounted=DEPLOYMENT | {"tagFile": "/etc/settings/tag"},
        defaulted=DEPLOYMENT | {"defaulted": True},
        # The release's rights do not let it read that Secret, and it goes on without.
        steady=DEPLOYMENT | {"look": look, "secret": "licence"},
    )
    install_another_operators_workload(installed)
    new, renders = eventful_release(private_image), tmp_path / "renders.yaml"
    snapshot, before = installed.snapshot(), installed.pods()

    with webhook.mutating(own_plane, APPS, [{"resources": ["deployments"]}], lambda _: None):
        (foreign,) = own_plane.list("MutatingWebhookConfiguration")
        seen = len(own_plane.audit())
        answer = installed.rehearsed(
            "-f",
            installed.shipped(new),
            "--save-desired",
            renders,
            "--with-secrets",
            env={"CLOUD_TOKEN": "t"},
        )
        requests = own_plane.audit()[seen:]

    assert requests and not writes(requests)
    assert answer.code == 1
    assert answer.workload_outcomes == {
        **dict.fromkeys(("argument", "variable", "mounted", MANAGER), "restart"),
        "defaulted": "deferred",
        "steady": "unknown",
    }
    # Its one doubt is that another party's webhook may edit the operator's write.
    (doubt,) = answer.item("deployment/steady")["findings"]
    assert foreign["metadata"]["name"] in doubt["message"]
    assert not answer.report["unseen"]
    assert list(cli.causes(answer.item("statefulset/argument"))) == [IMAGE]
    for name in "deployment/defaulted", "widget/defaulted":
        assert "defaults-not-stored" in cli.findings(answer.item(name))
    operator = answer.item(OPERATOR)
    assert (operator["operator"], operator["accepted"]) == (True, True)
    assert cli.findings(operator)["operator-forbidden"] == "warning"
    assert "get secrets" in cli.message(operator, "operator-forbidden")
    ran = {
        (i["container"], i["reference"], i["digest"]) for i in answer.report["operator"]["images"]
    }
    assert ran == {(name, private_image, image.digest) for name in ("manager", "prepare")}
    assert private_image in answer.stderr
    assert foreign["metadata"]["name"] in " ".join(answer.report["notes"])
    assert "hunter2" not in answer.stdout + answer.stderr
    check_the_pod(own_plane, renders, users_own)

    installed.apply(new)
    with installed.really_running() as after:
        after(2)
        at_once = rolled(installed.replaced_since(before))
        verified = installed.verify(snapshot, "-A", "--expect", installed.plan)
        before = installed.pods()
        installed.store_default("defaulted")
        after(2)
    assert at_once == {"argument": 2, "variable": 2, "mounted": 2}
    assert at_once == {name: answer.replaced[name] for name in at_once}
    surprises = {
        (item["name"], code)
        for item in verified.items
        for code in cli.findings(item)
        if code.startswith("prediction-")
    }
    assert (verified.code, surprises) == (1, set())
    assert rolled(installed.replaced_since(before)) == {"defaulted": 2}


def check_the_pod(plane, renders, users_own):
    saved = yaml.safe_load_all(renders.read_text())
    (findings,) = (obj for obj in saved if obj["metadata"]["name"] == "findings")
    found = json.loads(findings["data"]["found"])
    assert (found["user"], found["folder"], found["namespace"]) == ([1234, 4321], "/srv", HOME)
    assert found["files"] == FILES | dict.fromkeys(users_own["files"])
    assert (found["reached"], found["interfaces"]) == ([], ["lo"])
    env = found["env"]
    given = {"FROM_IMAGE": "yes", "LEVEL": f"2 in {HOME}", "KEY": "hunter2", "PATH": "/opt/bin"}
    assert env.items() >= given.items() and "CLOUD_TOKEN" not in env
    assert env["POD"].startswith(f"{MANAGER}-")
    server, service, short, nowhere = found["names"].values()
    assert (server, nowhere) == (env["KUBERNETES_SERVICE_HOST"], None)
    assert service == short and service not in (None, server)


def test_a_harmless_upgrade_passes_for_a_user_with_no_privilege(
    own_plane, tmp_path, image, own_cache
):
    """The new version issues its own certificate, and reads its Widgets through conversion."""
    installed = Installed(
        own_plane, tmp_path, releases.release(OLD_IMAGE), web=DEPLOYMENT, db=STATEFUL_SET
    )
    to_publish = [
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]},
        {
            "apiGroups": ["admissionregistration.k8s.io", "apiextensions.k8s.io"],
            "resources": ["*"],
            "verbs": ["patch"],
        },
    ]
    operator = releases.deployment(
        NEW_IMAGE,
        *("v1", "--certificates=/tls", "--own-certificate", "--read-v2"),
        volumes={"/tls": {"secret": {"secretName": webhooks.SECRET, "optional": True}}},
    )
    rights = releases.rights([*releases.RULES, *to_publish])
    new = [releases.crd(converting=True), *rights, operator, *releases.webhook()]
    snapshot, before = installed.snapshot(), installed.pods()
    (tmp_path / "config").write_text(own_plane.kubeconfig.read_text())
    plugin = [sys.executable, "-m", "kubectl_rollsafe", "rehearse", "-o", "json", "--settle", "2s"]
    plugin += ["-f", installed.shipped(new), image.flag]
    env = {"HOME": tmp_path, "TMPDIR": tmp_path, "KUBECONFIG": tmp_path / "config"}
    env = own_plane.env | env
    programs = [part for link in own_cache.iterdir() for part in link.readlink().glob("[0-9]*/*")]
    as_nobody = users.unprivileged(tmp_path, [image.layout, *programs])

    done = subprocess.run([*as_nobody, *plugin], env=env, capture_output=True, text=True)

    answer = cli.Answer(done)
    assert answer.workload_outcomes == {"web": "none", "db": "none", MANAGER: "restart"}
    assert (answer.code, answer.report["operator"]["images"][0]["digest"]) == (0, image.digest)
    pulled = [folder for folder in own_cache.iterdir() if not folder.is_symlink()]
    assert pulled and all(folder.stat().st_uid != 0 for folder in pulled)

    installed.plan.write_text(answer.stdout)
    installed.apply(new)
    with installed.really_running(image.own) as after:
        after(2)
        verified = installed.verify(snapshot, "-A", "--expect", installed.plan)
    assert not rolled(installed.replaced_since(before))
    assert (verified.code, verified.outcomes[OPERATOR]) == (0, "restart")


def test_a_local_build_has_the_releases_arguments_and_rights(own_plane, tmp_path):
    """Its manifests name no namespace, and a second workload in them has the same account."""
    old = releases.release(OLD_IMAGE, "v1", "--tag=1", env=[FROM_SETTINGS])
    installed = Installed(
        own_plane,
        tmp_path,
        [settings("1"), *old],
        argument=DEPLOYMENT | {"tagFlag": True},
        variable=DEPLOYMENT | {"tagVariable": "TAG"},
        barred=STATEFUL_SET | {"tagFlag": True},
    )
    rules = [
        {**releases.RULES[1], "resources": ["deployments"]},
        {**releases.RULES[1], "resources": ["statefulsets"], "verbs": ["get"]},
        *(rule for rule in releases.RULES if rule["apiGroups"] != ["apps"]),
    ]
    operator = releases.deployment(NEW_IMAGE, "v1", "--tag=2", env=[FROM_SETTINGS])
    dashboard = json.loads(json.dumps(operator).replace(f'"app": "{MANAGER}"', '"app": "board"'))
    dashboard["metadata"]["name"] = "dashboard"
    new = [releases.crd(), *releases.rights(rules), settings("2"), operator, dashboard]
    unplaced = [{**obj, "metadata": {"name": obj["metadata"]["name"]}} for obj in new]
    flags = ("-f", installed.shipped(unplaced), "-n", HOME)
    command = ("--", *widget_operator.COMMAND)
    before = installed.pods()

    refused = own_plane.rollsafe("rehearse", *flags, *command)
    answer = installed.rehearsed(*flags, "--run", f"deploy/{MANAGER}", *command)

    assert (refused.returncode, "choose it with --run" in refused.stderr) == (2, True)
    assert answer.code == 1
    assert [answer.workload_outcomes[name] for name in ("argument", "variable")] == ["restart"] * 2
    assert answer.workload_outcomes["barred"] not in ("none", "in-place", "restart")
    assert cli.findings(answer.item(OPERATOR))["operator-forbidden"] == "error"
    assert "update statefulsets.apps" in cli.message(answer.item(OPERATOR), "operator-forbidden")

    installed.apply(new)
    with installed.really_running() as after:
        after(2)
    assert rolled(installed.replaced_since(before)) == {"argument": 2, "variable": 2}
