"""An example operator. For each Database it keeps a StatefulSet of Postgres pods.

This one file stands for four releases. Each image says in VERSION which of them it is.
"""

import json
import os
import ssl
import time
import urllib.request
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def variables(database, version):
    settings = {
        "PGDATA": "/data/postgres",
        "POSTGRES_USER": database["spec"].get("user"),
        "POSTGRES_DB": database["metadata"]["name"],
    }
    # The mistake: 1.1.0 sorts the variables, to be tidy. 1.1.1 takes that back.
    names = sorted(settings) if version == "1.1.0" else list(settings)
    return [{"name": name, "value": settings[name]} for name in names if settings[name]]


def render(database, version, exporter):
    """Yields the objects that a Database should have, each with the plural of its kind."""
    name, spec = database["metadata"]["name"], database["spec"]
    owner = {"apiVersion": "example.com/v1", "kind": "Database", "name": name, "controller": True}
    metadata = {"name": name, "ownerReferences": [owner | {"uid": database["metadata"]["uid"]}]}
    labels = {"example.com/database": name}
    container = {"name": "postgres", "image": spec["image"], "env": variables(database, version)}

    def owned(api_version, kind, **fields):
        fields["selector"] = {"matchLabels": labels}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": fields}

    container["readinessProbe"] = {"tcpSocket": {"port": 5432}}
    containers = [container, {"name": "exporter", "image": exporter}]
    pod = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
    yield "statefulsets", owned("apps/v1", "StatefulSet", replicas=spec["replicas"], template=pod)
    # The feature that 1.1 was released for.
    if version != "1.0.0":
        yield "poddisruptionbudgets", owned("policy/v1", "PodDisruptionBudget", maxUnavailable=1)


def reconcile(send, version, exporter):
    """`send(method, path, body)` makes a request to the API server, and returns its answer."""
    for database in send("GET", "/apis/example.com/v1/databases", None)["items"]:
        if database["spec"].get("paused"):
            continue
        namespace, name = database["metadata"]["namespace"], database["metadata"]["name"]
        for plural, obj in render(database, version, exporter):
            path = f"/apis/{obj['apiVersion']}/namespaces/{namespace}/{plural}/{name}"
            send("PATCH", f"{path}?fieldManager=db-operator&force=true", obj)


def send_from_pod(method, path, body):
    server = "https://{KUBERNETES_SERVICE_HOST}:{KUBERNETES_SERVICE_PORT}".format_map(os.environ)
    headers = {
        "Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}",
        "Content-Type": "application/apply-patch+yaml",
    }
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(server + path, data, headers, method=method)
    tls = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    with urllib.request.urlopen(request, context=tls) as answer:
        return json.load(answer)


if __name__ == "__main__":
    while True:
        reconcile(send_from_pod, os.environ["VERSION"], os.environ["EXPORTER_IMAGE"])
        time.sleep(1)
