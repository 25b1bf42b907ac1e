"""Config that goes from under its users, and edits that a write undoes."""

from tests.support.builders import annotated, applied, built_in, config_map, mounting, workload
from tests.support.changes.change import Change

CONFIG, UNDONE = (
    config_map({"c.yaml": "host: a\nport: 1\n"}),
    {"configmap/config": ["config-changed", "edit-undone"]},
)
TASK = mounting(CONFIG, restartPolicy="Never")["spec"]["template"]
NIGHTLY = built_in(
    "CronJob", "nightly", spec={"schedule": "@daily", "jobTemplate": {"spec": {"template": TASK}}}
)
BARE = built_in("Pod", "bare", spec=TASK["spec"])


def edited(text, manager="kubectl-edit"):
    """CONFIG as it was applied, with this text put in by another manager."""
    live = applied(CONFIG) | {"data": {"c.yaml": text}}
    fields = {
        "kubectl-client-side-apply": {
            "f:data": {".": {}},
            "f:metadata": {"f:annotations": {".": {}}},
        },
        manager: {"f:data": {"f:c.yaml": {}}},
    }
    live["metadata"] |= {
        "uid": "uid-config",
        "managedFields": [
            {
                "manager": name,
                "operation": "Update",
                "apiVersion": "v1",
                "fieldsType": "FieldsV1",
                "fieldsV1": tree,
            }
            for name, tree in fields.items()
        ],
    }
    return live


def with_text(text):
    return config_map({"c.yaml": text})


BY_HAND = [edited("host: b\nport: 1\n"), mounting(CONFIG)]
LOST = {"configmap/config": ["config-section-lost", "config-changed", "dependency-lost"]}

CHANGES = {
    "a CronJob's config goes": Change([NIGHTLY, workload()], [], 1, LOST, gone=[CONFIG]),
    "a bare pod's config goes": Change(
        [
            BARE,
            NIGHTLY
            | {
                "spec": NIGHTLY["spec"]
                | {
                    "jobTemplate": {
                        "spec": {"template": workload(restartPolicy="Never")["spec"]["template"]}
                    }
                }
            },
            workload(),
        ],
        [],
        1,
        LOST,
        gone=[CONFIG],
    ),
    "unused config goes": Change([workload()], [], 0, gone=[CONFIG]),
    "Reloader restarts its user": Change(
        [CONFIG, annotated(mounting(CONFIG), {"reloader.stakater.com/auto": "true"})],
        [with_text("host: b\nport: 1\n")],
        1,
        flags=(),
    ),
    "an edit is undone": Change(
        BY_HAND, [CONFIG], 1, UNDONE, says="an edit by kubectl-edit to c.yaml"
    ),
    "an edit is undone by another change to its file": Change(
        BY_HAND, [with_text("host: a\nport: 2\n")], 1, UNDONE
    ),
    "an edit is carried over": Change(
        BY_HAND, [with_text("host: b\nport: 2\n")], 0, {"configmap/config": ["config-changed"]}
    ),
    "an edit that no pod reads is undone": Change([BY_HAND[0], workload()], [CONFIG], 0),
}
