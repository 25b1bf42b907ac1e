"""The operator finds in the copy what it would find in the cluster."""

import base64
import json
import sys
from dataclasses import replace

from kubectl_rollsafe.commands import snapshot
from kubectl_rollsafe.files import snapshots
from kubectl_rollsafe.files.snapshots import Header, Snapshot
from kubectl_rollsafe.kube import objects, podsecurity, resources
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.server import storage
from tests.support import cli, observant_operator, releases, tools, webhook
from tests.support.plane import definition
from tests.support.releases import HOME, make
from tests.support.sandboxes import made, owned_by, pod
from tests.support.widget_operator import MANAGER

OLM = "operators.coreos.com"
COMMAND = ("--settle", "2s", "--", sys.executable, observant_operator.__file__)
THINGS = definition("example.com", "Thing")
ROUTE = make("route.openshift.io/v1", "Route", "web", "db", spec={"host": "web.example"})
OWN_ADDRESS = releases.field("POD_IP", "status.podIP")


def rule(group, *plurals):
    return {"apiGroups": [group], "resources": list(plurals), "verbs": ["*"]}


RULES = [
    rule("", "secrets", "configmaps"),
    rule("apps", "deployments"),
    *(rule(group, "*") for group in ("example.com", "other.example", "route.openshift.io")),
    *(rule(f"{group}.k8s.io", "*") for group in ("apiextensions", "apiregistration")),
]


def answered(**answers):
    """A Thing for each question, and the Deployment that has the true answer."""
    for name, answer in answers.items():
        thing = made("Thing", name.replace("_", "-"))
        workload = storage.defaulted(observant_operator.render(thing, answer))
        yield from (thing, objects.with_value(workload, ("metadata", "uid"), f"uid-{name}"))


def api_server(address):
    spec = {"clusterIP": address, "ports": [{"port": 443}]}
    return make("v1", "Service", "kubernetes", "default", spec=spec)


def release(folder, *variables):
    operator = releases.deployment(releases.NEW_IMAGE, env=[OWN_ADDRESS, *variables])
    return cli.save(folder / "release.json", THINGS, *releases.rights(RULES), operator)


def saved(folder, contents, withhold=False, **about):
    """A snapshot of these objects, and of the release's rights."""
    homes = (make("v1", "Namespace", name, None) for name in ("db", HOME))
    contents = {objects.key(o): o for o in (*homes, THINGS, *releases.rights(RULES), *contents)}
    listed = (*(r.group_kind for r in resources.builtin()), *(k.group_kind for k in contents))
    kinds = {str(kind) for kind in listed if kind.kind != "APIService"}
    header = Header(f"v{tools.servers().dotted}", kinds=tuple(kinds | {*about.pop("kinds", ())}))
    taken = Snapshot(replace(header, **about), list(contents.values()))
    snapshots.write(snapshot.withheld(taken, taken) if withhold else taken, folder / "cluster.json")
    return "--live", folder / "cluster.json"


def approving(folder, *entries):
    items = [{"outcomes": ["unknown"], "reason": "checked", **entry} for entry in entries]
    document = {"apiVersion": "rollsafe/v1", "kind": "Acceptance", "items": items}
    (folder / "accept.json").write_text(json.dumps(document))
    return "--accept", folder / "accept.json"


def rehearse(*flags):
    return cli.Answer(cli.run("rehearse", "-o", "json", *flags, *COMMAND))


def wrong_answers(answer):
    causes = ((i["name"], c) for i in answer.items if i["namespace"] == "db" for c in i["causes"])
    return {name: cause["after"] for name, cause in causes if "found" in cause["path"]}


def gizmos(url="https://127.0.0.1:1/", **client):
    """Another party's CRD, with a conversion webhook."""
    crd = definition("other.example", "Gizmo")
    (v1,) = versions = crd["spec"]["versions"]
    versions.append({**v1, "name": "v2", "storage": False})
    hook = {"clientConfig": {"url": url, **client}, "conversionReviewVersions": ["v1"]}
    crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": hook}
    return crd, make("other.example/v1", "Gizmo", "one", "db", spec={"size": 1})


