"""The work of `rehearse`, from its flags to a report on each cluster."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from kubectl_rollsafe import durations
from kubectl_rollsafe.cli import contexts, options, output
from kubectl_rollsafe.cli.options import SourceFlags
from kubectl_rollsafe.cli.rehearse import RehearsalFlags, ReleaseFlags
from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.rehearse import caveats, environment, run
from kubectl_rollsafe.commands.rehearse.release import plan, reading
from kubectl_rollsafe.commands.rehearse.release.plan import Shipped
from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.commands.rehearse.steps import RehearsalOptions
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox import sharing, worker
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.network import isolation
from kubectl_rollsafe.sandbox.pods import bubblewrap
from kubectl_rollsafe.sandbox.results import Program

Progress = Callable[[str], None]

# A judgment: a control plane can keep two processors busy, and take a gigabyte or two.
_AT_ONCE = min(max((os.cpu_count() or 1) // 2, 2), 4)


def rehearsed(
    release: ReleaseFlags, flags: RehearsalFlags, source: SourceFlags, words: list[str]
) -> tuple[Report, list[Object]]:
    """The report, and the renders for --save-desired. `words` are those after `--`."""
    request = _Request.of(release, flags, source, words)
    renders: list[Object] = []

    def of_cluster(each: SourceFlags) -> Report:
        def say(line: str) -> None:
            output.say(f"{each.context}: {line}" if flags.contexts else line)

        planned = request.with_release if release.is_given else request.with_command
        done = run.rehearse(*planned(each, say), workers, say)
        renders.extend(done.renders)
        if done.withheld:
            names = wording.listed(done.withheld)
            say(f"these hold a Secret's value, and are saved only with --with-secrets: {names}")
        return done.report

    with worker.supervised() as workers:
        return contexts.across(source, flags.contexts, of_cluster, at_once=_AT_ONCE), renders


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
        env = environment.assignments(flags.env or ())
        is_cut_off = not (flags.allow_network or release.is_given)
        wrapper = isolation.wrapper(words or ["true"]) if is_cut_off else []
        if words:
            run.require_program(words[0], env.get("PATH"))
        asked = RehearsalOptions(
            Scope(None, source.labels()),
            wrapper,
            durations.seconds(flags.settle, "--settle"),
            durations.seconds(flags.timeout, "--timeout"),
            kubernetes=flags.kubernetes,
            profile=options.load_profile(flags.profile),
            download=flags.download,
            allow_new=flags.allow_new,
            saves_renders=bool(flags.save_desired),
            with_secrets=flags.with_secrets,
        )
        files = reading.folders_to_read(release.filenames or ())
        documents = source.read(files) if files else []
        documents += manifests.read(flags.crds or (), recursive=True)
        return cls(release, flags, words, env, documents, asked)

    def with_release(
        self, source: SourceFlags, say: Progress
    ) -> tuple[Live, Snapshot, RehearsalOptions]:
        release, flags = self.release, self.flags
        images = ImageSources.parse(release.image or (), download=flags.download, progress=say)
        runtime = bubblewrap.find(download=flags.download, progress=say)
        bundled = reading.of_bundle(release.bundle, images) if release.bundle else []
        live = source.open()
        copied = _copy(live, None, say)
        shipped = Shipped(
            [*self.documents, *bundled],
            images,
            source.namespace,
            release.run or (),
            self.words,
            self.env,
            flags.allow_new,
        )
        prepared = plan.prepare(live, copied, shipped, runtime)
        home = prepared.operators[0].namespace
        asked = replace(self.options, wrapper=runtime.wrapper, namespace=home, release=prepared)
        return live, copied, asked

    def with_command(
        self, source: SourceFlags, say: Progress
    ) -> tuple[Live, Snapshot, RehearsalOptions]:
        words, env_from = self.words, self.flags.env_from
        crds = copying.crds_in(self.documents, self.flags.crds or ())
        live = source.open()
        scope = source.scope(live, None)
        copied = _copy(live, scope.namespace, say)
        first = next(iter(copied.header.namespaces or ()), "default")
        home = scope.namespace or live.namespace or first
        installed = environment.InstalledOperator(live, env_from, home) if env_from else None
        env = environment.build(installed.variables if installed else {}, self.env)
        asked = replace(
            self.options,
            scope=scope,
            namespace=home,
            crds=crds,
            program=Program(words, env, home) if words else None,
            gaps=caveats.of_crds(live, self.documents, home) if words else [],
        )
        if installed:
            asked = replace(
                asked,
                gaps=[*asked.gaps, *installed.gaps(self.env)],
                secret_values=installed.secret_values,
                notes=installed.caveats(self.env),
            )
        return live, copied, asked


def _copy(live: Live, namespace: str | None, say: Progress) -> Snapshot:
    say(f"reading {live.source}")
    return capture.of(live, namespace, sharing.Parts().shared)
