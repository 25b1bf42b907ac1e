"""A mutating admission webhook that runs a Python function."""

import base64
import json
import ssl
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.plane import wait_for

_CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
_PROBE = "webhook-probe"


class DeniedError(Exception):
    """Raise it in `mutate` to refuse the request with this message."""


@contextmanager
def mutating(plane, namespace, rules, mutate, side_effects="None"):
    """Within the block, `mutate` sees what `rules` match in `namespace`.

    It returns the object to store, or None to leave it. A rule needs only `resources`: the
    rest defaults to creates and updates, in any group and version.
    """
    name = f"test-{uuid.uuid4().hex[:8]}"
    usual = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"]}
    with _serving(plane, name, mutate) as url:
        hook = {
            "name": "mutate.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": side_effects,
            "clientConfig": {"url": url, "caBundle": _encoded(plane.authority.pem)},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{**usual, **rule} for rule in rules],
        }
        # A second hook of the same configuration shows when the first is in force.
        probe = {
            **hook,
            "name": "probe.example.com",
            "sideEffects": "None",
            "objectSelector": {"matchLabels": {_PROBE: name}},
            "rules": [{**usual, "resources": ["podtemplates"]}],
        }
        plane.must("POST", _CONFIGURATIONS, {"metadata": {"name": name}, "webhooks": [probe, hook]})
        try:
            wait_for(lambda: _in_force(plane, namespace, name), "the webhook to start")
            yield
        finally:
            plane.must("DELETE", f"{_CONFIGURATIONS}/{name}")
            wait_for(lambda: not _in_force(plane, namespace, name), "the webhook to end")


def _in_force(plane, namespace, name):
    template = {
        "metadata": {"name": name, "labels": {_PROBE: name}},
        "template": {"spec": {"containers": [{"name": "probe", "image": "probe"}]}},
    }
    path = f"/api/v1/namespaces/{namespace}/podtemplates?dryRun=All"
    return _PROBE in plane.request("POST", path, template)[1].get("message", "")


def _response(request, mutate):
    obj = request["object"]
    try:
        if obj and _PROBE in obj["metadata"].get("labels", {}):
            raise DeniedError(_PROBE)
        mutated = mutate(obj)
    except DeniedError as denial:
        return {"allowed": False, "status": {"message": str(denial)}}
    if mutated is None:
        return {"allowed": True}
    patch = [{"op": "add", "path": f"/{key}", "value": value} for key, value in mutated.items()]
    patch += [{"op": "remove", "path": f"/{key}"} for key in obj if key not in mutated]
    return {
        "allowed": True,
        "patchType": "JSONPatch",
        "patch": _encoded(json.dumps(patch).encode()),
    }


@contextmanager
def _serving(plane, name, mutate):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            review["response"] = {"uid": request["uid"], **_response(request, mutate)}
            body = json.dumps(review).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    identity = plane.folder / f"{name}.pem"
    identity.write_bytes(b"".join(plane.authority.issue("webhook")))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(identity)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _encoded(data):
    return base64.b64encode(data).decode()
