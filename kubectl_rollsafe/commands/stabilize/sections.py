"""Config sections that a render would lose, filled from the live file."""

import base64
from collections.abc import Collection, Iterator

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.impact import configdiff
from kubectl_rollsafe.kube import configsections, objects, paths, podspecs, secrets
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.fixes import Fix


def fill(
    desired: Object, live: Object, names: Collection[str], *, show_secrets: bool
) -> tuple[Object, list[Fix], list[str]]:
    """The manifest, what was filled, and a sentence for each section that was not."""
    made: list[Fix] = []
    notes: list[str] = []
    if not names or objects.group_kind(desired) not in podspecs.CONFIG:
        return desired, made, notes
    for field, file in _files(desired, live):
        if secrets.is_digest(live["data"][file]):
            notes.append(f"{file} is withheld in --live, so no section can be filled from it.")
            continue
        for name in _lost(desired, live, file, names):
            path = (field, file, name)
            if secrets.is_secret(desired) and not show_secrets:
                reason = "that would print a live Secret value, which --show-secrets allows"
            elif (text := _filled(desired, live, file, name)) is None:
                reason = "it cannot be added to the file as that is written"
            else:
                encodes = secrets.is_secret(desired) and field == "data"
                value = base64.b64encode(text.encode()).decode() if encodes else text
                desired = objects.with_value(desired, (field, file), value)
                made.append(Fix(path, "filled the section from the live file"))
                continue
            notes.append(f"{paths.render(path)} is lost, and is not filled: {reason}.")
    return desired, made, notes


def _files(desired: Object, live: Object) -> Iterator[tuple[str, str]]:
    """The field and name of each file that both have. Dropping a file is a real change."""
    for file in live.get("data") or ():
        fields = ("stringData", "data") if secrets.is_secret(desired) else ("data",)
        holding = (f for f in fields if isinstance(objects.dig(desired, f, file), str))
        if field := next(holding, None):
            yield field, file


def _text(config: Object, file: str) -> str:
    if secrets.is_secret(config):
        return secrets.values(config)[file].decode(errors="surrogateescape")
    return config["data"][file] or ""


def _read(file: str, text: str) -> Object | None:
    plain = {"apiVersion": "v1", "kind": "ConfigMap", "data": {file: text}}
    return configdiff.structure(plain, file) if _is_text(text) else None


def _is_text(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _lost(desired: Object, live: Object, file: str, names: Collection[str]) -> list[str]:
    old, new = (_read(file, _text(config, file)) or {} for config in (live, desired))
    return [name for name in old if name in names and name not in new]


def _filled(desired: Object, live: Object, file: str, name: str) -> str | None:
    return configsections.filled(
        _text(desired, file),
        _text(live, file),
        name,
        lambda text: _read(file, text),
        lambda section: manifests.dump([section]),
    )
