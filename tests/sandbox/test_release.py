"""A release's operators, run as pods."""

import base64
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox.images import fetching
from kubectl_rollsafe.sandbox.results import Call, Ending, Installation, OperatorWorkload, Watch
from tests.support import sandboxes, tools
from tests.support.certificates import Authority
from tests.support.images import layer, layout
from tests.support.sandboxes import NAMESPACE, by_operator, key, made, pod, workload

OPERATOR = key("Deployment", "op")
RBAC = "rbac.authorization.k8s.io/v1"
SHOW = """
echo "$0 $1 $(id -u):$(id -g) $PWD $HOME $FROM_IMAGE ${OUTSIDE:-unset}"
echo $(ls /)
echo $(cat /work/from-init /etc/op/one /var/run/secrets/kubernetes.io/serviceaccount/namespace)
echo $(ls /host) $(ls /proc/*/comm | wc -l) $(cat /proc/net/tcp | wc -l)
echo changed > /etc/passwd && echo "wrote the root"
echo changed > /etc/op/one || true
echo "$POD $(cat /proc/sys/kernel/hostname)"
exit 3
"""


@contextmanager
def installed(live, stored, operator):
    with sandboxes.loaded(live) as (sandbox, _):
        yield sandbox, sandbox.install(Installation(stored, [], [operator], sandboxes.runtime()))


def test_what_a_pod_sees(tmp_path, monkeypatch):
    files = _programs("sh", "cat", "id", "ls", "wc")
    files["etc/passwd"] = "op:x:1001:1002::/home/op:/bin/sh\n"
    config = {"Entrypoint": ["sh", "-c", SHOW], "User": "op", "Env": ["FROM_IMAGE=yes"]}
    layout(tmp_path / "layout", [layer(files, {"var/run": "/run"})], WorkingDir="/srv", **config)
    tools.path("crane")
    monkeypatch.setenv("OUTSIDE", "leaked")
    image = fetching.fetch("op:2", source=str(tmp_path / "layout"))
    work = {"name": "work", "mountPath": "/work"}
    init = {
        "name": "init",
        "image": "op:2",
        "command": ["sh", "-c", "echo > /file || echo read-only > /work/from-init"],
        "securityContext": {"readOnlyRootFilesystem": True},
        "volumeMounts": [work],
    }
    main = {
        "name": "main",
        "image": "op:2",
        "args": ["first", "--level=$(LEVEL)"],
        "envFrom": [{"configMapRef": {"name": "settings"}}],
        "env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "volumeMounts": [
            work,
            {"name": "settings", "mountPath": "/etc/op/one", "subPath": "LEVEL"},
            {"name": "host", "mountPath": "/host"},
        ],
    }
    volumes = [
        {"name": "work", "emptyDir": {}},
        {"name": "settings", "configMap": {"name": "settings"}},
        {"name": "host", "hostPath": {"path": str(tmp_path)}},
    ]
    settings = made("ConfigMap", "settings", data={"LEVEL": "old"})
    stored = [
        workload("Deployment", "op", containers=[main], initContainers=[init], volumes=volumes),
        settings | {"data": {"LEVEL": "new"}},
        made("ConfigMap", "Bad Name"),
    ]
    operator = OperatorWorkload(OPERATOR, {"init": image, "main": image}, "main")
    with installed([settings], stored, operator) as (sandbox, result):
        run = sandbox.run(Watch(settle=1, timeout=60))
        sandbox.remove([key("ConfigMap", "settings")])
        with pytest.raises(SandboxError, match=r"^configmap/settings is missing in namespace db"):
            sandbox.run(Watch(settle=1, timeout=60))

    assert {k.name: status["code"] for k, status in result.refused.items()} == {"Bad Name": 422}
    assert (run.ending, run.exit_code) == (Ending.FAILED, 3)
    identity, root, contents, others, wrote, refused, names = run.log
    assert identity == "first --level=new 1001:1002 /srv /home/op yes unset"
    assert set(root.split()) - {"lib", "lib64", "usr"} == {
        *("bin", "dev", "etc", "host", "proc", "run", "srv", "var", "work")
    }
    assert contents == "read-only newdb"
    # No host file; only its own few processes; a heading, and the way to the API server.
    processes, sockets = map(int, others.split())
    assert processes < 8 and sockets == 2
    assert wrote == "wrote the root" and "op:x" in image.path("/etc/passwd").read_text()
    assert "Read-only" in refused
    told, hostname = names.split()
    assert told == hostname and key("Pod", told) in run.state


