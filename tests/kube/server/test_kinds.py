"""The kinds that charts hold, from kinds.yaml."""

from pathlib import Path

import pytest

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import differences, mergepatch, objects, paths
from kubectl_rollsafe.kube.causes import Reason, RefusedError
from kubectl_rollsafe.kube.server import metadata, storage

(CASES,) = manifests.load_yaml(Path(__file__).with_name("kinds.yaml").read_bytes(), "kinds.yaml")


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(objects.key(case["manifest"])))
def test_stores_and_refuses_as_the_server_does(oracle, case):
    manifest = case["manifest"]
    if oracle.plane.minor < case.get("since", 0):
        manifest = objects.without(manifest, "spec", "resources")
    if manifest["kind"] not in ("Service", "Job", "Namespace"):  # these get allocations
        oracle.check_create(manifest)
    assert oracle.apply(manifest, "chart")
    # A Job or Pod gains immutable fields at birth, so it can be patched but not replaced.
    base = oracle.read(manifest) if case.get("patched") else manifest

    for stored in oracle.check_update(base), oracle.check_apply(manifest, "chart", force=False):
        assert isinstance(stored, dict), stored
        live = storage.defaulted(oracle.read(manifest), **oracle.options)
        assert differences.between(*map(without_bookkeeping, (live, stored)), None) == []

    for release in case.get("releases", ()):
        if oracle.plane.minor < release.get("since", 0):
            continue
        patch = {name: value for name, value in release.items() if name not in ("refused", "since")}
        result = oracle.check_update(mergepatch.apply(base, patch))
        assert isinstance(result, RefusedError) == ("refused" in release), release
        if "refused" in release:
            assert release["refused"] in [paths.render(cause.path) for cause in result.causes]
            assert "-value" not in " ".join([str(result), *(cause.note for cause in result.causes)])
        oracle.check_apply(mergepatch.apply(manifest, patch), "chart", force=False)


def without_bookkeeping(obj):
    for name in ("managedFields", "resourceVersion"):
        obj = objects.without(obj, "metadata", name)
    return objects.without(obj, "status")


@pytest.mark.parametrize(("excess", "accepted"), [(0, True), (1, False)])
def test_annotations_are_limited_in_bytes(oracle, excess, accepted):
    live = oracle.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "big"}})
    filler = "é" * (metadata.ANNOTATION_LIMIT // 2 - 4) + "x" * excess
    annotations = {"a": "bc", "large": filler}
    result = oracle.check_update(objects.with_value(live, ("metadata", "annotations"), annotations))
    assert isinstance(result, dict) == accepted
    if not accepted:
        blamed = [(cause.path, cause.reason) for cause in result.causes]
        assert blamed == [(("metadata", "annotations", "large"), Reason.INVALID)]


def test_a_new_pod_has_its_label_keys_resolved(oracle):
    spread = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    spread |= {"labelSelector": {}, "matchLabelKeys": ["app"]}
    spec = {"containers": [{"name": "a", "image": "a"}], "topologySpreadConstraints": [spread]}
    header = {"name": "spread", "labels": {"app": "a"}}
    pod = oracle.check_create({"apiVersion": "v1", "kind": "Pod", "metadata": header, "spec": spec})
    (stored,) = pod["spec"]["topologySpreadConstraints"]
    assert bool(stored["labelSelector"]) == (oracle.plane.minor >= 34)


def test_a_field_that_the_type_lacks_is_kept():
    manifest = next(c["manifest"] for c in CASES if c["manifest"]["kind"] == "Deployment")
    at = ("spec", "template", "spec", "fromTheFuture")
    stored = storage.update(storage.create(manifest), objects.with_value(manifest, at, {"a": []}))
    assert objects.dig(stored, *at) == {"a": []}


def test_a_gated_field_stays_where_the_live_object_shows_that_the_gate_is_on():
    manifest = next(c["manifest"] for c in CASES if c["manifest"]["kind"] == "Deployment")
    at = ("spec", "template", "spec", "hostUsers")
    using = objects.with_value(manifest, at, False)
    assert objects.dig(storage.update(manifest, using, minor=31), *at) is None
    assert objects.dig(storage.update(using, using, minor=31), *at) is False


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(objects.key(case["manifest"])))
def test_arguments_are_not_modified(case):
    manifest = objects.clone(case["manifest"])
    live = storage.create(manifest, minor=31)
    kept = objects.clone(live)
    storage.update(live, live, minor=31)
    assert (manifest, live) == (case["manifest"], kept)
