"""How the files in a ConfigMap or Secret change, by structure where they have one."""

from dataclasses import dataclass

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import configfiles, differences, objects, secrets
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object


@dataclass(frozen=True)
class FileChange:
    """One key of a ConfigMap or Secret that differs, and how."""

    name: str
    causes: tuple[Cause, ...]
    # The top-level sections that change or vanish; None for a file with no structure.
    changed: frozenset[str] | None = None
    lost: tuple[str, ...] = ()
    # A snapshot withheld one side, so a lost section would not show.
    withheld: bool = False
    # Beside `withheld`: the new side was seen, and has sections.
    parses: bool = False
    # It goes, or is left empty.
    is_gone: bool = False
    # Its name says which format it has, and the new text is not in that format.
    is_broken: bool = False

    @property
    def is_cosmetic(self) -> bool:
        return self.changed == frozenset()


def between(before: Object, after: Object) -> list[FileChange]:
    """Takes two states of a ConfigMap or Secret, and gives a change for each key that differs."""
    return [
        _file(field, name, before, after)
        for field in ("data", "binaryData")
        for name in sorted({*(before.get(field) or ()), *(after.get(field) or ())})
        if objects.dig(before, field, name) != objects.dig(after, field, name)
    ]


def structure(config: Object, name: str) -> Object | None:
    """The top-level sections of the file under that key; None if it has no known structure."""
    text = objects.dig(config, "data", name)
    if text is None or secrets.is_digest(text):
        return None
    if secrets.is_secret(config):
        # Guessing could take a password for a setting, and print half of it as a path.
        if not configfiles.has_known_format(name):
            return None
        text = secrets.decoded(text).decode(errors="replace")
    # One line under a plain name is a variable's value, whatever it looks like.
    if not configfiles.has_known_format(name) and "\n" not in text and not text.startswith("{"):
        return None
    return configfiles.read(name, text, lambda source: manifests.load_yaml(source, name))


def _file(field: str, name: str, before: Object, after: Object) -> FileChange:
    old_text, new_text = (objects.dig(obj, field, name) for obj in (before, after))
    whole = tuple(differences.between(old_text, new_text, None, (field, name)))
    old, new = structure(before, name), structure(after, name)
    if secrets.is_digest(old_text) or secrets.is_digest(new_text):
        is_typed = configfiles.has_known_format(name)
        return FileChange(
            name, whole, withheld=is_typed, parses=bool(new), is_gone=new_text is None
        )
    if old is None or new is None:
        # A file that is gone, or that no longer parses, has lost everything.
        is_gone = new_text is None
        is_broken = bool(old) and not is_gone and configfiles.has_known_format(name)
        lost = tuple(old or ()) if is_gone or is_broken else ()
        return FileChange(name, whole, lost=lost, is_gone=is_gone, is_broken=is_broken)
    changed = frozenset(k for k in old | new if not objects.same(old.get(k, ...), new.get(k, ...)))
    if secrets.is_secret(before):
        # Deeper paths are made of the Secret's content.
        old, new = ({k: differences.identity(v) for k, v in side.items()} for side in (old, new))
    causes = tuple(differences.between(old, new, None, (field, name)))
    if not changed:
        causes = (Cause((field, name), Reason.RESPELLED, avoidable=True, note="formatting only"),)
    lost = tuple(k for k in old if k not in new)
    return FileChange(name, causes or whole, changed, lost, is_gone=bool(old and not new))
