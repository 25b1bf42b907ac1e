"""Changed config that a GitOps app renders its manifests from."""

from collections.abc import Iterator

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.rules.rule import Answer, Rule
from kubectl_rollsafe.kube import objects, sight
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.apps import AppName


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    edit, home = files.edit_of(item), item.key.namespace
    for kind in (kind for kind in known.APPS if edit and kind.HAS_INPUTS):
        with sight.taking_files_as_whole():  # any config could be one's input
            listed = change.before(kind.KIND, home)
        for app in (kind(AppName(home, objects.name(obj)), obj) for obj in listed):
            if edit and any(
                k == edit.key and file in (None, *edit.files) for k, file in app.inputs()
            ):
                reason = f"{app} takes values from it, and what it then writes was not seen"
                step = "Preview that render with the new values, then approve this with --accept."
                yield Gap("", reason, step)
                return


RULE = Rule("whether an app takes values from it", _check, predicts=True)
