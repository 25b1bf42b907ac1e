"""An operator that puts what it finds around it into pod templates.

For each Thing it keeps a Deployment. The Thing's name is a question, and the template's annotation
`found` is the answer. A test's cluster has the true answers, so any other restarts pods.
"""

import http.client
import json
import os
import socket
import ssl
import time
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
CORE = "/api/v1/namespaces/db"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
ROUTES = "/apis/route.openshift.io/v1/namespaces/db/routes"
MERGE, APPLY = "application/merge-patch+json", "application/apply-patch+yaml"
STRATEGIC = "application/strategic-merge-patch+json"


def render(thing, answer):
    name, uid = thing["metadata"]["name"], thing["metadata"]["uid"]
    owner = {"apiVersion": "example.com/v1", "kind": "Thing", "name": name, "uid": uid}
    metadata = {"name": name, "namespace": "db", "ownerReferences": [owner | {"controller": True}]}
    template = {
        "metadata": {"labels": {"app": name}, "annotations": {"found": str(answer)}},
        "spec": {"containers": [{"name": "app", "image": "app:1"}]},
    }
    template["spec"] |= {"hostPID": True} if answer == "host" else {}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


def send(method, path, body=None, content_type=MERGE, **headers):
    headers |= {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"}
    server.request(
        method, path, body and json.dumps(body), headers | {"Content-Type": content_type}
    )
    return json.load(server.getresponse())


def get(path, **headers):
    return send("GET", path, **headers)


def names(listed):
    return sorted(each["metadata"]["name"] for each in listed["items"])


def condition():
    home, name = (ACCOUNT / "namespace").read_text(), os.environ["OPERATOR_CONDITION_NAME"]
    path = f"/apis/operators.coreos.com/v2/namespaces/{home}/operatorconditions/{name}"
    return send("PATCH", path, {"spec": {"conditions": [{"type": "Upgradeable"}]}})["kind"]


def secret_versions():
    accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
    listed = get(f"{CORE}/secrets", Accept=accept)
    return [each["metadata"]["resourceVersion"] for each in listed["items"]]


def restless():
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "restless"}}
    config["data"] = {"now": str(time.time())}
    return send("PATCH", f"{CORE}/configmaps/restless?fieldManager=op", config, APPLY)["kind"]


def canonical_name():
    return socket.getaddrinfo("kubernetes.default.svc", 0, flags=socket.AI_CANONNAME)[0][3]


QUESTIONS = {
    "nothing": lambda: "",
    "privileges": lambda: "host",
    "version": lambda: [get("/version")[field] for field in ("minor", "gitVersion")],
    "groups": lambda: sorted(g["name"] for g in get("/apis")["groups"] if "shift" in g["name"]),
    "routes": lambda: names(get(ROUTES)),
    "route-patch": lambda: bool(send("PATCH", f"{ROUTES}/web", {"spec": {}}, STRATEGIC)),
    "route-crd": lambda: get(f"{CRDS}/routes.route.openshift.io").get("code"),
    "crds": lambda: [name for name in names(get(CRDS)) if name.startswith(("route", "thing"))],
    "api-service": lambda: get("/apis/apiregistration.k8s.io/v1/apiservices/v1.apps")["kind"],
    "address": lambda: os.environ["KUBERNETES_SERVICE_HOST"],
    "family": lambda: 6 if ":" in os.environ["POD_IP"] else 4,
    "domain": canonical_name,
    "search": lambda: Path("/etc/resolv.conf").read_text().splitlines()[0].split()[-1],
    "proxy": lambda: os.environ.get("HTTPS_PROXY"),
    "namespaces": lambda: get("/api/v1/namespaces")["kind"],
    "condition": condition,
    "secret-versions": secret_versions,
    "secret": lambda: bool(get(f"{CORE}/secrets/read")["data"]),
    "gizmos": lambda: [g["spec"] for g in get("/apis/other.example/v2/gizmos")["items"]],
    "restless": restless,
}

if __name__ == "__main__":
    tls = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    server = http.client.HTTPSConnection(os.environ["KUBERNETES_SERVICE_HOST"], 443, context=tls)
    while True:
        for each in get("/apis/example.com/v1/things")["items"]:
            question = each["metadata"]["name"]
            url = f"/apis/apps/v1/namespaces/db/deployments/{question}?fieldManager=op&force=true"
            send("PATCH", url, render(each, QUESTIONS[question]()), APPLY)
        time.sleep(0.3)
