"""What a run records, and when it ends. The tests share one sandbox, and no object."""

import hashlib

import pytest

from kubectl_rollsafe.kube.objects import GroupKind
from kubectl_rollsafe.sandbox.results import Actor, Call, Ending, Read
from tests.support import sandboxes
from tests.support.plane import definition
from tests.support.sandboxes import by_operator, finish, key, made, pod, python, workload

CONFIG_MAP = GroupKind("", "ConfigMap")
LEASES = "/apis/coordination.k8s.io/v1/namespaces/{}/leases"
OWNER = made("Thing", "owner")
# As a real kubelet respells its image.
STATUS = {"name": "app", "image": "docker.io/library/app:1", "imageID": "", "restartCount": 0}
EDITED = pod("edited", "10.244.1.77")
EDITED["status"]["containerStatuses"] = [STATUS | {"ready": True}]
KEPT = made("ConfigMap", "kept", {"resourceVersion": "77"}, data={"a": "b"})
GENERATED = {"generateName": "worker-", **sandboxes.owned_by(OWNER)}


def service(name, address, **spec):
    spec = {"clusterIP": address, "ports": [{"port": 5432}], **spec}
    return made("Service", name, spec=spec)


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    unserved = definition("example.com", "Relic")
    unserved["spec"]["versions"][0]["served"] = False
    live = [
        definition("example.com", "Thing", {"type": "object"}),
        unserved,
        OWNER,
        made("ConfigMap", "settings"),
        KEPT,
        EDITED,
        workload("StatefulSet", "applied", replicas=1),
        workload("Deployment", "scaled", replicas=1),
        pod("pg-0", "10.244.1.5", {"labels": {"app": "pg"}}, hostname="pg-0", subdomain="pg"),
        pod("local", "127.0.0.1"),
        pod("answers", "127.1.2.3"),
        pod("six", "fd00:10:244::7"),
        pod("evicted", "10.244.1.6"),
        pod("worker-abcde", "10.244.1.7", GENERATED | {"finalizers": ["example.com/keep"]}),
        service("pg", "None", selector={"app": "pg"}),
        service("empty", "None", selector={"app": "none"}),
        service("primary", "10.96.3.3"),
        service("six", "fd12::9", ipFamilies=["IPv6"]),
    ]
    with sandboxes.loaded(live) as (sandbox, _):
        new_schema = definition("example.com", "Thing")
        yield sandboxes.Scripted(sandbox, tmp_path_factory.mktemp("operator"), [new_schema, KEPT])


def test_an_operator_can_wait_for_everything_that_it_makes(sandbox):
    script = """
    kubectl create deployment web --image=web:1
    kubectl expose deployment web --port=80
    kubectl wait endpoints/web --for=jsonpath={.subsets[0].addresses[0].ip} --timeout=30s
    kubectl create job migrate --image=db:2
    kubectl wait job/migrate --for=condition=Complete --timeout=30s
    kubectl run check --image=db:2 --restart=Never
    kubectl wait pod/check --for=jsonpath={.status.phase}=Succeeded --timeout=30s
    echo '{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
      "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}' |
      kubectl create -f -
    kubectl wait pvc/data --for=jsonpath={.status.phase}=Bound --timeout=30s
    kubectl patch thing/owner --type=merge -p '{"spec": {"size": 2}}'
    """
    run = finish(sandbox, script)
    names = [request.key.name for request in by_operator(run)]
    assert names == ["web", "web", "migrate", "check", "data", "owner"]
    # kubectl sent that one as protobuf.
    assert run.requests[0].body["spec"]["replicas"] == 1
    # The copied CRD would have pruned it.
    assert run.state[key("Thing", "owner")]["spec"] == {"size": 2}
    assert run.state[key("Job", "migrate")]["status"]["succeeded"] == 1


def test_a_yaml_apply_is_recorded_whether_accepted_or_refused(sandbox):
    code = """
url = APPS + "/statefulsets/applied?fieldManager=op&force=true"
head = "apiVersion: apps/v1\\nkind: StatefulSet\\nmetadata: {name: applied}\\nspec:\\n"
send("PATCH", url, head + "  serviceName: other\\n", APPLY)
chunks = [head.encode(), "  template: {metadata: {annotations: {a: 😀 b}}}\\n".encode()]
send("PATCH", url, iter(chunks), APPLY)
send("PATCH", url, head, APPLY, Expect="100-continue")
send("PATCH", url, "spec: [", APPLY)
send("PATCH", APPS + "/statefulsets/applied", "{", MERGE)
"""
    refused, changed, taken_back, *malformed = by_operator(finish(sandbox, python(code)))
    assert (refused.code, refused.patch_type, refused.result) == (422, "apply", None)
    assert refused.body["spec"] == {"serviceName": "other"}
    assert refused.refusal["reason"] == "Invalid"
    assert changed.result["spec"]["template"]["metadata"]["annotations"] == {"a": "😀 b"}
    assert taken_back.changed
    assert "annotations" not in taken_back.result["spec"]["template"]["metadata"]
    assert [(r.patch_type, r.accepted) for r in malformed] == [("apply", False), ("merge", False)]


