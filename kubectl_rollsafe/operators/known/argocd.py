"""Argo CD: how an Application tracks, writes and prunes its objects."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.kube import fieldsets, lastapplied, objects, paths, secrets
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.server import apply, migration
from kubectl_rollsafe.operators import helm, methods
from kubectl_rollsafe.operators.apps import AppName, SyncedApp
from kubectl_rollsafe.operators.known.vendor import Vendor
from kubectl_rollsafe.operators.methods import Hook, Method
from kubectl_rollsafe.operators.profiles.model import WriteMode

_MANAGER = "argocd-controller"
_MANAGERS = (_MANAGER, "argocd-application-controller")
_TRACKING = "argocd.argoproj.io/tracking-id"
_INSTALLATION = "argocd.argoproj.io/installation-id"
# The second is the default, and charts set it too.
_LABELS = ("argocd.argoproj.io/instance", "app.kubernetes.io/instance")
_OPTIONS = "argocd.argoproj.io/sync-options"
_HOOK = "argocd.argoproj.io/hook"
_DELETE_POLICY = "argocd.argoproj.io/hook-delete-policy"
_MIGRATE_FROM = "argocd.argoproj.io/client-side-apply-migration-manager"
_HOOK_TYPES = {"PreSync", "Sync", "PostSync", "SyncFail", "Skip"}
# It cannot tell an install from an upgrade, so the hooks of both run in every sync.
_FROM_HELM = {
    "pre-install": "PreSync",
    "pre-upgrade": "PreSync",
    "post-install": "PostSync",
    "post-upgrade": "PostSync",
    "before-hook-creation": "BeforeHookCreation",
    "hook-succeeded": "HookSucceeded",
    "hook-failed": "HookFailed",
}
# What its API gives for each value of a Secret. That is valid base64.
_MASK = re.compile(r"\+{8,}")
_NEVER_RECREATED = ("CustomResourceDefinition", "Namespace")


class Application(SyncedApp):
    TOOL = "Argo CD"
    KIND = GroupKind("argoproj.io", "Application")
    HOME = "argocd"

    @classmethod
    def named_on(cls, obj: Object) -> AppName | None:
        instance = _instance(obj)
        namespace, _, name = (instance or "").rpartition("_")
        return AppName(namespace, name) if name else None

    @classmethod
    def masks(cls, manifest: Object) -> bool:
        data = manifest.get("data") if secrets.is_secret(manifest) else None
        return isinstance(data, dict) and any(_MASK.fullmatch(str(v)) for v in data.values())

    def notes(self) -> Iterator[str]:
        if objects.dig(self.resource, "spec", "sources"):
            yield (
                f"{self} has several sources. For those, `argocd app manifests` passes over "
                "--revision and renders what is deployed: use --revisions and --source-positions."
            )

    def methods(self, desired: Object, live: Object | None) -> list[Method]:
        if desired is not live and self.masks(desired):
            raise UndecidedError(
                "Argo CD's render hides its values, so what a sync writes was not seen",
                "Render it with its values, or approve the outcome unknown with --accept.",
            )
        options = self._options() | methods.words(desired, _OPTIONS)
        # Only these two are read from the live object as well.
        options |= methods.words(live or {}, _OPTIONS) & {"Replace=true", "Force=true"}
        keep, notes = self._ignored(desired, live) if live else ([], [])
        source = objects.annotations(self.resource).get(_MIGRATE_FROM)
        takeover = migration.updates_of(source or "kubectl-client-side-apply")
        method = Method(
            WriteMode.CLIENT_APPLY,
            self.basis,
            _MANAGER,
            force=True,
            tool=self.TOOL,
            labels=_tracking_labels(live or {}),
            annotations=_tracking_annotations(live or {}),
            keep=tuple(keep),
            takeover=None if "ClientSideApplyMigration=false" in options else takeover,
            notes=tuple(notes),
        )
        return [
            replace(
                method,
                write=write,
                recreates="Force=true" in options and write == WriteMode.CLIENT_APPLY,
                skips_unchanged="ApplyOutOfSyncOnly=true" in options,
            )
            for write in self._writes(options, desired, live)
        ]

    def skips(self, desired: Object, live: Object | None) -> bool:
        return _hook_types(desired) == {"Skip"}

    def hook(self, desired: Object) -> Hook | None:
        marks = objects.annotations(desired)
        if _HOOK not in marks and marks.get(helm.HOOK) in (None, "crd-install"):
            return None
        if (types := _hook_types(desired)) == {"Skip"}:
            return None
        policies = methods.words(desired, _DELETE_POLICY) & set(_FROM_HELM.values())
        policies |= _translated(desired, helm.DELETE_POLICY)
        return Hook(
            runs=bool(types & {"PreSync", "Sync", "PostSync"}),
            is_late="PostSync" in types,
            deleted_before=not policies or "BeforeHookCreation" in policies,
            deleted_after="HookSucceeded" in policies,
            applies=True,
        )

    def members(self) -> list[Key] | None:
        listed = objects.dig(self.resource, "status", "resources")
        if not isinstance(listed, list):
            return None
        return [
            Key(*(objects.dig(entry, field) or "" for field in Key._fields)) for entry in listed
        ]

    def prunes(self, live: Object) -> bool | None:
        own = {word for word in methods.words(live, _OPTIONS) if word.startswith("Prune=")}
        if "Prune=false" in (own or self._options()) or self.hook(live):
            return False
        automated = objects.dig(self.resource, "spec", "syncPolicy", "automated")
        if not isinstance(automated, dict) or automated.get("enabled") is False:
            return None  # whoever starts the sync decides
        return bool(automated.get("prune"))

    def _options(self) -> set[str]:
        return set(objects.dig(self.resource, "spec", "syncPolicy", "syncOptions") or ())

    def _writes(self, options: set[str], desired: Object, live: Object | None) -> list[WriteMode]:
        if "Replace=true" in options:
            forced = "Force=true" in options and desired["kind"] not in _NEVER_RECREATED
            return [WriteMode.RECREATE if forced else WriteMode.REPLACE]
        if "ServerSideApply=false" in methods.words(desired, _OPTIONS):
            return [WriteMode.CLIENT_APPLY]
        if "ServerSideApply=true" in options:
            return [WriteMode.SERVER_APPLY]
        if self.resource or live is None:
            return [WriteMode.CLIENT_APPLY]
        # The Application may have either option, and the last sync has left its trace.
        if any(apply.is_applier(entry, _MANAGER) for entry in fieldsets.entries(live)):
            return [WriteMode.SERVER_APPLY]
        recorded = lastapplied.ANNOTATION in objects.annotations(live)
        return [WriteMode.CLIENT_APPLY, *([] if recorded else [WriteMode.REPLACE])]

    def _ignored(self, desired: Object, live: Object) -> tuple[list[paths.Path], list[str]]:
        """The paths that a sync leaves alone by `ignoreDifferences`, and notes on those."""
        found: list[paths.Path] = []
        notes = []
        respected = "RespectIgnoreDifferences=true" in self._options()
        rules = objects.dig(self.resource, "spec", "ignoreDifferences") if respected else None
        for rule in filter(lambda rule: _applies_to(rule, desired), rules or ()):
            found += methods.pointed_at(rule.get("jsonPointers") or (), desired, live)
            for manager in rule.get("managedFieldsManagers") or ():
                # Only a field that both have: one that the render lacks is not put back.
                owned = fieldsets.owned(live, manager)
                found += (
                    p for p in owned if None not in (paths.get(o, p) for o in (desired, live))
                )
            for expression in rule.get("jqPathExpressions") or ():
                if path := _plain_path(expression):
                    found.append(path)
                else:
                    notes.append(f"{self} ignores {expression}, which is judged as if written.")
        return found, notes


def _instance(obj: Object) -> str | None:
    marks = objects.annotations(obj)
    if _TRACKING in marks:
        # Controllers copy the annotation to what they make, so it must name this very object.
        instance, _, subject = (marks[_TRACKING] or "").partition(":")
        kind, _, place = subject.partition(":")
        key = objects.key(obj)
        is_own = (kind, place.partition("/")[2]) == (f"{key.group}/{key.kind}", key.name)
        return instance if is_own else None
    managers = {entry.get("manager") for entry in fieldsets.entries(obj)}
    if not managers.isdisjoint(_MANAGERS):
        return next(filter(None, map(objects.labels(obj).get, _LABELS)), None)
    return None if managers or objects.owner_reference(obj) else objects.labels(obj).get(_LABELS[0])


def _tracking_annotations(live: Object) -> dict[str, str]:
    return {k: v for k, v in objects.annotations(live).items() if k in (_TRACKING, _INSTALLATION)}


def _tracking_labels(live: Object) -> dict[str, str]:
    instance = (_instance(live) or "")[:63]
    return {k: v for k, v in objects.labels(live).items() if k in _LABELS and v == instance}


def _hook_types(obj: Object) -> set[str]:
    return methods.words(obj, _HOOK) & _HOOK_TYPES or _translated(obj, helm.HOOK)


def _translated(obj: Object, annotation: str) -> set[str]:
    return {_FROM_HELM[word] for word in methods.words(obj, annotation) if word in _FROM_HELM}


def _applies_to(rule: Object, obj: Object) -> bool:
    key = objects.key(obj)
    return (
        fnmatchcase(key.group, rule.get("group") or "")
        and fnmatchcase(key.kind, rule.get("kind") or "")
        and rule.get("name") in (None, "", key.name)
        and rule.get("namespace") in (None, "", key.namespace)
    )


def _plain_path(expression: str) -> paths.Path | None:
    """The path of a jq expression that is nothing more, or None."""
    with suppress(InputError):
        if re.fullmatch(r'(?:\.\w+|\["[^"\\]*"\]|\[\]\??)+', expression):
            return paths.parse(re.sub(r"\[\]\??", "[*]", expression))
    return None


VENDOR = Vendor(apps=(Application,), plain_annotations=("argocd.argoproj.io/",))
