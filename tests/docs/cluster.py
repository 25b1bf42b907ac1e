"""The walk-through's cluster. `python -m tests.docs.cluster` takes its snapshot anew."""

import json

from examples.walkthrough import db_operator
from tests.support import cli
from tests.support.plane import Plane, wait_for

FOLDER = cli.EXAMPLES / "walkthrough"


def create(plane):
    """Release 1.0.0, with its databases running."""
    for namespace in "operators", "shop":
        plane.namespace(namespace)
    install(plane, "1.0.0")
    for name, spec in {"orders": {"replicas": 3, "user": "shop"}, "carts": {"replicas": 2}}.items():
        database = {"apiVersion": "example.com/v1", "kind": "Database"}
        database["metadata"] = {"name": name, "namespace": "shop"}
        database["spec"] = {"image": "postgres:17.2", **spec}
        plane.kubectl("apply", "-f", "-", stdin=database)
    reconcile(plane, "1.0.0")


def install(plane, version):
    plane.kubectl("apply", "-f", FOLDER / f"release-{version}.yaml")
    wait_for(lambda: plane.kubectl("get", "databases", check=False).returncode == 0, "the CRD")
    plane.settle("operators")


def reconcile(plane, version):
    """No container starts on this plane, so the operator's code runs here."""
    (operator,) = plane.list("Deployment", "operators")
    (exporter,) = operator["spec"]["template"]["spec"]["containers"][0]["env"]

    def send(*request):
        return plane.must(*request, "application/apply-patch+yaml")

    db_operator.reconcile(send, version, exporter["value"])
    plane.settle("shop")


def _is_kubernetes_own(obj):
    metadata = obj["metadata"]
    namespace = metadata["name"] if obj["kind"] == "Namespace" else metadata.get("namespace")
    return (
        namespace not in (None, "operators", "shop")
        or "kubernetes.io/bootstrapping" in metadata.get("labels", {})
        or metadata["name"].startswith(("system-", "kube-"))
    )


def save(plane, path):
    """Less what every control plane makes for itself, which is most of the file."""
    context = plane.kubectl("config", "current-context").stdout.strip()
    plane.kubectl("config", "rename-context", context, "example")
    plane.kubectl("rollsafe", "snapshot", "-A", "--to", path)
    snapshot = json.loads(path.read_text())
    snapshot["items"] = [obj for obj in snapshot["items"] if not _is_kubernetes_own(obj)]
    path.write_text(json.dumps(snapshot, indent=1) + "\n")
    path.chmod(0o644)


if __name__ == "__main__":
    with Plane() as running:
        create(running)
        save(running, FOLDER / "cluster.json")
