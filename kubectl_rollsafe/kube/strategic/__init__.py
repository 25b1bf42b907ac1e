"""Strategic merge patches, with the answers of k8s.io/apimachinery even where they surprise.

There is one difference. Go refuses to merge below a field that its type lacks; here such a field
merges as plain JSON, so that a newer Kubernetes is compared and not refused. Results may share
their unchanged parts with the arguments.
"""

from typing import Any

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.strategic import rules
from kubectl_rollsafe.kube.strategic.diff import Differ
from kubectl_rollsafe.kube.strategic.merge import Merger
from kubectl_rollsafe.kube.strategic.rules import PatchError

__all__ = ["PatchError", "apply", "is_stored", "three_way", "two_way"]


def two_way(original: Object | None, modified: Object, gotype: GoType) -> Object:
    """The patch that turns `original` into `modified`."""
    return Differ(changes=True, deletions=True).maps(original or {}, modified, gotype)


def three_way(original: Object | None, modified: Object, current: Object, gotype: GoType) -> Object:
    """What `modified` changes in `current`, and the deletion of what it drops from `original`."""
    changes = Differ(changes=True, deletions=False).maps(current, modified, gotype)
    # What is the same in all three deletes nothing, and its lists have just been checked.
    recorded = {
        name: value
        for name, value in (original or {}).items()
        if name in changes or name not in modified or value != modified[name]
    }
    deletions = Differ(changes=False, deletions=True).maps(recorded, modified, gotype)
    return Merger(into_patch=True).maps(deletions, changes, gotype)


def is_stored(manifest: Object, live: Object, gotype: GoType | None) -> bool:
    """Whether `live` has each field of the manifest just so, and a patch has nothing to set."""
    fields = rules.by_field(gotype) if gotype else {}
    for name, value in manifest.items():
        stored, kind = live.get(name), type(value)
        if kind is not type(stored) or value is None:
            return False
        if kind is not dict and kind is not list:
            if value != stored:
                return False
        elif not _is_nested_stored(value, stored, fields.get(name, rules.PLAIN)):
            return False
    return True


def _is_nested_stored(value: Any, stored: Any, rule: rules.Rule) -> bool:
    if type(value) is dict:
        is_whole = not rule.retains_keys or len(value) == len(stored)
        return is_whole and not rule.replaces and is_stored(value, stored, rule.inner)
    if not (rule.merges and value):
        return objects.same(value, stored)
    return len(value) == len(stored) and all(
        type(entry) is type(twin) is dict
        and rule.merge_key in entry
        and _is_nested_stored(entry, twin, rule)
        for entry, twin in zip(value, stored, strict=True)
    )


def apply(obj: Object, patch: Object, gotype: GoType) -> Object:
    """The object with the patch merged into it. Raises `PatchError` where Go would fail."""
    return Merger(into_patch=False).maps(obj, patch, gotype)
