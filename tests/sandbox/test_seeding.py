"""A real etcd opens the database file that we write."""

import base64
import random
from contextlib import ExitStack

import pytest

from kubectl_rollsafe.kube import gojson, objects
from kubectl_rollsafe.sandbox.plane import seeding
from kubectl_rollsafe.sandbox.plane.controlplane import ControlPlane
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from tests.support import tools
from tests.support.sandboxes import made


@pytest.mark.parametrize("count", [1, 1001])
def test_objects_keep_their_resource_versions_through_writes_and_compaction(tmp_path, count):
    rng = random.Random(count)
    odd = [None, "", "0", "opaque", "²", str(2**63)]
    versions = [
        str(1_753_000_000_000_000_000),
        *odd,
        *(str(rng.randrange(2, 300)) for _ in range(count)),
    ]
    contents = [
        made("ConfigMap", str(n), {"resourceVersion": v}, data={"a": "é" * rng.randrange(3000)})
        for n, v in enumerate(versions[:count])
    ]
    plane = ControlPlane(tools.servers(), tmp_path)
    store = Etcd(plane)

    def stored():
        span = {
            "key": base64.b64encode(b"/").decode(),
            "range_end": base64.b64encode(b"0").decode(),
        }
        entries = store._ask("range", span)["kvs"]
        return {base64.b64decode(e["value"]).decode(): e["mod_revision"] for e in entries}

    def expected(obj):
        version = obj["metadata"]["resourceVersion"]
        text = gojson.dumps(objects.without(obj, "metadata", "resourceVersion"))
        return text, "1" if version in odd else version

    with ExitStack() as stack:
        stack.callback(plane.stop)
        plane.start_etcd(lambda folder: seeding.write(folder, contents, store.path))
        assert stored() == dict(map(expected, contents))
        store.erase([objects.key(obj) for obj in contents[1::2]])
        store.put([new := made("ConfigMap", "new")])
        last = stored()[gojson.dumps(new)]
        store._ask("compaction", {"revision": last, "physical": True})
        assert stored() == dict(map(expected, contents[::2])) | {gojson.dumps(new): last}
        assert int(last) > int(versions[0])
