"""What the accounts of pods may do."""

from tests.support.builders import built_in, labelled, patched, placed, workload
from tests.support.changes.change import Change, approval

LOST = ["dependency-lost"]


def role(*verbs, kind="Role", name="web", resources=("configmaps",), **rule):
    rules = [{"apiGroups": [""], "resources": list(resources), "verbs": list(verbs), **rule}]
    return built_in(kind, name, rules=rules)


def binding(kind="RoleBinding", to="Role", name="web", account="web", role_name="web", **subject):
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": to, "name": role_name}
    named = subject or {"kind": "ServiceAccount", "name": account, "namespace": "prod"}
    return built_in(kind, name, roleRef=reference, subjects=[named])


def group(name):
    return binding() | {"subjects": [{"kind": "Group", "name": name}]}


def web(image="app:1", account="web", **pod):
    return workload(image=image, serviceAccountName=account, **pod)


ACCOUNTS = [built_in("ServiceAccount", name) for name in ("web", "new")]
READER = [*ACCOUNTS, web(), role("get", "list"), binding()]
WIDE = [
    *ACCOUNTS,
    web(),
    role("get", "list", kind="ClusterRole"),
    binding("ClusterRoleBinding", "ClusterRole"),
]
PART = labelled(role("get", kind="ClusterRole", name="part"), {"to-web": "true"})
WHOLE = role("get", kind="ClusterRole") | {
    "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"to-web": "true"}}]}
}
AGGREGATED = [
    *ACCOUNTS,
    web(),
    WHOLE,
    binding(to="ClusterRole"),
    labelled(role("list", kind="ClusterRole", name="rest"), {"to-web": "true"}),
]
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}

CHANGES = {
    "a verb goes under the same image": Change(
        READER, [role("get")], 1, {"role/web": LOST}, says="list configmaps in prod"
    ),
    "a verb goes with a new image": Change(
        READER, [role("get"), web("app:2")], 3, {"role/web": ["not-judged"]}
    ),
    "that is approved": Change(
        READER,
        [role("get"), web("app:2")],
        0,
        {"role/web": ["not-judged"]},
        approvals=[approval("role/web", paths=["rules"], outcomes=["unknown"])],
    ),
    "a verb goes, and the old pods stay": Change(
        [
            *ACCOUNTS,
            patched(workload("StatefulSet", serviceAccountName="web"), spec=ON_DELETE),
            *READER[3:],
        ],
        [
            role("get"),
            patched(
                workload("StatefulSet", image="app:2", serviceAccountName="web"), spec=ON_DELETE
            ),
        ],
        1,
        {"role/web": LOST},
    ),
    "all go with a new image": Change(
        READER[:4], [web("app:2")], 1, {"rolebinding/web": LOST}, gone=[binding()]
    ),
    "a verb is added": Change(READER, [role("get", "list", "watch")], 0),
    "the verbs become a wildcard": Change(READER, [role("*")], 0),
    "a wildcard is spelled out": Change(
        [*READER[:3], role("*"), binding()],
        [role("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")],
        0,
    ),
    "a right is kept to one name": Change(
        READER, [role("get", "list", resourceNames=["a"])], 1, {"role/web": LOST}
    ),
    "a right moves to a ClusterRole": Change(READER, [role("get"), *WIDE[3:]], 0),
    "a ClusterRole's right moves to a Role": Change(
        WIDE,
        [role("get", kind="ClusterRole"), role("list"), binding()],
        1,
        {"clusterrole/web": LOST},
    ),
    "the account of no pod loses all": Change(
        [*ACCOUNTS, role("get"), web(account="new")], [], 0, gone=[binding()]
    ),
    "the account of a pod without a token loses all": Change(
        [*ACCOUNTS, role("get"), web(automountServiceAccountToken=False)], [], 0, gone=[binding()]
    ),
    "an account in another namespace loses a right": Change(
        [
            placed(web(), "other"),
            role("get", "list"),
            binding()
            | {"subjects": [{"kind": "ServiceAccount", "name": "web", "namespace": "other"}]},
        ],
        [role("get")],
        1,
        {"role/web": LOST},
    ),
    "the accounts of a namespace lose a right": Change(
        [*READER[:4], group("system:serviceaccounts:prod")], [role("get")], 1, {"role/web": LOST}
    ),
    "people lose a right": Change([*READER[:4], group("developers")], [role("get")], 0),
    "the nodes lose a right": Change(
        [*READER[:4], group("system:nodes")], [role("get")], 3, {"role/web": ["not-judged"]}
    ),
    "the binding names another account": Change(
        READER, [binding(account="new")], 1, {"rolebinding/web": LOST}
    ),
    "the pods move to an account with no rights": Change(
        READER, [web(account="new")], 1, {"deployment/web": LOST}
    ),
    "the pods and the binding move together": Change(
        READER, [web(account="new"), binding(account="new")], 0
    ),
    "the pods lose their token": Change(
        READER, [web(automountServiceAccountToken=False)], 1, {"deployment/web": LOST}
    ),
    "the account stops giving tokens": Change(
        READER,
        [ACCOUNTS[0] | {"automountServiceAccountToken": False}],
        1,
        {"serviceaccount/web": LOST},
    ),
    "a part of an aggregate goes": Change(
        AGGREGATED, [], 1, {"clusterrole/part": LOST}, gone=[PART]
    ),
    "a part of an aggregate loses its label": Change(
        [*AGGREGATED, PART],
        [role("get", kind="ClusterRole", name="part")],
        1,
        {"clusterrole/part": LOST},
    ),
    "an aggregate is written with no rules of its own": Change(
        [*AGGREGATED, PART], [WHOLE | {"rules": []}], 0
    ),
    "a right to a kind that is gone goes": Change(
        [*READER[:3], role("get", resources=("configmaps", "podsecuritypolicies")), binding()],
        [role("get")],
        0,
    ),
}
