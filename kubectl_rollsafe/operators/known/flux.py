"""Flux: how kustomize-controller writes and prunes, and how helm-controller runs Helm."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.kube import fieldsets, objects, paths, secrets, selectors
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.operators import helm, methods
from kubectl_rollsafe.operators.apps import App, AppName, HelmApp, SyncedApp
from kubectl_rollsafe.operators.known.vendor import Vendor
from kubectl_rollsafe.operators.methods import Method
from kubectl_rollsafe.operators.profiles.model import WriteMode

_KUSTOMIZE = "kustomize.toolkit.fluxcd.io"
_HELM = "helm.toolkit.fluxcd.io"
_MANAGER = "kustomize-controller"
# What `flux build` prints for a value that it does not decrypt.
_MASKED = b"**SOPS**"


class Kustomization(SyncedApp):
    TOOL = "Flux"
    KIND = GroupKind(_KUSTOMIZE, "Kustomization")
    HAS_INPUTS = True
    HOME = "flux-system"

    @classmethod
    def named_on(cls, obj: Object) -> AppName | None:
        return _labelled(obj, _KUSTOMIZE, _MANAGER)

    @classmethod
    def masks(cls, manifest: Object) -> bool:
        masked = secrets.is_secret(manifest) and _MASKED in secrets.values(manifest).values()
        return masked or bool(objects.dig(manifest, "sops", "mac"))

    def methods(self, desired: Object, live: Object | None) -> list[Method]:
        if desired is not live and self.masks(desired):
            raise UndecidedError(
                "it is encrypted with SOPS, so what Flux writes was not seen",
                "Decrypt it for the preview, or approve the outcome unknown with --accept.",
            )
        method = Method(
            WriteMode.SERVER_APPLY,
            self.basis,
            _MANAGER,
            force=True,
            tool=self.TOOL,
            labels=_common(self, "labels") | _labels(self),
            annotations=_common(self, "annotations"),
            keep=tuple(self._ignored(desired, live)) if live else (),
            takeover=None if _is_set("ssa", "merge", desired, live) else _is_taken_over,
            is_typed=True,
            tries_first=True,
            uses_kubectl=False,
            recreates=bool(_spec(self, "force")) or _is_set("force", "enabled", desired, live),
        )
        return [method]

    def skips(self, desired: Object, live: Object | None) -> bool:
        return _is_excluded(desired, live) or bool(live and _is_set("ssa", "IfNotPresent", desired))

    def members(self) -> list[Key] | None:
        entries = objects.dig(self.resource, "status", "inventory", "entries")
        if not isinstance(entries, list):
            return None
        # NAMESPACE_NAME_GROUP_KIND, where a colon in the name is written as two underscores.
        ids = (re.fullmatch("([^_]*)_(.+)_([^_]*)_([^_]+)", str(e.get("id"))) for e in entries)
        return [Key(m[3], m[4], m[1], m[2].replace("__", ":")) for m in ids if m]

    def prunes(self, live: Object) -> bool | None:
        if _is_excluded(live) or _is_set("prune", "disabled", live):
            return False
        return bool(_spec(self, "prune")) if self.resource else None

    def inputs(self) -> Iterator[tuple[Key, str | None]]:
        for source in _spec(self, "postBuild", "substituteFrom") or ():
            yield _input(self, source), None

    def _ignored(self, desired: Object, live: Object) -> Iterator[paths.Path]:
        for rule in _spec(self, "ignore") or ():
            if _is_target(rule.get("target") or {}, live):
                yield from methods.pointed_at(rule.get("paths") or (), desired, live)


class HelmRelease(HelmApp):
    TOOL = "Flux"
    KIND = GroupKind(_HELM, "HelmRelease")
    HAS_INPUTS = True
    HOME = "flux-system"

    @classmethod
    def named_on(cls, obj: Object) -> AppName | None:
        return _labelled(obj, _HELM, "helm-controller")

    def options(self) -> helm.Options:
        upgrade = _spec(self, "upgrade") or {}
        stored = objects.dig(self.resource, "status", "storageNamespace")
        unseen = "Its postRenderers are not applied to -f, so pass a render that has had them."
        return helm.Options(
            tool=self.TOOL,
            basis=self.basis,
            manager="helm-controller",
            server_side={"enabled": True, "disabled": False}.get(
                upgrade.get("serverSideApply", "")
            ),
            forces_conflicts=True,
            replaces=bool(upgrade.get("force")),
            takes_ownership=not upgrade.get("disableTakeOwnership"),
            runs_hooks=not upgrade.get("disableHooks"),
            creates_crds=upgrade.get("crds") in ("Create", "CreateReplace"),
            updates_crds=upgrade.get("crds") == "CreateReplace",
            labels=_common(self, "labels") | _labels(self),
            annotations=_common(self, "annotations"),
            storage=stored or _spec(self, "storageNamespace") or self.name.namespace,
            notes=(unseen,) if _spec(self, "postRenderers") else (),
        )

    def inputs(self) -> Iterator[tuple[Key, str | None]]:
        for source in _spec(self, "valuesFrom") or ():
            yield _input(self, source), source.get("valuesKey") or "values.yaml"


def _labelled(obj: Object, group: str, manager: str) -> AppName | None:
    """The app that its labels name, if its managers agree: operators copy labels too."""
    labels, entries = objects.labels(obj), fieldsets.entries(obj)
    name = AppName(labels.get(f"{group}/namespace") or "", labels.get(f"{group}/name") or "")
    if entries:
        is_own = any(entry.get("manager") == manager for entry in entries)
    else:
        is_own = not objects.owner_reference(obj)
    return name if all(name) and is_own else None


def _labels(app: App) -> dict[str, str]:
    return {f"{app.KIND.group}/{field}": value for field, value in app.name._asdict().items()}


def _spec(app: App, *keys: str) -> Any:
    return objects.dig(app.resource, "spec", *keys)


def _common(app: App, field: str) -> dict[str, str]:
    return _spec(app, "commonMetadata", field) or {}


def _input(app: App, source: Object) -> Key:
    return Key("", source.get("kind", ""), app.name.namespace, source.get("name", ""))


def _is_set(option: str, value: str, *forms: Object | None) -> bool:
    """Whether a label or an annotation gives the option this value, in any case."""
    marks = (read(obj) for obj in forms if obj for read in (objects.labels, objects.annotations))
    return any(str(m.get(f"{_KUSTOMIZE}/{option}")).lower() == value.lower() for m in marks)


def _is_excluded(*forms: Object | None) -> bool:
    return _is_set("reconcile", "disabled", *forms) or _is_set("ssa", "ignore", *forms)


def _is_taken_over(entry: Object) -> bool:
    updates = ("before-first-apply", _MANAGER) if entry.get("operation") == "Update" else ()
    manager = entry.get("manager") or ""
    return not entry.get("subresource") and manager.startswith(("kubectl", *updates))


def _is_target(target: Object, obj: Object) -> bool:
    """Whether the target selects the object. One that cannot be read selects nothing."""
    names = objects.key(obj)._asdict() | {"version": objects.version(obj)}
    marks = {"labelSelector": objects.labels(obj), "annotationSelector": objects.annotations(obj)}
    with suppress(re.error, InputError):
        return all(re.fullmatch(target.get(f) or ".*", name) for f, name in names.items()) and all(
            selectors.parse(target.get(f) or "").matches(held) for f, held in marks.items()
        )
    return False


VENDOR = Vendor(apps=(Kustomization, HelmRelease))
