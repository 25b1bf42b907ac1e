"""Changed config that a GitOps app renders its manifests from."""

from collections.abc import Iterator, Mapping

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.rules.rule import Answer, Rule
from kubectl_rollsafe.kube import objects, sight
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.apps import App, AppName


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    if edit := files.edit_of(item):
        with sight.taking_files_as_whole():  # any config could be one's input
            takers = _takers(change, item.key.namespace).get(edit.key, ())
        if app := next((app for app, file in takers if file in (None, *edit.files)), None):
            reason = f"{app} takes values from it, and what it then writes was not seen"
            step = "Preview that render with the new values, then approve this with --accept."
            yield Gap("", reason, step)


@sight.cached
def _takers(change: ChangeSet, namespace: str) -> Mapping[Key, list[tuple[App, str | None]]]:
    """For each ConfigMap and Secret, the apps that read it, each with the one file that it does."""
    found: dict[Key, list[tuple[App, str | None]]] = {}
    for kind in (kind for kind in known.APPS if kind.HAS_INPUTS):
        for obj in change.before(kind.KIND, namespace):
            app = kind(AppName(namespace, objects.name(obj)), obj)
            for key, file in app.inputs():
                found.setdefault(key, []).append((app, file))
    return found


RULE = Rule("whether an app takes values from it", _check, predicts=True)
