"""Nodes, rolls that may stall, what a deletion takes along, and the gate."""

from tests.support.builders import built_in, custom, labelled, owned, patched, workload
from tests.support.changes.change import Change, approval, node
from tests.support.changes.data import STORAGE
from tests.support.changes.rights import role
from tests.support.plane import definition

STALLS, DELETED = {"statefulset/web": ["rollout-may-stall"]}, ["pods-deleted"]
IMAGE = "spec.template.spec.containers[*].image"
RECREATE, ON_DELETE = {"strategy": {"type": "Recreate"}}, {"updateStrategy": {"type": "OnDelete"}}


def db(container=None, **fields):
    return workload("StatefulSet", container=container, **fields)


def tainted(effect):
    return node("node-a", spec={"taints": [{"key": "m", "effect": effect}]})


def daemons(**pod):
    return workload("DaemonSet", **pod)


def probed(port):
    probe = {"httpGet": {"port": port}}
    return db({"ports": [{"name": "http", "containerPort": 80}], "readinessProbe": probe})


def claiming(mode, image="app:1", **pod):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    claim = built_in("PersistentVolumeClaim", "data", spec=STORAGE | {"accessModes": [mode]})
    return [claim, workload(image=image, replicas=1, volumes=volumes, **pod)]


TOLERANT = [{"key": "m", "operator": "Exists"}]
OWNER = patched(role("get"), metadata={"uid": "uid-web", "namespace": "prod"})
HERD = patched(custom({}), metadata={"uid": "uid-main", "namespace": "prod"})
IN_POOL = {"nodeSelector": {"pool": "main"}}
ON_ONE_NODE = {"nodeSelector": {"kubernetes.io/hostname": "node-a"}}
AUTOSCALER = built_in(
    "HorizontalPodAutoscaler",
    spec={
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web"},
        "maxReplicas": 5,
    },
)


def replica(number, image="app:1"):
    return owned(workload("StatefulSet", f"db-{number}", image=image, replicas=1), HERD)


REPLICAS = [definition("example.com", "Widget"), HERD, replica(0), replica(1)]
CERTIFIED = db(volumes=[{"name": "tls", "secret": {"secretName": "tls"}}])

