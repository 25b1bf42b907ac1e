"""The only code that changes the user's cluster: one value at a time, tried first, read back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from kubectl_rollsafe.cluster import api, concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.remote import RemoteLive
from kubectl_rollsafe.commands.backfill import steps
from kubectl_rollsafe.commands.backfill.steps import Edit, ObstacleError, Step
from kubectl_rollsafe.errors import RollsafeError, UndecidedError
from kubectl_rollsafe.files import undo
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.details import Action
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.kube import differences, gotypes, objects, paths
from kubectl_rollsafe.kube.causes import Cause, RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.predict.writes import dryrun

FIELD_MANAGER = "kubectl-rollsafe"

# A judgment: an object that changes under a write this often is being worked on.
_RACES = 5
_MOVE_WITH_ANY_WRITE = ("resourceVersion", "generation", "managedFields")

# A step, and how to plan it again from fresh objects.
Task = tuple[Step, Callable[[Live], Step]]


class _StaleError(Exception):
    """The object is no longer as it was read."""


@dataclass
class RecordWriter:
    """Dry-runs or makes the planned writes, and plans one again if its object has changed."""

    live: Live
    client: api.Client
    # Where each write is logged before it is made.
    undo_file: Path | None = None
    done: Action = Action.WRITTEN
    halted: bool = False

    def try_out(self, tasks: Sequence[Task]) -> list[Item]:
        return concurrency.each(self.live, partial(self._settled, act=self._tried), tasks)

    def carry_out(self, tasks: Sequence[Task]) -> list[Item]:
        """Makes the writes one after the other, so that one which goes wrong is the last."""
        items: list[Item] = []
        try:
            for task in tasks:
                items.append(self._settled(task, self._written))
        except (KeyboardInterrupt, SystemExit) as stop:
            done = sum(item.details.get("action") == self.done for item in items)
            planned = wording.counted(sum(step.edit is not None for step, _ in tasks), "record")
            stop.add_note(f"Stopped with {done} of {planned} {self.done}, and perhaps one more.")
            raise
        return items

    def _settled(self, task: Task, act: Callable[[Item, Edit], Item]) -> Item:
        step, plan_again = task
        try:
            for _ in range(_RACES):
                if step.edit is None:
                    return step.item
                try:
                    return act(step.item, step.edit)
                except _StaleError:
                    step = plan_again(RemoteLive(self.client))
        except ObstacleError as obstacle:
            return steps.refused(step.item, obstacle)
        except RollsafeError as error:
            self.halted = True
            return _failed(step.item, str(error), "Run it again: it goes on where it stopped.")
        busy = UndecidedError("the object kept changing", "Run again when it has settled.")
        return steps.undecided(step.item, busy)

    def _tried(self, item: Item, edit: Edit) -> Item:
        try:
            self._check(edit)
        except UndecidedError as error:
            return item.noting(f"No server dry-run: {error}.")
        return replace(item, evidence=Evidence.SERVER)

    def _written(self, item: Item, edit: Edit) -> Item:
        if self.halted:
            return item.noting("Not written: the run stopped at an earlier object.")
        try:
            self._check(edit)
            answer = self._logged_write(edit)
        except UndecidedError as error:
            return _failed(item, str(error), "Nothing is written without a dry-run that passes.")
        patch = item.patch and replace(item.patch, sent=True)
        item = replace(item, evidence=Evidence.SERVER, patch=patch)
        if moved := _side_effects(edit, answer):
            self.halted = True
            message = "The record is stored, and admission changed more than the dry-run showed."
            step = "Check the object's pods. No further object was written."
            return steps.refused(
                item, ObstacleError(Code.SIDE_EFFECT, message, step, moved), self.done
            )
        found = self.client.get(edit.resource, *objects.key(edit.holder)[2:])
        _check_kept(edit, found or {})
        return steps.ended(item, self.done)

    def _check(self, edit: Edit) -> None:
        answer = self._send(edit, dry_run=True)
        _check_kept(edit, answer)
        if moved := _side_effects(edit, answer):
            raise ObstacleError(
                Code.SIDE_EFFECT,
                "A dry-run shows that admission changes more than the record on any update.",
                "Exempt the object from that webhook for this write, or plan for the change.",
                moved,
            )

    def _logged_write(self, edit: Edit) -> Object:
        if self.undo_file is None:
            return self._send(edit, dry_run=False)
        holder, previous = edit.holder, objects.dig(edit.holder, *edit.keys)
        identity = (holder["apiVersion"], *objects.key(holder)[1:], objects.uid(holder))
        entry = undo.UndoEntry(*identity, edit.keys, previous, undo.fingerprint(edit.value or ""))
        undo.add(self.undo_file, entry)
        try:
            return self._send(edit, dry_run=False)
        except (_StaleError, ObstacleError, dryrun.UnavailableError):
            # After any other failure the write may have gone through.
            undo.withdraw(self.undo_file, entry)
            raise

    def _send(self, edit: Edit, *, dry_run: bool) -> Object:
        holder = edit.holder
        in_status = edit.keys[0] == "status" and storage.keeps_status(
            holder, crd=self.live.crd(edit.resource)
        )
        try:
            with dryrun.interpreted(edit.resource):
                try:
                    return self.client.patch(
                        edit.resource,
                        objects.namespace(holder),
                        objects.name(holder),
                        _patch(edit),
                        patch_type="merge",
                        dry_run=dry_run,
                        field_manager=FIELD_MANAGER,
                        subresource="status" if in_status else None,
                    )
                except api.ApiError as error:
                    if _is_stale(error):
                        raise _StaleError from error
                    raise
        except RefusedError as refusal:
            message = f"The API server refuses it: {str(refusal).strip().partition(chr(10))[0]}"
            raise ObstacleError(Code.WRITE_REFUSED, message, "", refusal.causes) from refusal


def _is_stale(error: api.ApiError) -> bool:
    other_uid = any(cause.get("field") == "metadata.uid" for cause in error.causes)
    return error.code == 409 or other_uid or (error.code == 404 and bool(error.about))


def _failed(item: Item, reason: str, step: str) -> Item:
    obstacle = ObstacleError(Code.WRITE_FAILED, f"The write failed: {reason}.", step)
    return steps.refused(item, obstacle, Action.FAILED)


def _patch(edit: Edit) -> Object:
    """The patch for an edit. Its uid and resourceVersion bind it to the object as it was read."""
    keys = edit.keys if edit.value is not None else _removable(edit.holder, edit.keys)
    body = objects.with_value({}, keys, edit.value)
    preconditions = {key: edit.holder["metadata"][key] for key in ("uid", "resourceVersion")}
    return body | {"metadata": body.get("metadata", {}) | preconditions}


def _removable(obj: Object, keys: tuple[str, ...]) -> tuple[str, ...]:
    """The path to remove: that of the value, or of the maps that hold nothing else."""
    while len(keys) > 1 and set(objects.dig(obj, *keys[:-1]) or ()) <= {keys[-1]}:
        keys = keys[:-1]
    return keys


def _check_kept(edit: Edit, found: Object) -> None:
    if objects.dig(found, *edit.keys) == edit.value:
        return
    where = f"{paths.render(edit.keys)} of {objects.key(edit.holder)}"
    if edit.keys[0] == "status" and objects.dig(found, *edit.keys) is None:
        step = "Upgrade the CRD before the operator, and then backfill the hash."
        raise ObstacleError(Code.HASH_PRUNED, f"The server prunes {where}: its CRD lacks it.", step)
    step = "Find the webhook or controller that changes it."
    raise ObstacleError(Code.RECORD_NOT_KEPT, f"{where} does not stay as it is written.", step)


def _side_effects(edit: Edit, answer: Object) -> list[Cause]:
    def rest(obj: Object) -> Object:
        metadata = {k: v for k, v in obj["metadata"].items() if k not in _MOVE_WITH_ANY_WRITE}
        return objects.without({**obj, "metadata": metadata}, *_removable(obj, edit.keys))

    return differences.between(rest(edit.holder), rest(answer), gotypes.of(answer))
