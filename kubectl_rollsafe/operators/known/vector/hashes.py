"""vector-operator's three CRC-32 sums: of the rendered config, its global options, a pipeline."""

import zlib
from typing import Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import gojson, objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.hashes import contents

VECTOR_KINDS = ("Vector", "VectorAggregator", "ClusterVectorAggregator")
PIPELINE_KINDS = ("VectorPipeline", "ClusterVectorPipeline")

_CONFIG_KEYS = ("agent.json", "config.json")
_GZIP_MAGIC = b"\x1f\x8b"
# A Secret holds 1 MiB, and no real config shrinks more than this allows.
_MAX_CONFIG_BYTES = 64 * 2**20
_SERVICE_NAME = "observability.kaasops.io/service-name"
_OPTIONAL_ANNOTATIONS = {
    "ConfigOptimization": "vector-operator.kaasops.io/config-optimization",
    "ForceConfigCheck": "vector-operator.kaasops.io/force-configcheck",
}
PIPELINE_ANNOTATIONS = [
    ("metadata", "annotations", key) for key in (_SERVICE_NAME, *_OPTIONAL_ANNOTATIONS.values())
]


def config_hash(secret: Object) -> str:
    files = contents.binaries(secret)
    key = next((key for key in _CONFIG_KEYS if key in files), None)
    if key is None:
        raise InputError(f"{objects.key(secret)} holds neither {' nor '.join(_CONFIG_KEYS)}")
    config = files[key]
    if config.startswith(_GZIP_MAGIC):
        config = _gunzipped(config, f"{objects.key(secret)}: {key}")
    return str(zlib.crc32(config))


def global_hash(resource: Object) -> str:
    return _crc({"ExpireMetricsSecs": objects.dig(resource, *expiry_path(resource))})


def expiry_path(resource: Object) -> tuple[str, ...]:
    section = ("spec", "agent") if resource.get("kind") == "Vector" else ("spec",)
    return (*section, "expireMetricsSecs")


def pipeline_hash(pipeline: Object) -> str:
    spec = {
        section: _key_sorted(components)
        for section in ("sources", "transforms", "sinks")
        if (components := objects.dig(pipeline, "spec", section)) is not None
    }
    if backends := objects.dig(pipeline, "spec", "secret"):
        if not isinstance(backends, dict):
            raise InputError(f"{objects.key(pipeline)}: spec.secret must be a map")
        spec["secret"] = {alias: _backend(backends[alias]) for alias in sorted(backends)}
    annotations = objects.annotations(pipeline)
    optional = {name: annotations.get(key) for name, key in _OPTIONAL_ANNOTATIONS.items()}
    return _crc(
        {
            "Spec": spec,
            "Labels": _key_sorted(objects.labels(pipeline)) or None,
            "ServiceName": annotations.get(_SERVICE_NAME, ""),
            **{name: value for name, value in optional.items() if value},
        }
    )


def _backend(backend: Any) -> Object:
    members = {field: objects.dig(backend, field) or "" for field in ("type", "name", "namespace")}
    return members if members["namespace"] else objects.without(members, "namespace")


def _key_sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _key_sorted(value[key]) for key in sorted(value)}
    return [_key_sorted(entry) for entry in value] if isinstance(value, list) else value


def _crc(value: Object) -> str:
    return str(zlib.crc32(gojson.dumps(value, sort_keys=False).encode()))


def _gunzipped(data: bytes, place: str) -> bytes:
    inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        config = inflater.decompress(data, _MAX_CONFIG_BYTES)
    except zlib.error:
        raise InputError(f"{place} is not valid gzip") from None
    if not inflater.eof:
        raise InputError(f"{place} is cut short, or unpacks to over {_MAX_CONFIG_BYTES >> 20} MiB")
    return config
