"""The course of a rehearsal: set up the copy, run the operator, then test what it reached."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox import auditlog, controlplane
from kubectl_rollsafe.sandbox.auditlog import AuditLog
from kubectl_rollsafe.sandbox.controllers import Controllers
from kubectl_rollsafe.sandbox.controlplane import ControlPlane
from kubectl_rollsafe.sandbox.plan import Ending, ObjectLog, Plan, Result, Run
from kubectl_rollsafe.sandbox.processes import Child
from kubectl_rollsafe.sandbox.store import Store

_FLAGS = (
    # The first two would call services that are not here. The rest wait for controllers.
    "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,"
    "ResourceQuota,StorageObjectInUseProtection",
    "--enable-garbage-collector=false",
    # Objects are put into etcd behind the server's back, and must be seen at once.
    "--watch-cache=false",
)
_DUAL_STACK = "--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112"
# In units of --settle: how long a command may take to send its first request, and how long a
# probe goes on once everything is back, when all that it can still find is a loop.
_STARTUP = 20
_AFTERMATH = 0.4
_LOG_LINES = 15
_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 10


class Sandbox:
    def __init__(self, plan: Plan, folder: Path, progress: Callable[[str], None]) -> None:
        self._plan = plan
        self._progress = progress
        self._plane = ControlPlane(plan.binaries, folder)
        self._store = Store(self._plane, plan.objects)
        self._kinds = set(map(objects.group_kind, plan.objects)) - {CRD}

    def rehearse(self) -> Result:
        try:
            copy = self._set_up()
            self._progress(f"running {Path(self._plan.command[0]).name} on the copy")
            record = Result(copy, self._run(copy))
            return self._retry(self._probe(record)) if record.upgrade.complete else record
        finally:
            self._plane.stop()

    def _set_up(self) -> dict[Key, Object]:
        version = ".".join(map(str, self._plan.binaries.version))
        self._progress(f"starting Kubernetes {version} with {len(self._plan.objects)} objects")
        self._plane.start_etcd()
        self._store.put(self._plan.objects)
        ipv6 = any("IPv6" in (objects.dig(o, "spec", "ipFamilies") or ()) for o in self._services())
        self._plane.start_apiserver(auditlog.AUDIT_RULES, _FLAGS + ((_DUAL_STACK,) if ipv6 else ()))
        self._store.install(self._plan.crds)
        copy = self._store.read(self._kinds)
        Controllers(self._plane.session(controlplane.STAND_IN), copy.values()).start()
        return copy

    def _services(self) -> list[Object]:
        return [obj for obj in self._plan.objects if objects.group_kind(obj) == ("", "Service")]

    def _probe(self, record: Result) -> Result:
        """Deletes the subjects that the operator left alone, and starts it again."""
        first = record.upgrade
        kept = [k for k in self._plan.subjects if _same_object(record.copy, first.state, k)]
        rolled = {key for key in kept if _templates_differ(record.copy, first.state, key)}
        removed = [
            key
            for key in kept
            if key not in rolled
            and (key in self._plan.must_restore or not first.histories.get(key, ObjectLog()).render)
        ]
        if not (removed or rolled or len(kept) < len(self._plan.subjects)):
            return record
        self._progress(
            f"deleting {len(removed)} untouched workloads in the copy, to see if it restores them"
            if removed
            else "running it again, to see if its render stays the same"
        )
        self._store.erase(removed)
        gone = set(removed)
        state = {key: obj for key, obj in first.state.items() if key not in gone}
        probe = self._run(state, awaited=gone)
        return replace(record, removed=frozenset(removed), probe=probe)

    def _retry(self, record: Result) -> Result:
        """A workload that came back different may only have been reached late. Offer it again."""
        if not (record.probe and record.probe.complete):
            return record
        before, after = record.upgrade.state, record.probe.state
        returned = {
            key: before[key]
            for key in record.removed
            if key.group_kind != podspecs.POD and _templates_differ(before, after, key)
        }
        if not returned:
            return record
        self._progress(f"putting back {len(returned)} workloads that it restored differently")
        self._store.erase(list(returned))
        self._store.put(returned.values())
        retry = self._run({**after, **returned})
        return replace(record, retry=retry, returned=frozenset(returned))

    def _run(self, state: Mapping[Key, Object], awaited: set[Key] | None = None) -> Run:
        with self._plane.audit_log.open("rb") as log:
            log.seek(0, 2)
            book = AuditLog(log, self._store, state)
            operator = self._start_operator()
            try:
                ending, seconds = self._wait(operator, book, awaited)
                exit_code = operator.exit_code()
            finally:
                operator.kill()
            time.sleep(_POLL_SECONDS)  # a request is logged just after it is answered
            book.advance()
        self._release_leadership()
        self._kinds |= {key.group_kind for key in book.histories} - {CRD}
        after = self._store.read(self._kinds)
        tail = operator.tail(_LOG_LINES)
        return Run(ending, exit_code, book.histories, after, frozenset(book.read), tail, seconds)

    def _release_leadership(self) -> None:
        """Or its next start would sit out this one's lease."""
        held = self._store.read(
            [auditlog.LEASE, GroupKind("", "ConfigMap"), GroupKind("", "Endpoints")]
        )
        self._store.erase([key for key, obj in held.items() if auditlog.is_lock(obj)])

    def _start_operator(self) -> Child:
        home = self._plane.folder / "home"
        (home / "tmp").mkdir(parents=True, exist_ok=True)
        kubeconfig = self._plane.kubeconfig(controlplane.OPERATOR, self._plan.namespace)
        env = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            **self._plan.env,
            "KUBECONFIG": str(kubeconfig),
        }
        # Some clients look only here.
        (home / ".kube").mkdir(exist_ok=True)
        (home / ".kube" / "config").write_text(kubeconfig.read_text())
        log = self._plane.folder / "operator.log"
        log.unlink(missing_ok=True)
        try:
            return Child(self._plan.command, log, env)
        except OSError as error:
            raise SandboxError(
                f"cannot start {self._plan.command[0]}: {error.strerror}; check that it is built "
                "for this machine and that its interpreter or libraries are here"
            ) from error

    def _wait(
        self, operator: Child, book: AuditLog, awaited: set[Key] | None
    ) -> tuple[Ending, float]:
        started = active = told = time.monotonic()
        while True:
            time.sleep(_POLL_SECONDS)
            self._plane.check()
            exit_code, now = operator.exit_code(), time.monotonic()
            active = now if book.advance() or exit_code is not None else active
            if exit_code is not None:
                return Ending.FAILED if exit_code else Ending.EXITED, active - started
            is_answered = awaited is not None and awaited <= book.histories.keys()
            patience = self._plan.settle * (_AFTERMATH if is_answered else 1)
            if book.connected and now - active >= patience:
                return Ending.QUIET, active - started
            if not book.connected and now - started >= self._plan.settle * _STARTUP:
                return Ending.NEVER_CONNECTED, now - started
            if now - started >= self._plan.timeout:
                return Ending.TIMED_OUT if book.connected else Ending.NEVER_CONNECTED, now - started
            if now - told >= _PROGRESS_SECONDS:
                told = now
                changed = sum(bool(history.changes) for history in book.histories.values())
                self._progress(f"still running after {now - started:.0f}s: {changed} changed")


def _same_object(before: Mapping[Key, Object], after: Mapping[Key, Object], key: Key) -> bool:
    return key in before and key in after and objects.uid(before[key]) == objects.uid(after[key])


def _templates_differ(before: Mapping[Key, Object], after: Mapping[Key, Object], key: Key) -> bool:
    if key not in after:
        return False
    old, new = (objects.dig(state[key], "spec", "template") for state in (before, after))
    return not objects.same(old, new)