CHANGES = {
    "one of an owner's StatefulSets for each replica rolls": Change(
        REPLICAS, [replica(0, "app:2")], 0, says="1 of 2 stay up"
    ),
    "all of them roll": Change(
        REPLICAS, [replica(0, "app:2"), replica(1, "app:2")], 1, says="its pace is not known"
    ),
    "the only one rolls": Change(
        REPLICAS[:-1], [replica(0, "app:2")], 1, {"statefulset/db-0": ["downtime"]}
    ),
    "new pods need a Secret that a new Certificate brings": Change(
        [db(), definition("cert-manager.io", "Certificate")],
        [CERTIFIED, custom({"secretName": "tls"}, "Certificate", group="cert-manager.io")],
        0,
    ),
    "a taint evicts": Change(
        [db(replicas=3)],
        [tainted("NoExecute")],
        1,
        {"node/node-a": DELETED},
        says="2 pods are lost",
    ),
    "a taint evicts later": Change(
        [db(tolerations=[TOLERANT[0] | {"effect": "NoExecute", "tolerationSeconds": 60}])],
        [tainted("NoExecute")],
        1,
        {"node/node-a": DELETED},
    ),
    "a taint is tolerated": Change([db(tolerations=TOLERANT)], [tainted("NoExecute")], 0),
    "a taint only keeps new pods off": Change([db()], [tainted("NoSchedule")], 0),
    "a node loses the label that a DaemonSet needs": Change(
        [daemons(**IN_POOL), patched(db(**IN_POOL), metadata={"name": "db"})],
        [labelled(node("node-a"), {"pool": "spare"})],
        1,
        {"node/node-a": DELETED},
        says="1 pod is lost",
    ),
    "a DaemonSet leaves a node": Change(
        [daemons()],
        [daemons(**ON_ONE_NODE)],
        1,
        {"daemonset/web": DELETED},
        says="1 pod is lost and 1 pod restarts",
    ),
    "a DaemonSet leaves a node, though it is OnDelete": Change(
        [patched(daemons(), spec=ON_DELETE)],
        [patched(daemons(**ON_ONE_NODE), spec=ON_DELETE)],
        1,
        {"daemonset/web": DELETED},
    ),
    "a DaemonSet's new selector fits all its nodes": Change(
        [daemons()], [daemons(nodeSelector={"pool": "main"})], 0
    ),
    "an autoscaler's maximum falls": Change(
        [db(replicas=3), AUTOSCALER],
        [patched(AUTOSCALER, spec={"maxReplicas": 1})],
        1,
        {"horizontalpodautoscaler/web": DELETED},
        says="2 pods are lost",
    ),
    "a resource goes with its pods": Change(
        [owned(db(), HERD)], [], 1, gone=[HERD], says="2 pods are lost"
    ),
    "a CRD goes with the same pods": Change(
        [owned(db(), HERD)],
        [],
        1,
        gone=[HERD, definition("example.com", "Widget")],
        says="2 pods are lost",
    ),
    "a Role that owns a claim goes": Change(
        [owned(built_in("PersistentVolumeClaim", spec=STORAGE), OWNER), db()],
        [],
        1,
        gone=[OWNER],
        says="The garbage collector deletes it",
    ),
    "a probe names a port that the container lacks": Change(
        [probed("http")], [probed("www")], 1, STALLS
    ),
    "a probe goes by a number": Change([probed("http")], [probed(80)], 0),
    "a pod must not be root, and is": Change(
        [db()], [db(securityContext={"runAsNonRoot": True, "runAsUser": 0})], 1, STALLS
    ),
    "no node can hold the request": Change(
        [db()], [db({"resources": {"requests": {"cpu": "64"}}})], 1, STALLS
    ),
    "a node can hold the request": Change(
        [db()], [db({"resources": {"requests": {"cpu": "2"}}})], 0
    ),
    "no node fits": Change([db()], [db(nodeSelector={"pool": "none"})], 1, STALLS),
    "a Secret is missing": Change(
        [db()], [db({"envFrom": [{"secretRef": {"name": "nope"}}]})], 1, STALLS
    ),
    "that stall is approved": Change(
        [db()],
        [db({"envFrom": [{"secretRef": {"name": "nope"}}]})],
        0,
        STALLS,
        approvals=[approval("statefulset/web", findings=["rollout-may-stall"])],
    ),
    "an account is missing": Change(
        [db()], [db(serviceAccountName="nope")], 1, {"statefulset/web": ["pods-refused"]}
    ),
    "a surge needs a claim on a second node": Change(
        claiming("ReadWriteOnce"),
        claiming("ReadWriteOnce", "app:2"),
        1,
        {"deployment/web": ["rollout-may-stall"]},
    ),
    "a surge stays on the claim's node": Change(
        claiming("ReadWriteOnce", **ON_ONE_NODE),
        claiming("ReadWriteOnce", "app:2", **ON_ONE_NODE),
        0,
    ),
    "an approved image does not approve downtime": Change(
        [workload()],
        [patched(workload(image="app:2"), spec=RECREATE)],
        1,
        {"deployment/web": ["downtime"]},
        approvals=[approval("deployment/web", paths=[IMAGE])],
        says="the finding downtime is not approved",
    ),
    "downtime is approved by name": Change(
        [workload()],
        [patched(workload(image="app:2"), spec=RECREATE)],
        0,
        {"deployment/web": ["downtime"]},
        approvals=[approval("deployment/web", paths=[IMAGE], findings=["downtime"])],
    ),
    "an approved image is enough where downtime is not named": Change(
        [workload()],
        [patched(workload(image="app:2"), spec=RECREATE)],
        0,
        {"deployment/web": ["downtime"]},
        flags=(),
        approvals=[approval("deployment/web", paths=[IMAGE])],
    ),
    "OnDelete waits for a person": Change(
        [patched(db(), spec=ON_DELETE)],
        [patched(db(image="app:2"), spec=ON_DELETE)],
        0,
        says="No pod stops until someone deletes it",
    ),
    "OnDelete has an operator": Change(
        [HERD, owned(patched(db(), spec=ON_DELETE), HERD)],
        [owned(patched(db(image="app:2"), spec=ON_DELETE), HERD)],
        1,
        says="its pace is not known",
    ),
    "pods stay up by no readiness probe": Change(
        [workload()], [workload(image="app:2")], 0, says="have no readiness probe"
    ),
    "a field that no rule knows changes": Change(
        [built_in("PersistentVolume", spec={"persistentVolumeReclaimPolicy": "Retain"})],
        [
            labelled(
                built_in("PersistentVolume", spec={"persistentVolumeReclaimPolicy": "Delete"}),
                {"a": "b"},
            )
        ],
        3,
        {"persistentvolume/web": ["not-judged"]},
        says="a change to spec.persistentVolumeReclaimPolicy does",
    ),
    "its approval needs no inert path": Change(
        [built_in("PersistentVolume", spec={"persistentVolumeReclaimPolicy": "Retain"})],
        [
            labelled(
                built_in("PersistentVolume", spec={"persistentVolumeReclaimPolicy": "Delete"}),
                {"a": "b"},
            )
        ],
        0,
        {"persistentvolume/web": ["not-judged"]},
        approvals=[approval("pv/web", None, paths=["spec"], outcomes=["unknown"])],
    ),
    "a default class is new": Change(
        [],
        [built_in("PriorityClass", value=1, globalDefault=True)],
        3,
        {"priorityclass/web": ["not-judged"]},
    ),
    "an API is deleted": Change(
        [],
        [],
        3,
        {"apiservice/v1.example.com": ["not-judged"]},
        gone=[
            built_in("APIService", "v1.example.com", spec={"group": "example.com", "version": "v1"})
        ],
    ),
}
