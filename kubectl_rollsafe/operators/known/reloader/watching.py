"""The annotations by which a workload asks Reloader to roll it when a config changes."""

import re

from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object

_RELOADER = "reloader.stakater.com"


def watches(workload: Object, config: Object, *, referenced: bool, affected: bool) -> bool:
    """It hashes the whole config, so which keys the pods use does not matter."""
    marks = objects.annotations(podspecs.template(workload)) | objects.annotations(workload)
    kind, name, own = config["kind"].lower(), objects.name(config), objects.annotations(config)
    excluded = _names(marks.get(f"{kind}s.exclude.{_RELOADER}/reload"))
    if own.get(f"{_RELOADER}/ignore") == "true" or name in excluded:
        return False
    if any(_fits(pattern, name) for pattern in _names(marks.get(f"{kind}.{_RELOADER}/reload"))):
        return True
    automatic = any(_is_true(marks.get(f"{p}{_RELOADER}/auto")) for p in ("", f"{kind}."))
    searched = marks.get(f"{_RELOADER}/search") == own.get(f"{_RELOADER}/match") == "true"
    return referenced and (automatic or searched)


def _names(listed: str | None) -> list[str]:
    return [name.strip() for name in (listed or "").split(",") if name.strip()]


def _is_true(value: str | None) -> bool:
    return value in ("1", "t", "T", "true", "True", "TRUE")


def _fits(pattern: str, name: str) -> bool:
    try:
        return re.fullmatch(pattern, name) is not None
    except re.error:
        return pattern == name
