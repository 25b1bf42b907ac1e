"""Webhooks that default, inject and convert: at v2, a Widget's spec is in `spec.wrapped`."""

import base64
import json
import os
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from . import GROUP, MANAGER, settings
from .api import MERGE, STRATEGIC, path

PORT = 9443
HOOK = f"defaults.{GROUP}"
SECRET = f"{MANAGER}-tls"
# In the image. It has no library to make a key with, so its "own" pair comes from here.
OWN = "/own"


def start(api):
    folder = settings.file(settings.flags().certificates)
    if settings.flags().own_certificate:
        _publish(api)
        while not all((folder / name).exists() for name in ("tls.crt", "tls.key")):
            time.sleep(0.1)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    port = os.environ.get("WEBHOOK_PORT")
    ThreadingTCPServer.allow_reuse_address = ThreadingTCPServer.daemon_threads = True
    server = ThreadingTCPServer(("127.0.0.1", int(port)) if port else ("", PORT), _Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def _publish(api):
    """As CloudNativePG does: it writes the Secret that it mounts, and the bundles that trust it."""
    own = {file.name: _encoded(file.read_bytes()) for file in settings.file(OWN).iterdir()}
    secret = {"metadata": {"name": SECRET}, "data": own}
    api.call("POST", path("Secret", os.environ["LEASE_NAMESPACE"]), secret)
    trust = {"clientConfig": {"caBundle": own["ca.crt"]}}
    hooks = {"webhooks": [{"name": HOOK, **trust}]}
    api.call("PATCH", path("MutatingWebhookConfiguration", name=MANAGER), hooks, STRATEGIC)
    if settings.flags().read_v2:
        crd = path("CustomResourceDefinition", name=f"widgets.{GROUP}")
        api.call("PATCH", crd, {"spec": {"conversion": {"webhook": trust}}}, MERGE)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        answer = _convert if review["kind"] == "ConversionReview" else _default
        review["response"] = {"uid": request["uid"], **answer(request)}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _inject(pod):
    labels = pod["metadata"].get("labels", {})
    if labels.get("denied") == "yes":
        return {"allowed": False, "status": {"code": 403, "message": "no agent fits this pod"}}
    agent = {"op": "add", "path": "/spec/containers/-", "value": {"name": "agent", "image": "a:1"}}
    has_agent = any(container["name"] == "agent" for container in pod["spec"]["containers"])
    patch = json.dumps([agent] if "injected" in labels and not has_agent else [])
    return {"allowed": True, "patchType": "JSONPatch", "patch": _encoded(patch.encode())}


def _default(request):
    if request["kind"]["kind"] == "Pod":
        return _inject(request["object"])
    spec, tag = request["object"]["spec"], settings.flags().default_tag
    if not (tag and spec.get("defaulted")) or "tag" in spec:
        return {"allowed": True}
    patch = json.dumps([{"op": "add", "path": "/spec/tag", "value": tag}])
    return {"allowed": True, "patchType": "JSONPatch", "patch": _encoded(patch.encode())}


def _convert(request):
    wanted = request["desiredAPIVersion"]
    for widget in request["objects"]:
        # Server-side apply also sends the part of an object that one manager owns.
        if widget["apiVersion"] != wanted and (spec := widget.get("spec")):
            widget["spec"] = {"wrapped": spec} if wanted.endswith("/v2") else spec["wrapped"]
        widget["apiVersion"] = wanted
    return {"result": {"status": "Success"}, "convertedObjects": request["objects"]}


def _encoded(data):
    return base64.b64encode(data).decode()
