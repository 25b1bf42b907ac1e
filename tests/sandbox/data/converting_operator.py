"""Serves a defaulting and a conversion webhook, and tries a few requests of its own."""

import base64
import http.client
import http.server
import json
import os
import socket
import ssl
import sys
import threading
import time
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
CERTIFICATE = Path(sys.argv[1])
FIELDS = {"example.com/v1": "size", "example.com/v2": "replicas"}


def send(method, path, body=None, content_type="application/json"):
    place = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    context = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    server = http.client.HTTPSConnection(*place, context=context)
    token = (ACCOUNT / "token").read_text()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": content_type}
    server.request(method, path, body and json.dumps(body), headers)
    return json.load(server.getresponse())


def converted(thing, version):
    spec = dict(thing["spec"])
    spec[FIELDS[version]] = spec.pop(FIELDS[thing["apiVersion"]])
    return thing | {"apiVersion": version, "spec": spec}


class Hooks(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        if self.path.startswith("/convert"):
            things = [converted(each, request["desiredAPIVersion"]) for each in request["objects"]]
            answer = {"result": {"status": "Success"}, "convertedObjects": things}
        else:
            patch = json.dumps([{"op": "add", "path": "/spec/tier", "value": "gold"}]).encode()
            answer = {"allowed": True, "patchType": "JSONPatch"}
            answer["patch"] = base64.b64encode(patch).decode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps(review | {"response": answer | {"uid": request["uid"]}}).encode()
        )

    def log_message(self, *_):
        pass


if not CERTIFICATE.exists():
    secret = {"metadata": {"name": "tls"}, "stringData": {"pem": os.environ["PEM"]}}
    send("POST", "/api/v1/namespaces/db/secrets", secret)
    sys.exit(0)

tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(CERTIFICATE)
hooks = http.server.ThreadingHTTPServer(("", 9443), Hooks)
hooks.socket = tls.wrap_socket(hooks.socket, server_side=True)
threading.Thread(target=hooks.serve_forever, daemon=True).start()

trust = ssl.create_default_context(cadata=os.environ["AUTHORITY"])
trust.wrap_socket(socket.create_connection(("hooks", 443)), server_hostname="hooks.db.svc").close()
socket.socket().connect_ex(("10.244.0.9", 5432))
print(send("GET", "/apis/example.com/v2/namespaces/db/things/a")["spec"], flush=True)
send("GET", "/api/v1/nodes")
send("DELETE", "/apis/apps/v1/namespaces/db/statefulsets/data")
send("POST", "/api/v1/namespaces/db/pods/member/exec?command=ls")
send("POST", "/api/v1/namespaces/db/events", {})
while True:
    beat = {"data": {"at": str(time.time())}}
    send("PATCH", "/api/v1/namespaces/db/configmaps/beat", beat, "application/merge-patch+json")
    time.sleep(0.05)
