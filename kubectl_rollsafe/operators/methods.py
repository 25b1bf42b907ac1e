"""The ways in which a client writes a manifest, and runs one that is a hook."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from kubectl_rollsafe.kube import gotypes, objects, paths, roundtrip, secrets
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.kube.server.migration import Takeover
from kubectl_rollsafe.operators.profiles.model import WriteMode


@dataclass(frozen=True)
class Method:
    """One way of writing a manifest, with the quirks of the tool that does it."""

    write: WriteMode
    # The evidence for it. Empty where a flag or a profile gave it.
    basis: str = ""
    manager: str | None = None
    # A server-side apply takes the fields that it conflicts on.
    force: bool = False
    # It asks the server to refuse unknown fields. A server-side apply needs no asking.
    strict: bool = False
    # It passes a built-in object through its Go type first, which loses unknown fields.
    is_typed: bool = False
    # The deployment tool. Empty for kubectl and for operators.
    tool: str = ""
    by_helm: bool = False
    # What it adds to each manifest.
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    # Fields for which it sends the live value, or none where the live object has none.
    keep: tuple[paths.Path, ...] = ()
    # Whose fields a server-side apply makes its own, and so removes if the manifest lacks them.
    takeover: Takeover | None = None
    # It gives up before the takeover if a dry-run without one fails.
    tries_first: bool = False
    # It applies with kubectl's code, which takes over from a client-side apply by itself.
    uses_kubectl: bool = True
    # It deletes and creates an object whose update is invalid.
    recreates: bool = False
    # It does not write an object that an apply would leave as it is.
    skips_unchanged: bool = False
    notes: tuple[str, ...] = ()

    @property
    def refuses_unknown(self) -> bool:
        return self.strict or (self.write == WriteMode.SERVER_APPLY and not self.is_typed)

    def prepared(self, desired: Object, live: Object | None = None) -> Object:
        """The manifest as it is sent."""
        desired = _typed(desired) if self.is_typed else desired
        for path in self.keep if live else ():
            desired = paths.graft(desired, live, path)
        for name, added in ("labels", self.labels), ("annotations", self.annotations):
            if added:
                own = objects.dig(desired, "metadata", name) or {}
                desired = objects.with_value(desired, ("metadata", name), {**own, **added})
        return desired


def _typed(manifest: Object) -> Object:
    """The manifest after its Go type. The caller, who knows the version, drops unknown fields."""
    gotype = gotypes.of(manifest)
    if gotype is None or objects.group_kind(manifest) == CRD:
        return manifest
    try:
        typed: Object = roundtrip.through(manifest, gotype)
    except roundtrip.DecodeError:
        return manifest
    if secrets.is_secret(typed) and "stringData" in typed:
        data = {key: base64.b64encode(v).decode() for key, v in secrets.values(typed).items()}
        return objects.without(typed, "stringData") | {"data": data}
    return typed


@dataclass(frozen=True)
class Hook:
    """A manifest that is written apart from the others, if at all."""

    runs: bool
    # It runs after the other objects are written.
    is_late: bool = False
    deleted_before: bool = True
    deleted_after: bool = False
    # It is applied over an object that is still there. Otherwise that is an error.
    applies: bool = False


def pointed_at(pointers: Iterable[str], desired: Object, live: Object) -> Iterator[paths.Path]:
    """The path of each JSON pointer, in whichever of the two objects has it."""
    for pointer in pointers:
        path = paths.from_pointer(pointer, live)
        yield paths.from_pointer(pointer, desired) if paths.get(live, path) is None else path


def words(obj: Object, annotation: str) -> set[str]:
    """The members of an annotation that holds a list with commas."""
    listed = objects.annotations(obj).get(annotation) or ""
    return set(map(str.strip, listed.split(","))) - {""}
