"""A real control plane for tests: etcd, kube-apiserver, the controllers and a stand-in kubelet."""

import base64
import ipaddress
import json
import os
import subprocess
import sysconfig
import tempfile
import time
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from kubectl_rollsafe.kube import podspecs
from kubectl_rollsafe.sandbox.plane import controlplane
from kubectl_rollsafe.sandbox.standins import kubelet, statuses
from tests.support import certificates, cli, schema, settling, tools
from tests.support.rawclient import RawClient

NODES = ("node-a", "node-b")

# An operator that dials these reaches nothing real.
_LOOPBACK_PODS = ipaddress.IPv4Network("127.1.0.0/16")
_RBAC = "/apis/rbac.authorization.k8s.io/v1"
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_AUDIT_RULES = [
    {"level": "None", "users": [controlplane.CONTROLLERS, controlplane.STAND_IN]},
    {"level": "None", "users": ["system:apiserver"]},
    {"level": "Metadata", "verbs": ["get", "list", "watch"], "omitStages": ["RequestReceived"]},
    {"level": "Request", "omitStages": ["RequestReceived"]},
]


def wait_for(condition, what, seconds=90):
    """Polls until `condition()` is true, and returns its value."""
    started = time.monotonic()
    while not (value := condition()):
        assert time.monotonic() < started + seconds, f"gave up waiting for {what}"
        _pause(started, 0.03)
    return value


def _pause(started, least):
    """Longer as the wait goes on, since each look takes the processor from what is awaited."""
    time.sleep(min(least + (time.monotonic() - started) / 8, 0.5))