def test_every_kind_of_write_is_recorded_with_the_whole_object(sandbox):
    code = """
url = APPS + "/deployments/scaled"
label = {"metadata": {"labels": {"a": "b"}}}
send("PATCH", url, label, "application/strategic-merge-patch+json")
send("PATCH", url, '[{"op": "add", "path": "/metadata/labels/a", "value": "b"}]',
     "application/json-patch+json")
send("PATCH", url + "?dryRun=All", {"spec": {"replicas": 9}}, MERGE)
send("DELETE", url, {"dryRun": ["All"]})
send("PATCH", url + "/scale", {"spec": {"replicas": 2}}, MERGE)
partial = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
send("PATCH", url, {"metadata": {"labels": {"a": "c"}}}, MERGE, Accept=partial)
send("PATCH", CORE + "/pods/evicted/status", {"status": {"message": "hello"}}, MERGE)
send("PATCH", CORE + "/pods/evicted/resize", {"spec": {"hostname": "a", "containers": []}}, MERGE)
eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "evicted"}}
send("POST", CORE + "/pods/evicted/eviction", eviction)
for name in "xy":
    send("POST", CORE + "/secrets", {"metadata": {"name": name}, "data": {"k": "dg=="}})
send("DELETE", CORE + "/secrets")
send("POST", CORE + "/serviceaccounts/default/token", {})
send("POST", CORE + "/events", {"metadata": {"name": "e"}})
send("DELETE", url + "?propagationPolicy=Orphan")
"""
    requests = by_operator(finish(sandbox, python(code)))
    assert [(r.verb, r.key.name, r.subresource, r.patch_type, r.changed) for r in requests] == [
        ("patch", "scaled", "", "strategic", True),
        ("patch", "scaled", "", "json", False),
        ("patch", "scaled", "scale", "merge", True),
        ("patch", "scaled", "", "merge", True),
        ("patch", "evicted", "status", "merge", True),
        ("patch", "evicted", "resize", "merge", False),
        ("delete", "evicted", "eviction", None, True),
        *[(verb, name, "", None, True) for verb in ("create", "delete") for name in "xy"],
        ("delete", "scaled", "", None, True),
    ]
    assert [r.result["spec"]["replicas"] for r in requests[:4]] == [1, 1, 2, 2]
    assert all(r.result["kind"] == r.key.kind for r in requests if r.accepted)
    assert requests[6].result["status"]["message"] == "hello"
    assert requests[-2].result["data"] == {"k": "dg=="}
    assert [r.key.name for r in requests if r.orphans] == ["scaled"]


def test_pods_that_a_controller_is_refused_are_recorded(sandbox):
    refused = workload("ReplicaSet", "refused", serviceAccountName="absent")
    run = finish(sandbox, python(f"send('POST', APPS + '/replicasets', {refused})"))
    made_by_controller = {(r.key, r.code) for r in run.requests if r.actor == Actor.CONTROLLER}
    finish(sandbox, python("send('DELETE', APPS + '/replicasets/refused')"))
    assert made_by_controller == {(key("Pod", "refused-"), 403)}


def test_reads_through_the_python_client_are_recorded(sandbox):
    code = """
from kubernetes import client, config, watch
config.load_kube_config()
core = client.CoreV1Api()
core.list_config_map_for_all_namespaces(label_selector="a=b")
core.list_namespaced_config_map("other", field_selector="metadata.name=absent")
core.read_namespace("db")
next(watch.Watch().stream(core.list_namespaced_config_map, "db"))
send("GET", CORE + "/configmaps/missing")
"""
    assert finish(sandbox, python(code)).reads == {
        Read(CONFIG_MAP, None, labels="a=b"),
        Read(CONFIG_MAP, "other", "absent", found=False),
        Read(GroupKind("", "Namespace"), None, "db"),
        Read(CONFIG_MAP, "db"),
        Read(CONFIG_MAP, "db", "missing", found=False),
    }


