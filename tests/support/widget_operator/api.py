"""One connection to the API server, for one thread."""

import base64
import http.client
import json
import os
import ssl
from pathlib import Path

from . import GROUP, MANAGER

MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"
APPLY = "application/apply-patch+yaml"
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_ROOTS = {
    **dict.fromkeys(("Widget", "Gadget", "PodSet"), f"/apis/{GROUP}/v1"),
    **dict.fromkeys(("Deployment", "StatefulSet"), "/apis/apps/v1"),
    "Lease": "/apis/coordination.k8s.io/v1",
    "CustomResourceDefinition": "/apis/apiextensions.k8s.io/v1",
    "MutatingWebhookConfiguration": "/apis/admissionregistration.k8s.io/v1",
}


class Api:
    def __init__(self):
        is_in_pod = "KUBERNETES_SERVICE_HOST" in os.environ
        server, authority, token = _in_cluster() if is_in_pod else _from_file()
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": MANAGER}
        self._connection = http.client.HTTPSConnection(
            server, context=ssl.create_default_context(cadata=authority)
        )

    def call(self, method, path, body=None, content_type="application/json"):
        """The status and the answer. A body that is text is sent as it is."""
        text = json.dumps(body) if isinstance(body, dict) else body
        headers = {**self._headers, "Content-Type": content_type}
        self._connection.request(method, path, text, headers)
        response = self._connection.getresponse()
        return response.status, json.loads(response.read())

    def upgrade(self, path, sent=b""):
        """The status with which a WebSocket is opened or refused. `sent` is a short input."""
        headers = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
            "Sec-WebSocket-Protocol": "v5.channel.k8s.io",
        }
        self._connection.request("GET", path, headers={**self._headers, **headers})
        response = self._connection.getresponse()
        if sent and response.status == 101:
            # Frames with a mask of zeros: the input on stream 0, and then that stream's end.
            for data in b"\0" + sent, b"\xff\0":
                self._connection.sock.sendall(bytes([0x82, 0x80 | len(data), 0, 0, 0, 0]) + data)
            response.status = 500 if b"Failure" in self._connection.sock.recv(999) else 101
        self._connection.close()
        return response.status


def _from_file():
    config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    cluster = config["clusters"][0]["cluster"]
    authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
    token = config["users"][0]["user"]["token"]
    return cluster["server"].removeprefix("https://"), authority, token


def _in_cluster():
    server = "{KUBERNETES_SERVICE_HOST}:{KUBERNETES_SERVICE_PORT}".format_map(os.environ)
    return server, (ACCOUNT / "ca.crt").read_text(), (ACCOUNT / "token").read_text()


def path(kind, namespace=None, name=None):
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{_ROOTS.get(kind, '/api/v1')}{scope}/{kind.lower()}s" + (f"/{name}" if name else "")