def test_a_bundle_that_changes_nothing_passes_on_a_cluster_unlike_the_sandbox(tmp_path):
    version = f"v1.{tools.MINOR + 2}.2-eks-abc123"
    truth = answered(
        version=[f"{tools.MINOR + 2}+", version],
        groups=[f"{name}.openshift.io" for name in ("build", "config", "image", "route")],
        routes=["web"],
        route_crd=404,
        crds=["things.example.com"],
        api_service="APIService",
        address="fd02::1",
        family=6,
        domain="kubernetes.default.svc.corp.example",
        proxy="http://proxy.example:3128",
        namespaces="NamespaceList",
        condition="OperatorCondition",
        secret_versions=["987654321012"],
    )
    build = make("build.openshift.io/v1", "Build", "app-1", "ci")
    build["metadata"]["uid"] = "uid-build"
    conditions = definition(OLM, "OperatorCondition")
    conditions["spec"]["versions"][0]["name"] = "v2"
    corefile = ".:53 {\n    kubernetes corp.example in-addr.arpa ip6.arpa {\n    }\n}\n"
    proxy = {"httpsProxy": "http://proxy.example:3128", "noProxy": "fd02::/112"}
    live = [
        *truth,
        releases.deployment(releases.OLD_IMAGE),
        *(ROUTE, build, conditions, api_server("fd02::1")),
        pod("app-1-build", "fd01::5", {"namespace": "ci", **owned_by(build)}),
        make("v1", "ConfigMap", "coredns", "kube-system", data={"Corefile": corefile}),
        made("Secret", "smtp", {"resourceVersion": "987654321012"}, data={"password": "c2VjcmV0"}),
        make(f"{OLM}/v1alpha1", "Subscription", "widgets", spec={"name": MANAGER}),
        make("config.openshift.io/v1", "Proxy", "cluster", None, status=proxy),
    ]
    served = (Resource("image.openshift.io", "v1", "ImageStream", "imagestreams", True),)
    info = {"gitVersion": version, "minor": f"{tools.MINOR + 2}+"}
    about = {"server_version": version, "version_info": info, "served": served}
    source = saved(tmp_path, live, withhold=True, **about)
    operator = releases.deployment(releases.NEW_IMAGE, env=[OWN_ADDRESS])
    csv = json.loads(releases.bundle(operator)["manifests/version.yaml"])
    strategy = csv["spec"]["install"]["spec"]
    strategy["permissions"] = [{**strategy.pop("clusterPermissions")[0], "rules": RULES}]
    bundle = cli.save(tmp_path / "bundle.json", THINGS, csv)
    accept = approving(tmp_path, {"object": f"kubernetes/1.{tools.MINOR + 2}-on-1.{tools.MINOR}"})

    answer = rehearse(*source, *accept, "-f", bundle)

    assert (wrong_answers(answer), answer.report["unseen"]) == ({}, [])
    assert (answer.code, answer.report["coverage"]["restored"]) == (0, 13), answer.outcomes
    assert f"Accepted without seeing what Kubernetes 1.{tools.MINOR + 2} does" in answer.stdout


