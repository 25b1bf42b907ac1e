"""Widgets on a test plane, and their operator: for real, or in a rehearsal."""

import json
import socket
from contextlib import ExitStack, contextmanager

from kubectl_rollsafe.sandbox.processes import Child
from tests.support import cli, releases, widget_operator
from tests.support.cli import Answer
from tests.support.plane import definition, wait_for

DEPLOYMENT = {"kind": "Deployment"}
STATEFUL_SET = {"kind": "StatefulSet"}
ON_DELETE = {"kind": "StatefulSet", "onDelete": True}
POD = {"kind": "Pod"}
POD_SET = {"kind": "PodSet"}

IMAGE = "spec.template.spec.containers[name=app].image"
POD_IMAGE = "spec.containers[name=app].image"


def becoming(version, spec, **fields):
    """The spec of a Widget that the operator `assorted` treats as this version would."""
    return {**spec, "next": version, **fields}


class Widgets:
    """Installs the widgets, named by keyword, under version v1."""

    def __init__(self, plane, namespace, folder, /, **specs):
        self.plane, self.namespace, self.folder = plane, namespace, folder
        # The operator's variables, in rehearsals and for real.
        self.env = {}
        for kind in "Widget", "Gadget", "PodSet":
            plane.install_crd(group=widget_operator.GROUP, kind=kind)
        for name, spec in specs.items():
            types = {"apiVersion": f"{widget_operator.GROUP}/v1", "kind": "Widget"}
            metadata = {"name": name, "labels": {"operator": namespace}}
            plane.create({**types, "metadata": metadata, "spec": spec}, namespace)
        with self.running("v1") as after:
            after(1)
            wait_for(lambda: specs.keys() <= self.pods().keys(), "a pod for each widget")

    def command(self, version):
        return [*widget_operator.COMMAND, version, self.namespace]

    @contextmanager
    def running(self, version, **env):
        """Yields a function that waits until the operator has done that many more rounds."""
        log = self.folder / "operator.log"
        log.write_text("")
        env = {"KUBECONFIG": str(self.plane.kubeconfig), **self.env, **env}
        operator = Child(self.command(version), log, env)

        def finished():
            assert operator.exit_code() is None, operator.tail(20)
            return log.read_text().count(" done\n")

        def after(rounds):
            goal = finished() + rounds
            wait_for(lambda: finished() >= goal, f"{rounds} rounds")

        try:
            yield after
        finally:
            operator.kill()
            leases = self.plane.path("Lease", env.get("LEASE_NAMESPACE", self.namespace))
            self.plane.must("DELETE", leases)
        self.plane.settle(self.namespace)

    def upgrade(self, version, expected=None, **env):
        """Really runs that version, and returns how many of each widget's pods went.

        It runs at least until the `expected` numbers have gone.
        """
        before = self.pods()

        def reached():
            gone = self.replaced_since(before)
            return all(gone[name] >= count for name, count in (expected or {}).items())

        with self.running(version, **env) as after:
            after(3)
            wait_for(reached, f"these pods to go: {expected}")
            after(3)
        return self.replaced_since(before)

    @contextmanager
    def databases(self):
        """Listens at each pod's address, which is on loopback. Yields the operator's variables."""
        port = 0
        with ExitStack() as stack:
            pods = self.plane.list("Pod", self.namespace)
            for address in {pod["status"]["podIP"] for pod in pods}:
                listener = stack.enter_context(socket.create_server((address, port)))
                port = listener.getsockname()[1]
            yield {"DATABASE_PORT": str(port)}

    def edit(self, kind, name, patch, manager=None):
        query = f"?fieldManager={manager}" if manager else ""
        self.plane.must("PATCH", self.plane.path(kind, self.namespace, name) + query, patch)
        self.plane.settle(self.namespace)

    def pods(self):
        """The uids of each widget's or gadget's pods."""
        found = {}
        for pod in self.plane.list("Pod", self.namespace):
            labels = pod["metadata"]["labels"]
            if name := labels.get("widget") or labels.get("gadget"):
                found.setdefault(name, set()).add(pod["metadata"]["uid"])
        return found

    def replaced_since(self, before):
        now = self.pods()
        return {name: len(uids - now.get(name, set())) for name, uids in before.items()}

    def release(self, version, *more):
        """The words that rehearse that version, with every right. `more` joins its manifests."""
        operator = releases.deployment(releases.NEW_IMAGE)
        operator["metadata"]["namespace"] = self.namespace
        pod = operator["spec"]["template"]["spec"]
        pod["serviceAccountName"] = "default"
        pod["containers"][0] |= {"args": [version, self.namespace], "env": []}
        account, _, binding = releases.rights()
        account["metadata"] = {"name": "default", "namespace": self.namespace}
        binding["subjects"] = [{"kind": "ServiceAccount", **account["metadata"]}]
        binding["roleRef"]["name"] = "cluster-admin"
        crds = (definition(widget_operator.GROUP, kind) for kind in ("Widget", "PodSet"))
        path = cli.save(self.folder / "release.json", *crds, account, binding, operator, *more)
        return "-f", path, "--", *widget_operator.COMMAND

    def rehearse(self, version, *flags, settle="2s", env=None, words=None):
        """Rehearses on a snapshot of the namespace, since the plane has other tests' widgets too.

        With `settle=None` every flag has its default. `env` is for the plugin, and `words` take
        the place of the release.
        """
        if "--live" not in flags:
            flags += ("--live", self.snapshot("--with-secrets", name="copied.json"))
        limits = ("--settle", settle, "--timeout", "2m") if settle else ()
        variables = [f"--env={name}={value}" for name, value in self.env.items()]
        arguments = (*limits, *variables, *flags, *(words or self.release(version)))
        return Answer(self.plane.rollsafe("rehearse", "-o", "json", *arguments, env=env))

    def snapshot(self, *flags, name="before.json"):
        path, source = self.folder / name, ("--kubeconfig", self.plane.kubeconfig)
        done = cli.run("snapshot", *source, "-n", self.namespace, "--to", path, *flags)
        assert done.returncode == 0, done.stderr
        return path

    def verify(self, snapshot, *flags):
        return Answer(self.plane.rollsafe("verify", snapshot, "-o", "json", *flags))

    def accept(self, approvals):
        """The flag for these approvals, which are keyed by `kind/name`."""
        items = [{"object": o, "namespace": self.namespace, **a} for o, a in approvals.items()]
        return "--accept", self._file("Acceptance", items=items)

    def profile(self, **keys):
        """The flag for a profile of this operator."""
        match = [{"owner": f"{kind}.{widget_operator.GROUP}"} for kind in ("Widget", "PodSet")]
        return "--profile", self._file("Profile", name="widgets", match=match, **keys)

    def _file(self, kind, **keys):
        path = self.folder / f"{kind.lower()}.json"
        path.write_text(json.dumps({"apiVersion": "rollsafe/v1", "kind": kind, **keys}))
        return path