def test_connections_that_nothing_answers_are_calls(sandbox):
    code = """
own = socket.create_server(("", 8080)), socket.create_server(("127.1.2.3", 9000))
send("GET", "/version")
for host, port in [
    ("10.244.1.5", 8080), ("127.0.0.1", 1), ("127.1.2.3", 9000), ("fd00:10:244::7", 2),
    ("10.96.3.3", 3), ("10.244.9.9", 4), ("pg-0.pg.db.svc", 5), ("pg.db.svc.cluster.local", 6),
    ("primary", 7), ("six.db", 8), ("empty.db.svc.cluster.local.", 9), ("absent.db.svc", 10),
    ("applied-0.applied", 11),
]:
    try:
        socket.create_connection((host, port), timeout=20)
    except (ConnectionRefusedError, socket.gaierror):
        pass
"""
    run = finish(sandbox, python(code))
    started = run.state[key("Pod", "applied-0")]["status"]["podIP"]
    assert run.calls_watched
    assert run.calls == {
        *(Call(key("Pod", "pg-0"), "10.244.1.5", port, "tcp") for port in (8080, 5, 6)),
        Call(key("Pod", "local"), "127.0.0.1", 1, "tcp"),
        Call(key("Pod", "six"), "fd00:10:244::7", 2, "tcp"),
        *(Call(key("Service", "primary"), "10.96.3.3", port, "tcp") for port in (3, 7)),
        Call(key("Service", "six"), "fd12::9", 8, "tcp"),
        Call(key("Service", "empty"), "empty.db.svc.cluster.local", None, "dns"),
        Call(key("Pod", "applied-0"), started, 11, "tcp"),
    }


def test_no_call_of_a_burst_is_lost_unnoticed(sandbox):
    code = "for port in range(1, 20001): socket.socket().connect_ex(('10.244.1.5', port))"
    run = finish(sandbox, python(code))
    assert run.calls_watched == (len(run.calls) == 20000)


def test_requests_for_a_way_into_a_pod_fail_at_once_and_are_calls(sandbox):
    script = """
    for words in "exec pg-0 -- true" "logs pg-0" "attach pg-0" "port-forward pg-0 :1" \\
      "get --raw /api/v1/namespaces/db/pods/pg-0:8008/proxy/health" \\
      "get --raw /api/v1/namespaces/db/services/https:primary:5432/proxy/"
    do timeout 20 kubectl $words || test $? = 1 && continue; exit 1
    done
    """
    run = finish(sandbox, script)
    assert {(call.key.name, call.via, call.port) for call in run.calls} == {
        *(("pg-0", via, None) for via in ("exec", "log", "attach", "portforward")),
        ("pg-0", "proxy", 8008),
        ("primary", "proxy", 5432),
    }
    assert run.requests == []


def test_an_exec_is_told_by_its_command_and_its_input(sandbox):
    script = """
    for websockets in true false; do for size in 3 70000; do
      export KUBECTL_REMOTE_COMMAND_WEBSOCKETS=$websockets
      yes | head -c $size | timeout 20 kubectl exec -i pg-0 -- set $websockets 2>&1 |
        grep "no container"
    done; done
    """
    digests = [hashlib.sha256((b"y\n" * size)[:size]).hexdigest() for size in (3, 70000)]
    assert {(call.command, call.input_digest) for call in finish(sandbox, script).calls} == {
        (("set", way), digest) for way in ("true", "false") for digest in digests
    }


def test_a_search_list_does_not_make_up_a_cluster_domain(sandbox):
    code = "print(socket.getaddrinfo('primary.db.svc', 0, flags=socket.AI_CANONNAME)[0][3])"
    assert finish(sandbox, python(code)).log == ["primary.db.svc.cluster.local"]


def test_config_that_a_release_leaves_as_it_is_keeps_its_resource_version(sandbox):
    script = "kubectl get configmap/kept -o jsonpath={.metadata.resourceVersion}"
    assert finish(sandbox, script).log == ["77"]


def test_a_copied_pod_follows_an_edit_of_its_image(sandbox):
    script = """
    kubectl set image pod/edited app=app:2
    kubectl wait pod/edited --for=jsonpath={.status.containerStatuses[0].image}=app:2 --timeout=30s
    """
    status = finish(sandbox, script).state[key("Pod", "edited")]["status"]
    assert [each["restartCount"] for each in status["containerStatuses"]] == [1]


@pytest.mark.parametrize(("seconds", "is_reached"), [(1.8, True), (99, False)])
def test_an_operator_that_dials_is_watched_until_it_writes_or_for_a_limit(
    sandbox, seconds, is_reached
):
    code = f"""
send("GET", "/version")
for _ in range(int({seconds} * 10)):
    socket.socket().connect_ex(("10.244.1.5", 1))
    time.sleep(0.1)
send("PATCH", CORE + "/configmaps/settings", {{}}, MERGE)
time.sleep(99)
"""
    waited_for = frozenset([key("ConfigMap", "settings")])
    run = sandbox.run(python(code), settle=1.2, timeout=30, resources=waited_for)
    assert (run.ending, bool(run.requests), not run.unreached) == (
        Ending.QUIET,
        is_reached,
        is_reached,
    )


