"""Sandboxes for tests, with shell scripts and Python snippets as their operators."""

import os
import sys
from contextlib import contextmanager

from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.sandbox import worker
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.network import isolation
from kubectl_rollsafe.sandbox.results import Actor, Ending, Program
from tests.support import tools

NAMESPACE = "db"
_GROUPS = dict.fromkeys(("StatefulSet", "Deployment", "ReplicaSet", "DaemonSet"), "apps")
_GROUPS |= {"Thing": "example.com", "Job": "batch"}
# `send` makes one request on a connection that stays open, and gives the status.
_PRELUDE = """
import base64, http.client, json, os, socket, ssl, time
config = json.load(open(os.environ["KUBECONFIG"]))
cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
server = http.client.HTTPSConnection(cluster["server"][8:], context=tls)
CORE, APPS = "/api/v1/namespaces/db", "/apis/apps/v1/namespaces/db"
MERGE, APPLY = "application/merge-patch+json", "application/apply-patch+yaml"
def send(method, path, body=None, content_type="application/json", **headers):
    headers |= {"Authorization": "Bearer " + token, "Content-Type": content_type}
    server.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
    answer = server.getresponse()
    answer.read()
    return answer.status
"""  # noqa: E501


@contextmanager
def loaded(live, *, crds=(), binaries=None, wrapper=None):
    """A sandbox with `live` in it, and what its `load` gave."""
    wrapper = isolation.wrapper(["sh"]) if wrapper is None else wrapper
    with worker.Workers().opened(binaries or tools.servers(), wrapper, lambda _: None) as sandbox:
        yield sandbox, sandbox.load(copying.prepare(live, crds, NAMESPACE))


def shell(script):
    path = f"{tools.path('kubectl').parent}{os.pathsep}{os.defpath}"
    return Program(["sh", "-ec", script], {"PATH": path}, NAMESPACE)


def python(code):
    return Program([sys.executable, "-c", _PRELUDE + code], {}, NAMESPACE)


def finish(sandbox, program):
    """The run of a program that has to end by itself, with success."""
    run = sandbox.run(program, settle=60, timeout=120)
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
