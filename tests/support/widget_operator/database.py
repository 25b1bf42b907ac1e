"""Calls to what runs in a Widget's pods. Its `spec.call` says by which way."""

import os
import socket

from .api import Api, path

PORT = 5432


def answers(widget, pods=None):
    way = widget.spec.get("call", "pod")
    if way == "dns":
        return _dial(widget, f"{widget.name}.{widget.namespace}.svc")
    if way == "service":
        return _dial(widget, widget.call("GET", "Service", widget.name)[1]["spec"]["clusterIP"])
    pods = pods or widget.pods()
    if not pods:
        return False
    return runs_command(pods[0]) if way == "exec" else _dial(widget, pods[0]["status"]["podIP"])


def runs_command(pod, command="true", sent=b""):
    namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
    query = f"command={command}&stdout=true{'&stdin=true' if sent else ''}"
    status = Api().upgrade(f"{path('Pod', namespace, name)}/exec?{query}", sent)
    if status != 101:
        print(f"cannot exec in {name}: {status}", flush=True)
    return status == 101


def _dial(widget, host):
    port = int(os.environ.get("DATABASE_PORT") or widget.spec.get("port", PORT))
    try:
        with socket.create_connection((host, port), timeout=1):
            return True
    except OSError as error:
        print(f"cannot reach the database of {widget.name}: {error}", flush=True)
        return False
