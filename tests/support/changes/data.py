"""Claims, and where pods mount them."""

from tests.support.builders import built_in, patched, workload
from tests.support.changes.change import Change

LOST = {"statefulset/web": ["data-unmounted"]}
STORAGE = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
CLAIMS = [built_in("PersistentVolumeClaim", name, spec=STORAGE) for name in ("data", "other")]


def mounting(claim="data", volume="data", **mount):
    source = {"persistentVolumeClaim": {"claimName": claim}} if claim else {"emptyDir": {}}
    mounts = [{"name": volume, "mountPath": "/var/db"} | mount]
    return workload(
        "StatefulSet", container={"volumeMounts": mounts}, volumes=[{"name": volume, **source}]
    )


def with_claim_template(workload):
    return patched(
        workload, spec={"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": STORAGE}]}
    )


def with_sidecar(workload):
    spec = workload["spec"]["template"]["spec"]
    backup = {
        "name": "backup",
        "image": "backup:1",
        "volumeMounts": [{"name": "data", "mountPath": "/from"}],
    }
    return patched(
        workload, spec={"template": {"spec": {"containers": [*spec["containers"], backup]}}}
    )


OLD = [*CLAIMS, mounting()]
OWN = with_claim_template(
    workload("StatefulSet", container={"volumeMounts": [{"name": "data", "mountPath": "/var/db"}]})
)

CHANGES = {
    "the claim becomes an emptyDir": Change(OLD, [mounting(None)], 1, LOST),
    "another claim takes its place": Change(OLD, [mounting("other")], 1, LOST),
    "it gets a subPath": Change(OLD, [mounting(subPath="pg")], 1, LOST),
    "it is mounted elsewhere": Change(OLD, [mounting(mountPath="/data")], 1, LOST),
    "a claim template is no longer mounted": Change(
        [OWN], [with_claim_template(workload("StatefulSet"))], 1, LOST
    ),
    "it becomes read-only": Change(
        OLD, [mounting(readOnly=True)], 1, {"statefulset/web": ["not-judged"]}
    ),
    "its volume is renamed": Change(OLD, [mounting(volume="storage")], 0),
    "its path gains a slash": Change(OLD, [mounting(mountPath="/var/db/")], 0),
    "the folder above is mounted in its place": Change(
        [*CLAIMS, mounting(subPath="pg", mountPath="/var/db/pg")], [mounting()], 0
    ),
    "a sidecar that mounted it goes": Change([*CLAIMS, with_sidecar(mounting())], [mounting()], 0),
    "the class of a claim goes": Change(
        [patched(CLAIMS[0], spec={"storageClassName": "fast"})],
        [],
        1,
        {"storageclass/fast": ["dependency-lost"]},
        gone=[built_in("StorageClass", "fast", provisioner="example.com/disk")],
    ),
}
