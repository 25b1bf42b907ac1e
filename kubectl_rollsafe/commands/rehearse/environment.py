"""The operator's variables. Of ours it gets only PATH, so no credential comes along."""

import os
import re
from collections.abc import Container, Iterator, Sequence

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Gap, InputError, UndecidedError
from kubectl_rollsafe.kube import objects, podspecs, secrets
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.pods.environment import expand

# Each would lead a client to another cluster.
_RESERVED = ("KUBECONFIG", "KUBERNETES_MASTER", "KUBERNETES_SERVICE_HOST")
# In a container these name places of the image.
_LOCAL = ("HOME", "PATH", "TMPDIR")


def assignments(words: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not (name and equals):
            raise InputError("--env takes NAME=VALUE")
        if name in _RESERVED:
            raise InputError(f"--env {name} could point the operator away from the sandbox")
        found[name] = value
    return found


def build(inherited: dict[str, str], given: dict[str, str]) -> dict[str, str]:
    usable = {k: v for k, v in inherited.items() if k not in _RESERVED + _LOCAL and "\0" not in v}
    return {"PATH": os.environ.get("PATH", os.defpath), **usable, **given}


def main_container(workload: Object) -> Object:
    template = podspecs.template(workload)
    containers: list[Object] = template["spec"]["containers"]
    marked = objects.annotations(template).get("kubectl.kubernetes.io/default-container")
    named = (c for name in (marked, "manager") for c in containers if c["name"] == name)
    return next(named, containers[0])


class InstalledOperator:
    """The variables of an installed operator, named as `[NAMESPACE/]TYPE/NAME`."""

    def __init__(self, live: Live, reference: str, namespace: str) -> None:
        self._live = live
        self._flag = f"--env-from {reference}"
        self.variables: dict[str, str] = {}
        self.secret_values: list[bytes] = []
        try:
            self._workload = self._find(reference, namespace)
            self._resolve(main_container(self._workload))
        except UndecidedError as error:
            raise InputError(f"{self._flag}: {error}; set the variables with --env") from error

    def caveats(self, overridden: Container[str]) -> list[str]:
        """Operators take their pods' images from variables, which an upgrade changes."""
        names = sorted(n for n in self.variables if re.search("IMAGE|VERSION", n.upper()))
        kept = ", ".join(name for name in names if name not in overridden)
        warning = (
            f"{self._flag} brought the installed version's {kept}. If the new version sets "
            "them differently, pass its values with --env, or a restart will be missed."
        )
        return [warning] if kept else []

    def gaps(self, overridden: Container[str]) -> list[Gap]:
        """An operator that puts its own image into pods would be given the old one."""
        image = main_container(self._workload).get("image")
        stale = [name for name, value in self.variables.items() if image and image in value]
        if not (names := ", ".join(sorted(name for name in stale if name not in overridden))):
            return []
        reason = f"{self._flag} brought the installed operator's image, which the upgrade changes"
        step = "Pass the release with -f, or set the new value with --env NAME=VALUE."
        return [Gap(f"the new value of {names}", reason, step)]

    def _find(self, reference: str, namespace: str) -> Object:
        *place, word, name = ["", *reference.split("/")][-3:]
        if not (word and name) or reference.count("/") > 2:
            raise InputError(f"{self._flag}: write deploy/NAME, or NAMESPACE/deploy/NAME")
        namespace = "".join(place) or namespace
        found = self._live.get(self._live.resolve(word), namespace, name)
        if not found or not podspecs.template(found):
            raise InputError(
                f"{self._flag}: there is no such workload in namespace {namespace}; "
                "for another, write NAMESPACE/deploy/NAME"
            )
        return found

    def _resolve(self, container: Object) -> None:
        for source in container.get("envFrom") or ():
            for values in self._sources(source, "Ref"):
                self.variables |= {source.get("prefix", "") + k: v for k, v in values.items()}
        for variable in container.get("env") or ():
            source = variable.get("valueFrom")
            text = variable.get("value") or ""
            value = self._lookup(source) if source else expand(text, self.variables)
            if value is not None:
                self.variables[variable["name"]] = value

    def _lookup(self, source: Object) -> str | None:
        if field := objects.dig(source, "fieldRef", "fieldPath"):
            return self._field(field)
        key = (source.get("configMapKeyRef") or source.get("secretKeyRef") or {}).get("key", "")
        return next((values.get(key) for values in self._sources(source, "KeyRef")), None)

    def _field(self, path: str) -> str | None:
        template = podspecs.template(self._workload)
        if keyed := re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path):
            return str(objects.dig(template, "metadata", keyed[1], keyed[2]) or "")
        return {
            "metadata.name": objects.name(self._workload),
            "metadata.namespace": objects.namespace(self._workload),
            "metadata.uid": objects.uid(self._workload),
            "spec.serviceAccountName": template["spec"].get("serviceAccountName") or "default",
            "status.podIP": "127.0.0.1",
            "status.hostIP": "127.0.0.1",
        }.get(path)

    def _sources(self, source: Object, suffix: str) -> Iterator[dict[str, str]]:
        for kind, field in ("ConfigMap", "configMap"), ("Secret", "secret"):
            if not (reference := source.get(field + suffix)):
                continue
            namespace, name = objects.namespace(self._workload), reference.get("name", "")
            found = self._live.get(self._live.builtin(kind), namespace, name)
            if found is None and not reference.get("optional"):
                raise InputError(f"{self._flag}: {kind.lower()}/{name} is missing")
            if found and secrets.is_secret(found):
                values = secrets.values(found)
                self.secret_values += values.values()
                yield {key: value.decode(errors="replace") for key, value in values.items()}
            elif found:
                yield found.get("data") or {}
