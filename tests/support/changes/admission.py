"""Webhooks, quotas and Pod Security, where no server has tried the write."""

from kubectl_rollsafe.kube import podsecurity
from tests.support.builders import built_in, labelled, patched, workload
from tests.support.changes.change import Change, approval
from tests.support.changes.traffic import service
from tests.support.changes.workloads import IMAGE, RECREATE, db

MUTATING, VALIDATING = (f"{word}WebhookConfiguration" for word in ("Mutating", "Validating"))
UNSEEN, UNJUDGED = ["not-seen"], ["not-judged"]


def webhook(kind, resource="pods", to="other", operations=("CREATE", "UPDATE"), **fields):
    rule = {
        "apiGroups": ["", "apps"],
        "apiVersions": ["*"],
        "operations": list(operations),
        "resources": [resource],
    }
    hook = {
        "name": "check.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "prod", "name": to}},
        "rules": [rule],
    }
    return built_in(kind, "hook", webhooks=[hook | fields])


def relabelled(name):
    return labelled(workload(name=name), {"team": "a"})


TWO, EDITOR = [workload(name="a"), workload(name="b")], webhook(MUTATING, "deployments")
SERVER = [
    workload(name="other"),
    service(("https", 443, 443), name="other", selector={"app": "other"}),
]
GUARD = [patched(workload(replicas=1), spec=RECREATE), service(("https", 443, 443))]
NEW_GUARD = patched(GUARD[0], spec=workload(image="app:2", replicas=1)["spec"])
WINDOW = {"flags": (), "approvals": [approval("deployment/web", paths=[IMAGE])]}
ELSEWHERE = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "other"}}}
QUOTA = built_in("ResourceQuota", spec={"hard": {"requests.cpu": "1"}})
SMALL = {"resources": {"requests": {"cpu": "500m"}}}

CHANGES = {
    "a mutating webhook covers two workloads": Change(
        [*TWO, EDITOR],
        [relabelled("a"), relabelled("b")],
        3,
        {"deployment/a": UNSEEN, "deployment/b": UNSEEN},
        assumable=(MUTATING,),
    ),
    "one approval of it settles both": Change(
        [*TWO, EDITOR],
        [relabelled("a"), patched(relabelled("b"), spec=workload(name="b", image="app:2")["spec"])],
        0,
        {"deployment/a": UNSEEN, "deployment/b": UNSEEN},
        approvals=[approval("mutatingwebhookconfiguration/hook", None, outcomes=["unknown"])],
    ),
    "no write is sent": Change([*TWO, EDITOR], TWO, 0),
    "an apply is sent that changes nothing": Change(
        [*TWO, EDITOR],
        TWO[:1],
        3,
        {"deployment/a": UNSEEN},
        flags=("--write", "replace"),
        assumable=(MUTATING,),
    ),
    "it covers another namespace": Change(
        [*TWO, webhook(MUTATING, "deployments", **ELSEWHERE)], [relabelled("a")], 0
    ),
    "it covers only creations": Change(
        [*TWO, webhook(MUTATING, "deployments", operations=["CREATE"])], [relabelled("a")], 0
    ),
    "it covers an object without pods": Change(
        [service(), webhook(MUTATING, "services")], [labelled(service(), {"team": "a"})], 0
    ),
    "a validating webhook covers a workload": Change(
        [*TWO, webhook(VALIDATING, "deployments")], [relabelled("a")], 0
    ),
    "a validating webhook covers new pods that nobody has tried": Change(
        [workload(), webhook(VALIDATING)],
        [workload(image="app:2")],
        1,
        {"deployment/web": UNSEEN},
        assumable=(VALIDATING,),
    ),
    "a webhook on pods is new": Change(
        SERVER,
        [webhook(VALIDATING)],
        3,
        {"validatingwebhookconfiguration/hook": ["pods-not-tried", *UNJUDGED]},
    ),
    "a webhook on another kind is new": Change(SERVER, [webhook(VALIDATING, "secrets")], 0),
    "a new webhook has no Service": Change(
        [],
        [webhook(VALIDATING, "secrets")],
        1,
        {"validatingwebhookconfiguration/hook": ["traffic-lost"]},
    ),
    "a new webhook with no Service fails open": Change(
        [], [webhook(VALIDATING, "secrets", failurePolicy="Ignore")], 0
    ),
    "an injector goes": Change(
        [], [], 3, {"mutatingwebhookconfiguration/hook": UNJUDGED}, gone=[webhook(MUTATING)]
    ),
    "a validating webhook goes": Change([], [], 0, gone=[webhook(VALIDATING)]),
    "a namespace comes under an injector": Change(
        [webhook(MUTATING, namespaceSelector={"matchLabels": {"inject": "yes"}})],
        [labelled(built_in("Namespace", "prod"), {"inject": "yes"})],
        3,
        {"namespace/prod": UNJUDGED},
        assumable=(MUTATING,),
    ),
    "a webhook must admit its only pod": Change(
        [*GUARD, webhook(MUTATING, to="web")],
        [NEW_GUARD],
        1,
        {"deployment/web": ["downtime", "pods-refused"]},
        assumable=(MUTATING,),
        **WINDOW,
    ),
    "that webhook fails open": Change(
        [*GUARD, webhook(MUTATING, to="web", failurePolicy="Ignore")],
        [NEW_GUARD],
        0,
        {"deployment/web": ["downtime"]},
        **WINDOW,
    ),
    "that webhook leaves its own namespace out": Change(
        [*GUARD, webhook(MUTATING, to="web", **ELSEWHERE)],
        [NEW_GUARD],
        0,
        {"deployment/web": ["downtime"]},
        **WINDOW,
    ),
    "larger pods do not fit the quota": Change(
        [db(SMALL), QUOTA],
        [db({"resources": {"requests": {"cpu": "600m"}}})],
        1,
        {"statefulset/web": ["pods-refused"]},
    ),
    "a surge does not fit the quota": Change(
        [workload(container=SMALL), QUOTA],
        [workload(image="app:2", container=SMALL)],
        1,
        {"deployment/web": ["rollout-may-stall"]},
        assumable=("ResourceQuota",),
    ),
    "a new quota leaves no room for a surge": Change(
        [workload(container=SMALL)],
        [workload(image="app:2", container=SMALL), QUOTA],
        1,
        {"deployment/web": ["rollout-may-stall"], "resourcequota/web": ["rollout-may-stall"]},
    ),
    "Pod Security forbids the new pod": Change(
        [db(), labelled(built_in("Namespace", "prod"), {podsecurity.ENFORCE: "baseline"})],
        [db(hostPID=True)],
        1,
        {"statefulset/web": ["pods-refused"]},
    ),
}
