"""Sandboxes for tests, with shell scripts and Python snippets as their operators."""

import os
import shlex
import sys
from contextlib import contextmanager

from kubectl_rollsafe.commands.rehearse.release import bare
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.sandbox import worker
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.plane.traits import Traits
from kubectl_rollsafe.sandbox.pods import bubblewrap
from kubectl_rollsafe.sandbox.results import Actor, Ending, Installation, OperatorWorkload, Watch
from tests.support import tools

NAMESPACE = "db"
_GROUPS = dict.fromkeys(("StatefulSet", "Deployment", "ReplicaSet", "DaemonSet"), "apps")
_GROUPS |= {"Thing": "example.com", "Job": "batch"}
# `send` makes one request on a connection that stays open, and gives the status.
_PRELUDE = """
import http.client, json, os, socket, ssl, time
account = "/var/run/secrets/kubernetes.io/serviceaccount"
token, tls = open(account + "/token").read(), ssl.create_default_context(cafile=account + "/ca.crt")
server = http.client.HTTPSConnection(os.environ["KUBERNETES_SERVICE_HOST"], context=tls)
CORE, APPS = "/api/v1/namespaces/db", "/apis/apps/v1/namespaces/db"
MERGE, APPLY = "application/merge-patch+json", "application/apply-patch+yaml"
def send(method, path, body=None, content_type="application/json", **headers):
    headers |= {"Authorization": "Bearer " + token, "Content-Type": content_type}
    server.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
    answer = server.getresponse()
    answer.read()
    return answer.status
"""


@contextmanager
def loaded(live, *, binaries=None):
    """A sandbox with `live` in it, and what its `load` gave."""
    with worker.Workers().opened(binaries or tools.servers(), lambda _: None) as sandbox:
        yield sandbox, sandbox.load(copying.prepare(live))


def runtime():
    tools.path("bwrap")
    return bubblewrap.find(download=False, progress=print)


class Scripted:
    """Installs an operator that has every right, and runs another script at each start."""

    def __init__(self, sandbox, folder, stored=()):
        self._sandbox, self._script = sandbox, folder / "script"
        self._script.touch()
        self.remove = sandbox.remove
        *_, deployment = scaffold = list(bare.manifests(NAMESPACE, Traits()))
        env = {"PATH": f"{tools.path('kubectl').parent}{os.pathsep}{os.defpath}"}
        env["PYTHON"] = sys.executable  # named, so that it is seen in a home folder too
        command = ["sh", "-e", str(self._script)]
        operator = OperatorWorkload(objects.key(deployment), {}, "command", command, env, True)
        sandbox.install(Installation([*stored, *scaffold], [], [operator], runtime()))

    def run(self, script, **limits):
        self._script.write_text(script)
        return self._sandbox.run(Watch(**limits))


def python(code):
    return f"exec {shlex.join([sys.executable, '-c', _PRELUDE + code])}"


def finish(sandbox, script):
    """The run of a script that has to end by itself, with success."""
    run = sandbox.run(script, settle=60, timeout=120)
    assert run.ending == Ending.EXITED, run.log
    return run


def key(kind, name):
    return Key(_GROUPS.get(kind, ""), kind, NAMESPACE, name)


def made(kind, name, metadata=None, **fields):
    group = key(kind, name).group
    identity = {"name": name, "namespace": NAMESPACE, "uid": f"uid-{kind}-{name}".lower()}
    head = {"apiVersion": f"{group}/v1".lstrip("/"), "kind": kind}
    return {**head, "metadata": identity | (metadata or {}), **fields}


def owned_by(owner):
    named = {field: owner["metadata"][field] for field in ("name", "uid")}
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    return {"ownerReferences": [reference | named]}


def workload(kind, name, metadata=None, replicas=2, **pod_spec):
    containers = [{"name": "app", "image": "app:1", "args": ["a < b && c > d"]}]
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": containers, **pod_spec},
    }
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    spec |= {} if kind == "DaemonSet" else {"replicas": replicas}
    spec |= {"serviceName": name} if kind == "StatefulSet" else {}
    return made(kind, name, metadata, spec=spec)


def pod(name, address, metadata=None, **spec):
    spec = {"nodeName": "node-a", "containers": [{"name": "app", "image": "app:1"}], **spec}
    return made("Pod", name, metadata, spec=spec, status={"phase": "Running", "podIP": address})


def pod_uids(state, prefix=""):
    pods = (obj for k, obj in state.items() if k.kind == "Pod" and k.name.startswith(prefix))
    return {pod["metadata"]["uid"] for pod in pods}


def by_operator(run):
    return [request for request in run.requests if request.actor == Actor.OPERATOR]


def deleted_by_controllers(step, kind="Pod"):
    deletes = (r for r in step.requests if r.actor == Actor.CONTROLLER and r.removes and r.accepted)
    return [request.key.name for request in deletes if request.key.kind == kind]
