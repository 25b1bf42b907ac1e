"""Strategic merge patches, with the answers of k8s.io/apimachinery even where they surprise.

There is one difference. Go refuses to merge below a field that its type lacks; here such a field
merges as plain JSON, so that a newer Kubernetes is compared and not refused. Results may share
their unchanged parts with the arguments.
"""

from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.strategic.diff import Differ
from kubectl_rollsafe.kube.strategic.merge import Merger
from kubectl_rollsafe.kube.strategic.rules import PatchError

__all__ = ["PatchError", "apply", "three_way", "two_way"]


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


def apply(obj: Object, patch: Object, gotype: GoType) -> Object:
    """The object with the patch merged into it. Raises `PatchError` where Go would fail."""
    return Merger(into_patch=False).maps(obj, patch, gotype)