def test_rights_and_webhooks_of_a_local_build(monkeypatch):
    authority = Authority()
    served = {"caBundle": base64.b64encode(authority.pem).decode()}
    service = {"namespace": NAMESPACE, "name": "hooks"}
    hook = {
        "name": "default.example.com",
        "clientConfig": served | {"service": service | {"path": "/default"}},
        "rules": [_rule("example.com", "things", operations=["*"], apiVersions=["v2"])],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    converter = served | {"service": service | {"path": "/convert"}}
    conversion = {"clientConfig": converter, "conversionReviewVersions": ["v1"]}
    main = {
        "name": "main",
        "image": "op:2",
        "args": ["/tmp/certs/pem"],
        "ports": [{"name": "hooks", "containerPort": 9443}],
        "volumeMounts": [{"name": "tls", "mountPath": "/tmp/certs"}],
    }
    tls = {"name": "tls", "secret": {"secretName": "tls", "optional": True}}
    rights = [
        _rule("", "secrets", verbs=["create"]),
        _rule("", "configmaps", verbs=["patch"]),
        _rule("example.com", "things", verbs=["get"]),
    ]
    binding = {
        "roleRef": {"kind": "Role", "name": "op"},
        "subjects": [{"kind": "ServiceAccount", "name": "default"}],
    }
    ports = [{"port": 443, "targetPort": "hooks"}]
    stored = [
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "op"},
            "webhooks": [hook],
        },
        made("Thing", "b", spec={"replicas": 5}) | {"apiVersion": "example.com/v2"},
        workload("Deployment", "op", replicas=0, containers=[main], volumes=[tls]),
        made("Service", "hooks", spec={"selector": {"app": "op"}, "ports": ports}),
        made("Role", "op", rules=rights) | {"apiVersion": RBAC},
        made("RoleBinding", "op", **binding) | {"apiVersion": RBAC},
        _crd("v1", "v2", conversion={"strategy": "Webhook", "webhook": conversion}),
    ]
    live = [
        _crd("v1"),
        made("Thing", "a", spec={"size": 3}),
        made("ConfigMap", "beat"),
        pod("member", "10.244.0.9"),
    ]
    pem = b"".join(authority.issue("hooks", hosts=["hooks.db.svc"])).decode()
    monkeypatch.chdir(Path(__file__).parent)
    local = [os.path.relpath(sys.executable), "data/converting_operator.py"]
    env = {"PEM": pem, "AUTHORITY": authority.pem.decode()}
    thing = key("Thing", "a")
    with installed(live, stored, OperatorWorkload(OPERATOR, {}, "main", local, env)) as opened:
        sandbox, result = opened
        run = sandbox.run(Watch(settle=1, timeout=60))
        resaved = sandbox.save({thing: {}}, Watch(settle=0.5, timeout=60))
        sandbox.remove([thing])
        sandbox.remove([key("Thing", "b")])

    assert not result.refused and result.state[thing]["spec"] == {"size": 3}
    assert (run.ending, run.log) == (Ending.QUIET, ["{'replicas': 3}"])
    assert [run.state[key("Thing", n)]["spec"] for n in "ab"] == [{"size": 3}, {"size": 5}]
    assert {(f.operator, f.verb, f.resource, f.name, f.is_write) for f in run.forbidden} == {
        (OPERATOR, "list", "nodes", "", False),
        (OPERATOR, "delete", "statefulsets.apps", "data", True),
        (OPERATOR, "create", "pods/exec", "member", False),
    }
    written = {(r.key.name, r.code) for r in by_operator(run)}
    assert written == {("tls", 201), ("data", 403), ("beat", 200)}
    dialled = {call for call in run.calls if call.via != "exec"}
    assert dialled == {Call(key("Pod", "member"), "10.244.0.9", 5432, "tcp")}
    assert resaved.ending == Ending.QUIET
    assert resaved.saved[thing].after["spec"] == {"size": 3, "tier": "gold"}
    assert thing not in {request.key for request in resaved.requests}


def _programs(*names):
    """This machine's, with their libraries."""
    paths = {f"bin/{name}": Path(shutil.which(name)) for name in names}
    said = subprocess.run(["ldd", *paths.values()], capture_output=True, text=True).stdout
    return paths | {library[1:]: Path(library) for library in re.findall(r"(/\S+) \(0x", said)}


def _rule(group, plural, **rest):
    return {"apiGroups": [group], "resources": [plural], **rest}


def _crd(*names, **spec):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [
        {"name": name, "served": True, "storage": name == names[-1], "schema": schema}
        for name in names
    ]
    spec |= {"group": "example.com", "scope": "Namespaced", "versions": versions}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "things.example.com"},
        "spec": spec | {"names": {"kind": "Thing", "plural": "things"}},
    }
