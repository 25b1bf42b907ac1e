"""One change, and how to preview it."""

import json
from dataclasses import dataclass, field

from kubectl_rollsafe.kube import objects, resources
from tests.support import builders, cli, clusters
from tests.support.builders import built_in

GATE = ("--fail-on", "downtime")


def node(name, **fields):
    status = {"allocatable": {"cpu": "2", "memory": "4Gi"}}
    labels = {"kubernetes.io/hostname": name, "pool": "main"}
    return builders.labelled(built_in("Node", name, status=status, **fields), labels)


def installed(manifest):
    """As `kubectl apply` leaves it, with its pods if it has any. A stored object stays as it is."""
    if "uid" in manifest["metadata"]:
        return [manifest]
    if manifest["kind"] in ("Deployment", "StatefulSet", "DaemonSet"):
        return clusters.running(manifest, namespace=objects.namespace(manifest) or "prod")
    found = builders.applied(manifest, objects.namespace(manifest) or "prod")
    known = resources.resolve(manifest["kind"], resources.builtin())
    if known and not known.namespaced:
        found = objects.without(found, "metadata", "namespace")
    found["metadata"]["uid"] = f"uid-{objects.name(manifest)}"
    return [found | ({"status": manifest["status"]} if "status" in manifest else {})]


_BASE = (
    builders.labelled(built_in("Namespace", "prod"), {"kubernetes.io/metadata.name": "prod"}),
    built_in("ServiceAccount", "default"),
    builders.config_map({}, "anchor"),
    node("node-a"),
    node("node-b"),
)


@dataclass(frozen=True)
class Change:
    """`new` is written and `gone` is deleted, in a cluster that has `old`."""

    old: list
    new: list
    code: int
    # For each object that has any, the codes of its findings.
    findings: dict = field(default_factory=dict)
    gone: list = field(default_factory=list)
    flags: tuple = GATE
    approvals: list = field(default_factory=list)
    # Words of the report.
    says: str = ""
    # Kinds that could bear on any change, so that the output of `kubectl get` need not hold them.
    assumable: tuple = ()

    @property
    def cluster(self):
        stored = (obj for each in (*_BASE, *self.old, *self.gone) for obj in installed(each))
        return list({objects.key(obj): obj for obj in stored}.values())

    def command(self, folder):
        """All but `--live`."""
        new = cli.save(
            folder / "new.json", _BASE[2], *(objects.without(o, "status") for o in self.new)
        )
        words = ["preview", "-n", "prod", "-f", new, *self.flags]
        if self.gone:
            words += ["--previous", cli.save(folder / "gone.json", *self.gone)]
        if self.approvals:
            document = {"apiVersion": "rollsafe/v1", "kind": "Acceptance", "items": self.approvals}
            (folder / "ok.json").write_text(json.dumps(document))
            words += ["--accept", folder / "ok.json"]
        return words


def approval(named, namespace="prod", **fields):
    return {
        "object": named,
        "reason": "CHG-7",
        **({"namespace": namespace} if namespace else {}),
        **fields,
    }