def test_what_a_release_does_only_on_the_users_platform_is_seen(tmp_path):
    """An older snapshot has no discovery. In `db`, something makes pods meet Pod Security."""
    truth = answered(
        groups="as the installed release has it",
        version=[str(tools.MINOR), f"v1.{tools.MINOR}.1-gke.100"],
        address="172.30.0.1",
        family=4,
        search="given.example",
        gizmos=[{"size": 1}],
        restless="ConfigMap",
        privileges="none",
        route_patch=True,
    )
    thing, workload, *_ = live = [*truth, api_server("172.30.0.1"), *gizmos(), ROUTE]
    template = objects.with_value(
        workload["spec"]["template"], ("metadata", "labels", "pod-template-hash"), "a"
    )
    labels = template["metadata"]["labels"]
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    replicas = made("ReplicaSet", "groups-a", {"labels": labels, **owned_by(workload)}, spec=spec)
    confined = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    containers = [{"name": "app", "image": "app:1", "securityContext": confined}]
    marks = template["metadata"] | owned_by(replicas)
    home = make("v1", "Namespace", "db", None)
    home["metadata"]["labels"] = {podsecurity.ENFORCE: "restricted"}
    live += [home, replicas, pod("groups-a-1", "10.128.0.5", marks, containers=containers)]
    about = {"server_version": f"v1.{tools.MINOR}.1-gke.100", "kinds": ["Build.build.openshift.io"]}
    source = saved(tmp_path, live, **about)

    answer = rehearse(*source, "-f", release(tmp_path), "--cluster-domain", "given.example")

    groups = "['build.openshift.io', 'route.openshift.io']"
    assert wrong_answers(answer) == {"groups": groups, "privileges": "host"}
    rolled = answer.item(f"deployment/{objects.name(thing)}")
    assert (answer.code, rolled["outcome"], rolled["pods"]["replaced"]) == (1, "restart", 1)
    assert "pods-refused" not in cli.findings(rolled)
    assert "hostPID" in cli.message(answer.item("deployment/privileges"), "pods-refused")
    assert answer.item("route/web")["outcome"] == "unknown"
    assert "unstable-render" in cli.findings(answer.item("configmap/restless"))
    (gap,) = answer.report["unseen"]
    assert "it uses v2, the copy has v1" in gap["reason"]


def test_nothing_is_safe_once_the_operator_has_met_a_withheld_secret(tmp_path):
    data = {"key": "c2VjcmV0"}
    held = make("v1", "Secret", "given", data=data), made("Secret", "read", data=data)
    live = [*answered(nothing="", secret=True), *held, made("Secret", "other", data=data)]
    variable = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "given", "key": "key"}}}

    answer = rehearse(*saved(tmp_path, live, withhold=True), "-f", release(tmp_path, variable))

    asked = [answer.item(f"deployment/{name}") for name in ("nothing", "secret")]
    assert (answer.code, [item["outcome"] for item in asked]) == (3, ["unknown"] * 2)
    said = cli.message(asked[0], "not-seen")
    assert f"was given secret/given in {HOME}" in said and "read secret/read in db" in said
    assert "secret/other" not in answer.stdout and "--with-secrets" in answer.stdout


def test_the_cluster_converts_what_the_operator_reads_at_another_version(
    own_plane, tmp_path, monkeypatch
):
    def convert(request, _):
        wanted, asked = request["desiredAPIVersion"], request["objects"]
        spec = {"size": 1} if wanted.endswith("v2") else {"replicas": 1}
        found = [obj | {"apiVersion": wanted, "spec": spec} for obj in asked]
        return {"result": {"status": "Success"}, "convertedObjects": found}

    plane = own_plane
    for name in "db", HOME:
        plane.namespace(name)
    monkeypatch.setattr(webhook, "_response", convert)
    with webhook._serving(plane, "conversion", None) as url:
        crd, gizmo = gizmos(url, caBundle=base64.b64encode(plane.authority.pem).decode())
        # Discovery prefers v3, and so that is what is copied at first.
        crd["spec"]["versions"][0]["name"] = "v3"
        for obj in (THINGS, crd, *releases.rights(RULES)):
            plane.create(obj)
        plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
        plane.create(gizmo | {"apiVersion": "other.example/v3", "spec": {"replicas": 1}})
        thing = plane.create(make("example.com/v1", "Thing", "gizmos", "db"))
        plane.create(observant_operator.render(thing, [{"size": 1}]))
        plane.settle("db")

        answer = rehearse("--kubeconfig", plane.kubeconfig, "-f", release(tmp_path))

    assert (wrong_answers(answer), answer.report["unseen"], answer.code) == ({}, [], 0)
    assert "starting over" in answer.stderr
