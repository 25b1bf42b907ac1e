"""Hazards that sit in a pod template, waiting for the next write."""

import re
from collections.abc import Iterator
from contextlib import suppress

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import configdiff, hazards
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.profiles.model import Behaviour

_APP_VERSION = "app.kubernetes.io/version"
_OPERATOR_IMAGE = re.compile(r"(^|[-/])operator([-/][^/:]*)?:[^/]+$")


def findings(live: Live, workload: Object, behaviour: Behaviour) -> Iterator[Finding]:
    template = podspecs.template(workload)
    containers = list(podspecs.containers(template.get("spec") or {}))
    if legacy := [c["name"] for c in containers if c.get("name") in behaviour.legacy_containers]:
        yield Code.LEGACY_CONTAINER(
            f"Newer operators no longer render {', '.join(legacy)}; dropping it recreates pods.",
            "Check with `kubectl rollsafe rehearse` that the new version keeps it.",
        )
    yield from _lost_sections(live, workload, behaviour)
    if template is workload:
        return  # a pod's own labels and annotations change in place
    if stamps := list(filter(podspecs.is_restart_stamp, objects.annotations(template))):
        yield Code.RESTART_STAMP(
            f"The template has {', '.join(stamps)}. An apply keeps it; a full update removes it, "
            "and that restarts the pods.",
            "Preview the upgrade; `kubectl rollsafe stabilize` carries the stamp over.",
        )
    if versions := list(_versions(workload, template, containers)):
        yield Code.VERSION_IN_TEMPLATE(
            f"Every release changes the template, and so restarts the pods: {', '.join(versions)}.",
            "Keep release versions out of the pod template, and pin such images.",
        )


def _versions(workload: Object, template: Object, containers: list[Object]) -> Iterator[str]:
    images = [str(container.get("image")) for container in containers]
    for name, value in (objects.labels(template) | objects.annotations(template)).items():
        # The application's version moves only when its image does.
        moves_alone = name != _APP_VERSION or not any(
            str(value).removeprefix("v") in image for image in images
        )
        if podspecs.is_version_label(name) and moves_alone and re.search(r"\d", value or ""):
            yield f"{name}={value}"
    if objects.owner_reference(workload):
        yield from (f"image {image}" for image in images if _OPERATOR_IMAGE.search(image))


def _lost_sections(live: Live, workload: Object, behaviour: Behaviour) -> Iterator[Finding]:
    """A finding if config lacks a section that the running pods may have read earlier."""
    if not behaviour.sections:
        return
    files = dict(_config_files(live, workload))
    present = {key for file in files.values() for key in _near_top(file)}
    if files and (lost := [name for name in behaviour.sections if name not in present]):
        yield hazards.sections_gone(lost, files)


def _config_files(live: Live, workload: Object) -> Iterator[tuple[str, Object]]:
    uses = podspecs.config_uses(podspecs.template(workload).get("spec") or {})
    for use in (use for use in uses if use.mounted and use.kind == "ConfigMap"):
        with suppress(UndecidedError):
            config = live.get(live.builtin(use.kind), objects.namespace(workload), use.name) or {}
            for name in config.get("data") or ():
                if found := configdiff.structure(config, name):
                    yield f"{name} of configmap/{use.name}", found


def _near_top(file: Object) -> Iterator[str]:
    """The keys of the first two levels, since some formats wrap the config in one more."""
    for key, value in file.items():
        yield key
        yield from value if isinstance(value, dict) else ()
