"""The work of `rehearse`, from its flags to a report on each cluster."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kubectl_rollsafe import durations
from kubectl_rollsafe.cli import contexts, options, output
from kubectl_rollsafe.cli.options import SourceFlags
from kubectl_rollsafe.cli.rehearseflags import RehearsalFlags, ReleaseFlags
from kubectl_rollsafe.cluster import capture, kubeconfig
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.rehearse import run
from kubectl_rollsafe.commands.rehearse.conclusion import Rehearsal
from kubectl_rollsafe.commands.rehearse.release import bare, plan, reading
from kubectl_rollsafe.commands.rehearse.release.plan import Release, Shipped
from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.commands.rehearse.steps import RehearsalOptions
from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube import objects, podspecs, secrets
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox import engine, sharing, worker
from kubectl_rollsafe.sandbox.network import isolation
from kubectl_rollsafe.sandbox.pods import bubblewrap, containers

Progress = Callable[[str], None]

# A judgment: a control plane can keep two processors busy, and take a gigabyte or two.
_AT_ONCE = min(max((os.cpu_count() or 1) // 2, 2), 4)


def rehearsed(
    release: ReleaseFlags, flags: RehearsalFlags, source: SourceFlags, words: list[str]
) -> Rehearsal:
    """The report on every cluster, and the files of the only one. `words` are those after `--`."""
    request = _Request.of(release, flags, source, words)
    results: list[Rehearsal] = []

    def of_cluster(each: SourceFlags) -> Report:
        def say(line: str) -> None:
            output.announce(f"{each.context}: {line}" if flags.contexts else line)

        done = run.rehearse(*request.prepared(each, say), workers, say)
        results.append(done)
        if done.withheld:
            names = wording.listed(done.withheld)
            say(f"these hold a Secret's value, and are saved only with --with-secrets: {names}")
        return done.report

    with worker.supervised() as workers:
        report = contexts.across(source, flags.contexts, of_cluster, at_once=_AT_ONCE)
    return Rehearsal(report) if flags.contexts else replace(results[0], report=report)


@dataclass(frozen=True)
class _Request:
    """All that is the same for each cluster."""

    release: ReleaseFlags
    flags: RehearsalFlags
    words: list[str]
    env: dict[str, str]
    documents: list[Document]
    options: RehearsalOptions

    @classmethod
    def of(
        cls, release: ReleaseFlags, flags: RehearsalFlags, source: SourceFlags, words: list[str]
    ) -> "_Request":
        env = reading.variables(flags.env or ())
        _require_sandbox(words, env, download=flags.download)
        asked = RehearsalOptions(
            Scope(None, source.labels()),
            durations.seconds(flags.settle, "--settle"),
            durations.seconds(flags.timeout, "--timeout"),
            kubernetes=flags.kubernetes,
            cluster_domain=flags.cluster_domain,
            profile=options.load_profile(flags.profile),
            download=flags.download,
            allow_new=flags.allow_new,
            saves_renders=bool(flags.save_desired),
            with_secrets=flags.with_secrets,
            log_file=flags.save_log,
            avoids=bool(flags.avoid),
            wave_size=(flags.wave_size or 1) if flags.save_plan else None,
        )
        files = reading.folders_to_read(release.filenames or ())
        documents = source.read(files) if files else []
        beside = manifests.read(flags.crds or (), recursive=True)
        crds = [d.obj for d in beside if objects.group_kind(d.obj) == CRD]
        if flags.crds and not (crds or release.is_given):
            named = ", ".join(flags.crds)
            raise InputError(f"--crds {named}: there is no CustomResourceDefinition in it")
        return cls(release, flags, words, env, [*documents, *beside], replace(asked, crds=crds))

    def prepared(
        self, source: SourceFlags, say: Progress
    ) -> tuple[Live, Snapshot, RehearsalOptions]:
        """One cluster, its copy, and what to rehearse on that."""
        release, flags = self.release, self.flags
        images = ImageSources.parse(release.image or (), download=flags.download, progress=say)
        has_operator = release.is_given or self.words
        runtime = None
        if has_operator:
            logins = list(_logins(source)) if self.words else []
            runtime = bubblewrap.find(download=flags.download, progress=say, logins=logins)
        bundled = reading.of_bundle(release.bundle, images) if release.bundle else []
        live = source.open()
        # With -f, -n only places the manifests.
        scope = self.options.scope if release.is_given else source.scope(live, None)
        asked = replace(self.options, scope=scope)
        say(f"reading {live.source}")
        if runtime is None:
            return live, capture.of(live, scope.namespace, sharing.Parts().shared), asked
        copied = _all_that_can_be_read(live, scope.namespace)
        shipped = Shipped(
            [*self.documents, *bundled],
            images,
            source.namespace,
            release.run or (),
            self.words,
            self.env,
            flags.allow_new,
        )
        if release.is_given:
            prepared = plan.prepare(live, copied, shipped, runtime)
        else:
            prepared = bare.prepare(live, copied, shipped, runtime, flags.env_from)
        for warning in _exposed_arguments(prepared, copied):
            say(warning)
        return live, copied, replace(asked, release=prepared, images=images)


def _require_sandbox(words: list[str], env: dict[str, str], *, download: bool) -> None:
    """Raises if this machine cannot hold a sandbox, before any work is done."""
    try:
        tempfile.TemporaryDirectory(prefix="rollsafe-").cleanup()
    except OSError as error:
        step = "name a writable folder with room in TMPDIR"
        raise SandboxError(f"cannot make a temporary folder: {error.strerror}; {step}") from error
    if engine.is_used():
        if words:
            raise InputError(
                "a command after -- cannot run in the container that holds the rehearsal; build "
                "an image of it, and name that with --image"
            )
        engine.prepare(download=download, progress=output.announce)
    isolation.wrapper()
    if words:
        reading.require_program(words[0], env.get("PATH"))


def _logins(source: SourceFlags) -> Iterator[Path]:
    """The files with which this run logs in to its cluster."""
    yield from map(Path, filter(None, [source.kubeconfig]))
    with suppress(InputError):
        user = kubeconfig.load(kubeconfig.Options(source.kubeconfig, source.context)).user
        yield from (user.folder / f for f in map(user.text, ("client-key", "tokenFile")) if f)


def _exposed_arguments(release: Release, copied: Snapshot) -> Iterator[str]:
    """A warning for each operator, new or installed, that takes a Secret's value as an argument."""
    every = [*copied.objects, *release.installation.stored]
    known = {objects.key(obj): obj for obj in every if secrets.is_secret(obj)}
    running, found = set(release.replaces), set()
    for workload in (obj for obj in every if objects.key(obj) in running):
        used = (key for key in podspecs.config_keys(workload) if key in known)
        held = {key.name: secrets.values(known[key]) for key in used}
        for container in podspecs.containers(podspecs.template(workload).get("spec") or {}):
            names = containers.secrets_in_arguments(container, held)
            found |= {(objects.key(workload), name) for name in names}
    for operator, name in sorted(found):
        yield (
            f"warning: {operator} takes a value of secret/{name} as an argument, which other "
            "users of this machine can read while it runs"
        )


def _all_that_can_be_read(live: Live, namespace: str | None) -> Snapshot:
    """The whole cluster, since operators read anywhere; failing that, the one namespace."""
    shared = sharing.Parts().shared
    whole = capture.of(live, None, shared)
    is_barred = any(gap.what == str(podspecs.POD) for gap in whole.header.unseen)
    is_there = any(objects.namespace(obj) == namespace for obj in whole.objects)
    # The second read refuses a mistyped namespace.
    return (
        capture.of(live, namespace, shared) if namespace and (is_barred or not is_there) else whole
    )
