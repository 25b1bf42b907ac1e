"""The rules for rights, schemas, nodes and webhooks, held against what the cluster then does."""

from kubectl_rollsafe.kube import objects
from tests.support import builders, cli, webhook
from tests.support.builders import built_in, custom, patched
from tests.support.changes import rights, schemas
from tests.support.plane import NODES, wait_for
from tests.support.stage import database, errors

READS = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]


def test_a_right_is_lost_if_the_authorizer_then_denies_it(stage):
    account = f"system:serviceaccount:{stage.namespace}:web"
    binding = rights.binding() | {"subjects": [{"kind": "ServiceAccount", "name": "web"}]}
    stage.install(built_in("ServiceAccount"), rights.role("get", "list"), binding, rights.web())
    roles = [
        rights.role("list", "get", "watch"),
        rights.role("*", resources=["*"]),
        rights.role("get"),
        rights.role("get", "list", resourceNames=["one"]),
        rights.role("get", "list", resources=["configmaps/status"]),
    ]

    predicted = [errors(stage.preview(role)) == {"role/web": "dependency-lost"} for role in roles]

    assert predicted == [False, False, True, True, True]
    for role, is_lost in zip(roles, predicted, strict=True):
        # A second rule shows when the authorizer has the new role.
        mark = {"apiGroups": [""], "resources": [f"mark{roles.index(role)}"], "verbs": ["get"]}
        stage.apply(role | {"rules": [*role["rules"], mark]})
        wait_for(lambda mark=mark: stage.plane.allows(account, mark, stage.namespace), "the role")
        listing = rights.role("list")["rules"][0]
        assert stage.plane.allows(account, listing, stage.namespace) != is_lost


def test_a_resource_is_broken_if_the_server_then_prunes_or_refuses_it(stage):
    plane, group = stage.plane, f"{stage.namespace}.example.com"
    size, mode = schemas.SIZE, schemas.MODE
    widget = custom({"size": 3, "mode": "fast"}, group=group)
    plane.install_crd(schemas.crd(group))
    stage.apply(widget)
    crds = [
        schemas.crd(group, size=size | {"maximum": 3}, mode=mode, extra=mode),
        schemas.crd(group, size=size | {"maximum": 2}, mode=mode),
        schemas.crd(group, size=size, mode=mode | {"enum": ["slow"]}),
        schemas.crd(group, size=size),
    ]

    predicted = ["resource-broken" in errors(stage.preview(crd)).values() for crd in crds]

    def is_kept():
        path = f"/apis/{group}/v1/namespaces/{stage.namespace}/widgets?dryRun=All"
        _, made = plane.request("POST", path, patched(widget, metadata={"name": "copy"}))
        return made.get("spec") == widget["spec"]

    assert predicted == [False, True, True, True]
    for crd, is_broken in zip(crds, predicted, strict=True):
        plane.install_crd(schemas.crd(group))
        wait_for(is_kept, "the old schema")
        plane.install_crd(crd)
        wait_for(lambda is_broken=is_broken: is_kept() != is_broken, "the new schema")
    plane.must("DELETE", plane.path("customresourcedefinition", name=objects.name(crds[0])))


def test_a_daemon_set_that_leaves_a_node(stage):
    stage.install(builders.workload("DaemonSet"))
    narrowed = builders.workload("DaemonSet", nodeSelector={"kubernetes.io/hostname": NODES[0]})

    answer = stage.preview(narrowed, flags=["--fail-on", "downtime"])

    assert (answer.code, errors(answer)) == (1, {"daemonset/web": "pods-deleted"})
    stage.install(narrowed)
    assert [pod["spec"]["nodeName"] for pod in stage.plane.list("Pod", stage.namespace)] == [
        NODES[0]
    ]


def test_a_webhook_that_a_reader_cannot_try(stage):
    def stamp(obj):
        return builders.annotated(obj, {"stamp": "1"}, "spec", "template")

    stage.install(builders.workload())
    relabelled = builders.labelled(builders.workload(), {"team": "a"})
    reader = ["--kubeconfig", stage.plane.user(f"{stage.namespace}-reader", READS)]
    rule = {"resources": ["deployments"], "operations": ["UPDATE"]}

    assert stage.preview(relabelled, flags=reader).code == 0
    with webhook.mutating(stage.plane, stage.namespace, [rule], stamp):
        assert stage.preview(relabelled).outcomes == {"deployment/web": "restart"}
        answer = stage.preview(relabelled, flags=reader)
    assert (answer.code, answer.outcomes) == (3, {"deployment/web": "unknown"})


def test_an_account_that_a_reader_cannot_look_up(stage):
    stage.install(database())
    kinds = [{"apiGroups": ["apps"], "resources": ["*"], "verbs": ["get", "list"]}]
    reader = ["--kubeconfig", stage.plane.user(f"{stage.namespace}-reader", kinds)]
    gate = ["--fail-on", "avoidable,downtime"]

    seen = stage.preview(database(serviceAccountName="nope"), flags=gate)
    blind = stage.preview(database(serviceAccountName="nope"), flags=[*gate, *reader])

    assert (seen.code, errors(seen)) == (1, {"statefulset/db": "pods-refused"})
    assert (blind.code, "not-seen" in cli.findings(blind.item("statefulset/db"))) == (1, True)
