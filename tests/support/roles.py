"""The roles in examples/rbac, bound as their comments say, and a kubeconfig that holds them."""

import base64
import json
import re
import shlex
from contextlib import contextmanager

from tests.support import cli, widget_operator
from tests.support.plane import wait_for

FOLDER = cli.EXAMPLES / "rbac"


@contextmanager
def bound(plane, namespace, path):
    """Writes a kubeconfig with the contexts read, dry-run and backfill."""
    readers, backfillers = f"{namespace}-readers", f"{namespace}-backfillers"
    groups = {
        "read": [readers],
        "dry-run": [readers, "rollsafe-dry-run"],
        "backfill": [readers, backfillers],
    }
    path.write_text(json.dumps(_kubeconfig(plane, groups)))
    files = {"dry-run-policy": "", "read-only": readers, "dry-run": "", "backfill": backfillers}
    for name, group in files.items():
        text = (FOLDER / f"{name}.yaml").read_text()
        adapted = text.replace("operator.example.com", widget_operator.GROUP)
        plane.kubectl("apply", "-f", "-", stdin=adapted)
        for command in re.findall(r"#   kubectl (.*)", text.replace("\\\n#", "")):
            words = shlex.split(command.replace("NAMESPACE", namespace).replace("GROUP", group))
            plane.kubectl(*words)

    def is_in_force():
        probe = ("create", "configmap", "probe", "-n", namespace, "--context", "dry-run")
        done = plane.kubectl(*probe, check=False, env={"KUBECONFIG": path})
        plane.request("DELETE", plane.path("configmap", namespace, "probe"))
        return "may only dry-run" in done.stderr

    try:
        wait_for(is_in_force, "the admission policy")
        yield path
    finally:
        # Other tests on this control plane count on there being no admission policy.
        plane.kubectl("delete", "-f", FOLDER / "dry-run-policy.yaml")
        plane.kubectl("delete", "clusterrolebinding", "rollsafe-read", "rollsafe-read-secrets")


def _kubeconfig(plane, groups):
    config = json.loads(plane.kubeconfig.read_text())
    cluster = config["clusters"][0]["name"]
    config |= {"users": [], "contexts": [], "current-context": "read"}
    for name, own in groups.items():
        pair = (base64.b64encode(pem).decode() for pem in plane.authority.issue(name, own))
        user = dict(zip(("client-certificate-data", "client-key-data"), pair, strict=True))
        config["users"].append({"name": name, "user": user})
        config["contexts"].append({"name": name, "context": {"cluster": cluster, "user": name}})
    return config
