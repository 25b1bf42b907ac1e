"""An operator that writes in a loop fills neither the disk nor the memory."""

import json
import tracemalloc

from kubectl_rollsafe.sandbox.record.auditlog import AuditLog
from kubectl_rollsafe.sandbox.sharing import Parts


def logged(number):
    obj = {"metadata": {"name": "loop"}, "data": {"text": f"{number:050000}"}}
    return {
        "auditID": str(number),
        "stage": "ResponseComplete",
        "verb": "update",
        "requestURI": "/api/v1/namespaces/db/configmaps/loop",
        "requestReceivedTimestamp": "2020-01-01T00:00:00Z",
        "user": {"username": "operator"},
        "sourceIPs": ["127.0.2.1"],
        "objectRef": {"resource": "configmaps", "namespace": "db", "name": "loop"},
        "requestObject": obj,
        "responseObject": obj,
    }


def test_what_has_been_read_is_let_go_and_no_write_is_missed(tmp_path):
    path, seen = tmp_path / "audit.log", []
    log = AuditLog(path, Parts())
    tracemalloc.start()
    with path.open("a") as server:
        for number in range(200):
            print(json.dumps(logged(number)), file=server, flush=True)
            seen += (int(event.answer["data"]["text"][-9:]) for event in log.events())
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert seen == list(range(200))
    assert max(held, path.stat().st_blocks * 512) < path.stat().st_size / 10