def test_a_second_start_lasts_as_long_as_it_is_told_to(sandbox):
    code = """
send("GET", "/version")
time.sleep(1.5)
send("PATCH", CORE + "/configmaps/settings", {}, MERGE)
time.sleep(99)
"""
    assert len(sandbox.run(python(code), settle=0.5, timeout=30, at_least=4).requests) == 1


def test_the_watch_starts_with_the_lease_and_renewals_do_not_prolong_it(sandbox):
    code = f"""
url = "{LEASES.format("outside-the-copy")}"
send("GET", url + "/op")
time.sleep(2.5)
lease = {{"metadata": {{"name": "op"}}, "spec": {{"holderIdentity": "me"}}}}
while send("POST", url, lease) == 404:
    time.sleep(0.1)
time.sleep(0.5)
send("PATCH", CORE + "/configmaps/settings", {{"data": {{"led": "yes"}}}}, MERGE)
for count in range(9999):
    send("PATCH", url + "/op", {{"spec": {{"leaseTransitions": count}}}}, MERGE)
    time.sleep(0.1)
"""
    run = sandbox.run(python(code), settle=1.5, timeout=30)
    assert (run.ending, run.reads) == (Ending.QUIET, set())
    assert [request.key.name for request in run.requests] == ["settings"]
    assert 1.5 < run.watched < run.seconds + 1.5 - 2
    released = (
        f"assert send('GET', '{LEASES.format('outside-the-copy')}/op') == 404; time.sleep(99)"
    )
    assert sandbox.run(python(released), settle=0.5, timeout=3).ending == Ending.NEVER_LED


def test_a_lock_config_map_is_a_lease_and_so_is_a_heartbeat(sandbox):
    beat = {"metadata": {"name": "beat"}, "spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}
    finish(sandbox, python(f"assert send('POST', '{LEASES.format('db')}', {beat}) == 201"))
    leader = {"control-plane.alpha.kubernetes.io/leader": '{"holderIdentity": "me"}'}
    lock = {"metadata": {"name": "lock", "annotations": leader}}
    run = finish(sandbox, python(f"assert send('POST', CORE + '/configmaps', {lock}) == 201"))
    assert run.requests == []
    assert key("ConfigMap", "lock") not in finish(sandbox, "true").state


def test_an_endless_loop_ends_and_keeps_its_start_and_its_end(sandbox):
    code = """
url = CORE + "/configmaps/settings"
for count in range(10**9):
    send("PATCH", url, {"data": {"count": str(count)}}, MERGE)
    send("PATCH", url, {}, MERGE)
    send("PATCH", url, {"data": {"no key": ""}}, MERGE)
"""
    run = sandbox.run(python(code), settle=2, timeout=30)
    counts = [r.result["data"]["count"] for r in run.requests if r.changed]
    assert run.ending == Ending.QUIET
    assert counts[:9] == list("012345678")
    assert counts[-1] == run.state[key("ConfigMap", "settings")]["data"]["count"]
    assert sorted(r.code for r in run.requests if not r.changed) == [200] * 11 + [422] * 11


def test_a_pod_with_a_generated_name_is_back_when_its_like_is(sandbox):
    gone = key("Pod", "worker-abcde")
    sandbox.remove([gone])
    again = {"metadata": GENERATED, "spec": pod("", "")["spec"]}
    program = python(f"send('POST', CORE + '/pods', {again}); time.sleep(99)")
    run = sandbox.run(program, settle=60, timeout=30, awaited=frozenset([gone]))
    assert run.ending == Ending.QUIET
    assert gone not in run.state


def test_each_start_is_in_a_new_pod(sandbox):
    script = "kubectl get pods -l rollsafe/command -o jsonpath='{..uid} {..podIP}'"
    first, second = (finish(sandbox, script).log[0].split() for _ in range(2))
    assert len({*first, *second}) == 4


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("time.sleep(99)", Ending.NEVER_CONNECTED),
        ("send('GET', '/version'); time.sleep(99)", Ending.TIMED_OUT),
        ("raise SystemExit(3)", Ending.FAILED),
    ],
)
def test_a_run_that_does_not_come_to_rest_is_not_complete(sandbox, code, ending):
    run = sandbox.run(python(code), settle=9, timeout=2)
    assert (run.ending, run.complete) == (ending, False)