class Plane:
    servers_class = controlplane.ControlPlane

    def __init__(self, minor=tools.MINOR, controllers=True, version=None):
        """`version` is an exact one, such as (1, 33, 4), in place of `minor`."""
        self.minor = version[1] if version else minor
        self._version = version or minor
        self.controllers = controllers
        self.authority = certificates.Authority()
        self._resources = {}
        # The namespaces in which a new pod is not ready until a test says so.
        self.slow = set()

    def __enter__(self):
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="plane-")))
            self._start(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _start_servers(self, stack, *flags):
        self.servers = self.servers_class(tools.servers(self._version), self.folder)
        stack.callback(self.servers.stop)
        clients = self.folder / "clients.crt"
        clients.write_bytes(self.authority.pem)
        self.servers.start_etcd()
        self.servers.start_apiserver(_AUDIT_RULES, [f"--client-ca-file={clients}", *flags])
        self.url = self.servers.url
        self.kubeconfig = self.servers.kubeconfig(controlplane.ADMIN)
        token = self.servers.tokens[controlplane.ADMIN]
        admin = RawClient(self.servers.port, self.servers.authority, token, self.servers.host)
        stack.callback(admin.close)
        self.request = admin.request

    def _start(self, stack):
        self._start_servers(stack)
        for name in NODES:
            self._add_node(name)
        api = self.servers.client(controlplane.STAND_IN)
        addresses = map(str, _LOOPBACK_PODS.hosts())
        tend = kubelet.Kubelet(api, NODES, addresses).tend
        statuses.follow(
            api,
            podspecs.POD,
            lambda pod: tend(pod, ready=pod["metadata"]["namespace"] not in self.slow),
        )
        if self.controllers:
            # That one would notice that no kubelet reports.
            self.servers.start_controllers(["*", "-nodelifecycle"])
            account = "/api/v1/namespaces/default/serviceaccounts/default"
            self.servers.wait_for(lambda: self.request("GET", account)[0] == 200, "the controllers")

    def _add_node(self, name):
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        self.must("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}})
        self.must("PATCH", f"/api/v1/nodes/{name}/status", {"status": status})
        self.must("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": None}})

    @property
    def env(self):
        path = [tools.path("kubectl").parent, sysconfig.get_path("scripts"), os.environ["PATH"]]
        return {
            **os.environ,
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.folder / "kubectl-cache"),
            "PATH": os.pathsep.join(map(str, path)),
        }

    def kubectl(self, *args, stdin=None, check=True, env=None):
        """`stdin` is text, or an object to send as JSON. `env` adds to `self.env`."""
        done = subprocess.run(
            [tools.path("kubectl"), *map(str, args)],
            input=json.dumps(stdin) if isinstance(stdin, dict) else stdin or "",
            env={**self.env, **{name: str(value) for name, value in (env or {}).items()}},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not check or done.returncode == 0, f"kubectl {args}: {done.stderr}"
        return done

    def rollsafe(self, *args, stdin=None, env=None):
        """Only a rehearsal goes through kubectl. For the rest, that would be most of the cost."""
        if args[0] != "rehearse":
            text = json.dumps(stdin) if isinstance(stdin, dict) else stdin or ""
            return cli.run_apart(args, text, self.env | (env or {}))
        done = self.kubectl("rollsafe", *args, stdin=stdin, check=False, env=env)
        return schema.check_output(done)

    def must(self, method, path, body=None, content_type=None):
        """The answer to a request that has to succeed."""
        status, answer = self.request(method, path, body, content_type)
        assert status < 300, f"{method} {path}: {answer}"
        return answer

    def path(self, kind, namespace=None, name=None):
        """The URL path for a kind, plural or short name, in any case, with or without `.group`."""
        if kind.lower() not in self._resources:
            self._discover()
        root, resource = self._resources[kind.lower()]
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{root}{scope}/{resource['name']}" + (f"/{name}" if name else "")

    def _discover(self):
        groups = self.must("GET", "/apis")["groups"]
        versions = [(g["name"], v["groupVersion"]) for g in groups for v in g["versions"]]
        for group, root in [("", "/api/v1"), *((g, f"/apis/{v}") for g, v in versions)]:
            status, answer = self.request("GET", root)
            for resource in answer["resources"] if status == 200 else []:
                words = [
                    resource["kind"].lower(),
                    resource["name"],
                    *resource.get("shortNames", []),
                ]
                for word in words if "/" not in resource["name"] else []:
                    self._resources.setdefault(word, (root, resource))
                    self._resources.setdefault(f"{word}.{group}", (root, resource))

    def get(self, kind, name, namespace=None):
        return self.must("GET", self.path(kind, namespace, name))

    def list(self, kind, namespace=None):
        answer = self.must("GET", self.path(kind, namespace))
        types = {"apiVersion": answer["apiVersion"], "kind": answer["kind"].removesuffix("List")}
        return [{**types, **item} for item in answer["items"]]

    def create(self, obj, namespace=None):
        group = obj["apiVersion"].rpartition("/")[0]
        namespace = namespace or obj["metadata"].get("namespace")
        return self.must("POST", self.path(f"{obj['kind']}.{group}", namespace), obj)

    def namespace(self, name=None):
        """Makes a namespace, with what the controllers would put in it."""
        name = name or f"test-{uuid.uuid4().hex[:8]}"
        self.must("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        self.request("POST", self.path("sa", name), {"metadata": {"name": "default"}})
        if self.controllers:
            root = self.path("cm", name, "kube-root-ca.crt")
            wait_for(lambda: self.request("GET", root)[0] == 200, root)
        return name

    def settle(self, namespace, seconds=90):
        """Waits until the controllers are done and every pod runs."""
        kinds = settling.DONE if self.controllers else ["Pod"]
        previous, started = None, time.monotonic()
        while True:
            found = [obj for kind in kinds for obj in self.list(kind, namespace)]
            waiting = [(o["kind"], o["metadata"]["name"]) for o in found if settling.pending(o)]
            versions = [obj["metadata"]["resourceVersion"] for obj in found]
            if not waiting and versions == previous:
                return
            assert time.monotonic() < started + seconds, f"not settled in {namespace}: {waiting}"
            previous = versions
            _pause(started if waiting else time.monotonic(), 0.1)

    def pod_uids(self, namespace):
        return {pod["metadata"]["uid"] for pod in self.list("Pod", namespace)}

    def audit(self):
        """Every request so far, except those of the control plane and the stand-in."""
        marker = f"/version?marker={uuid.uuid4().hex}"
        self.must("GET", marker)

        def logged():
            text = self.servers.audit_log.read_text()
            return marker in text and text[: text.rfind("\n")]

        lines = wait_for(logged, "the audit log").split("\n")
        return [json.loads(line) for line in lines if "/version?marker=" not in line]

    def user(self, name, rules, namespace=None):
        """A kubeconfig for a user with just these RBAC rules, in one namespace or in all."""
        kind = "Role" if namespace else "ClusterRole"
        root = f"{_RBAC}/namespaces/{namespace}/roles" if namespace else f"{_RBAC}/clusterroles"
        role = self.must("POST", root, {"metadata": {"generateName": "test-"}, "rules": rules})
        binding = {
            "metadata": {"name": role["metadata"]["name"]},
            "roleRef": {"kind": kind, "name": role["metadata"]["name"]},
            "subjects": [{"kind": "User", "name": name}],
        }
        self.must("POST", root.removesuffix("s") + "bindings", binding)
        for rule in (rule for rule in rules if "resources" in rule):
            wait_for(partial(self.allows, name, rule, namespace), f"the rights of {name}")
        certificate, key = (base64.b64encode(pem).decode() for pem in self.authority.issue(name))
        config = json.loads(self.kubeconfig.read_text())
        config["users"][0]["user"] = {
            "client-certificate-data": certificate,
            "client-key-data": key,
        }
        config["contexts"][0]["context"]["namespace"] = namespace or "default"
        path = self.folder / f"{role['metadata']['name']}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def allows(self, user, rule, namespace):
        attributes = {
            "namespace": namespace,
            "group": rule["apiGroups"][0],
            "resource": rule["resources"][0],
            "verb": rule["verbs"][0],
            "name": rule.get("resourceNames", [""])[0],
        }
        review = {"spec": {"user": user, "resourceAttributes": attributes}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self.must("POST", reviews, review)["status"]["allowed"]

    def install_crd(self, crd=None, *, group=None, kind=None, schema=None, scope="Namespaced"):
        """Applies a CRD and waits until it is served. Without one, makes a v1 with a status."""
        crd = crd or definition(group, kind, schema, scope)
        spec = crd["spec"]
        path = f"{_CRDS}/{crd['metadata']['name']}?fieldManager=tests&force=true"
        stored = self.must("PATCH", path, crd, "application/apply-patch+yaml")
        version = next(v["name"] for v in spec["versions"] if v["served"])
        root, plural = f"/apis/{spec['group']}/{version}", spec["names"]["plural"]

        def served():
            status, answer = self.request("GET", root)
            return (
                status == 200
                and any(resource["name"] == plural for resource in answer["resources"])
                and any(g["name"] == spec["group"] for g in self.must("GET", "/apis")["groups"])
                and self.request("GET", f"{root}/{plural}")[0] == 200
            )

        wait_for(served, crd["metadata"]["name"])
        return stored


def definition(group, kind, schema=None, scope="Namespaced"):
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": schema or anything},
    }
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "scope": scope, "names": names, "versions": [version]},
    }
