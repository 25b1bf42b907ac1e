"""The types that the InstanceSet CRD demands of the fields read here. Files come without a CRD."""

from typing import Any

from kubectl_rollsafe.kube import gotypes, paths, roundtrip
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError
from kubectl_rollsafe.kube.objects import Object

_ORDINALS = {"ranges": [{"start": int, "end": int}], "discrete": [int]}
# A string names one of Kubernetes' own types, or one that has the same fields.
_SPEC = {
    "template": "PodTemplateSpec",
    "replicas": int,
    "ordinals": _ORDINALS,
    "offlineInstances": [str],
    "podUpdatePolicy": str,
    "podUpgradePolicy": str,
    "instanceUpdateStrategy": {"type": str},
    "roles": [{"name": str, "updatePriority": int}],
    "configs": [{"name": str, "configHash": str, "restart": bool}],
    "instances": [
        {
            "name": str,
            "replicas": int,
            "ordinals": _ORDINALS,
            "labels": dict,
            "annotations": dict,
            "images": dict,
            "env": ["EnvVar"],
            "resources": "ResourceRequirements",
            "schedulingPolicy": "PodSpec",
        }
    ],
}
_WORDS = {dict: "a map", list: "a list", str: "a string", int: "an integer", bool: "a boolean"}


def check(instanceset: Object) -> None:
    try:
        _check(instanceset.get("spec"), _SPEC, ("spec",))
    except roundtrip.DecodeError as error:
        cause = Cause(error.path, Reason.INVALID, note=error.problem)
        raise RefusedError(str(error), (cause,)) from None


def _check(value: Any, shape: Any, path: paths.Path) -> None:
    if isinstance(shape, str):
        try:
            roundtrip.through(value, gotypes.named(shape))
        except roundtrip.DecodeError as error:
            raise roundtrip.DecodeError(error.problem, (*path, *error.path)) from None
        shape = dict
    expected = shape if isinstance(shape, type) else type(shape)
    fits = type(value) is expected
    if not fits:
        raise roundtrip.DecodeError(f"expected {_WORDS[expected]}", path)
    if isinstance(shape, list):
        for position, entry in enumerate(value):
            _check(entry, shape[0], (*path, position))
    elif isinstance(shape, dict):
        for field, member in shape.items():
            if value.get(field) is not None:
                _check(value[field], member, (*path, field))
