"""Flags that several commands share, in groups. A command takes a group as one parameter."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from kubectl_rollsafe import progress
from kubectl_rollsafe.cli import output
from kubectl_rollsafe.cluster import api, kubeconfig
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.cluster.live.remote import RemoteLive
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import approvals as approval_files
from kubectl_rollsafe.files import atomic, manifests, stored
from kubectl_rollsafe.impact import gate, versions, wording
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube import paths, selectors
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import Compare, Profile, WriteMode
from kubectl_rollsafe.operators.writers import Overrides
from kubectl_rollsafe.predict.settings import DryRun, Settings
from kubectl_rollsafe.report import masking

Targets = Annotated[list[str] | None, typer.Argument(metavar="TYPE[/NAME]", hidden=True)]
Filenames = Annotated[
    list[str] | None,
    typer.Option(
        "--filename",
        "-f",
        metavar="PATH",
        help="Manifests or Helm's output: a file, a folder or -.",
    ),
]
ProfileName = Annotated[
    str | None,
    typer.Option("--profile", metavar="NAME|FILE", help="A built-in profile, or your own."),
]


@dataclass(frozen=True)
class SourceFlags:
    """Where the live objects come from, and which of them count."""

    live: Annotated[
        list[str] | None,
        typer.Option(
            "--live", metavar="PATH", help="Read live objects from files, and contact no cluster."
        ),
    ] = None
    recursive: Annotated[
        bool, typer.Option("--recursive", "-R", help="Read folders with their subfolders.")
    ] = False
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", metavar="NAME", help="The namespace.")
    ] = None
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Every namespace.")
    ] = False
    selector: Annotated[
        str | None,
        typer.Option("--selector", "-l", metavar="LABELS", help="Only objects that match."),
    ] = None
    kubeconfig: Annotated[
        str | None, typer.Option("--kubeconfig", metavar="FILE", help="The kubeconfig file.")
    ] = None
    context: Annotated[
        str | None, typer.Option("--context", metavar="NAME", help="The kubeconfig context.")
    ] = None
    as_user: Annotated[
        str | None, typer.Option("--as", metavar="USER", help="Impersonate a user.")
    ] = None
    as_groups: Annotated[
        list[str] | None, typer.Option("--as-group", metavar="GROUP", help="Impersonate a group.")
    ] = None
    request_timeout: Annotated[
        str | None,
        typer.Option("--request-timeout", metavar="DURATION", help="Per request; default 2m."),
    ] = None
    verbosity: Annotated[
        int, typer.Option("--v", "-v", metavar="LEVEL", help="From 1, log requests to stderr.")
    ] = 0

    def open(self, *, writable: bool = False) -> Live:
        """The live objects: from the --live files if there are any, or else from the cluster."""
        progress.step("reading the live objects")
        if self.verbosity:
            progress.end()  # the log of requests shows it better
        if self.live:
            return LocalLive(self.live, recursive=self.recursive)
        options = kubeconfig.Options(
            self.kubeconfig,
            self.context,
            self.as_user,
            self.as_groups or (),
            self.request_timeout,
            self.verbosity,
        )
        return RemoteLive(api.connect(options, writable=writable))

    def labels(self) -> Selector | None:
        return selectors.parse(self.selector) if self.selector else None

    def scope(self, live: Live, targets: list[str] | None) -> Scope:
        namespace = None if self.all_namespaces else self.namespace or live.namespace
        return Scope.parse(live, targets or (), namespace, self.labels())

    def read(self, filenames: list[str] | None) -> list[manifests.Document]:
        """The objects in the files of a flag such as -f. Having no file is an input error."""
        if not filenames:
            raise InputError("no desired objects: name them with -f PATH")
        if "-" in filenames and "-" in (self.live or ()):
            raise InputError("standard input can be read only once")
        return manifests.read(filenames, recursive=self.recursive)


@dataclass(frozen=True)
class GateFlags:
    """Which verdicts do not fail the run."""

    accept: Annotated[
        str | None,
        typer.Option(
            "--accept", metavar="FILE", help="Approved restarts, which do not fail the run."
        ),
    ] = None
    fail_on: Annotated[
        str,
        typer.Option("--fail-on", metavar="LIST", help="restart (any), avoidable, downtime."),
    ] = "restart"
    save_accept: Annotated[
        Path | None,
        typer.Option("--save-accept", metavar="FILE", help="Save the approvals that would pass."),
    ] = None

    def load(self) -> Callable[[Report], Report]:
        """The gate, as a function of a report. A mistake in the flags is refused before any run."""
        approved = () if self.accept is None else approval_files.read(self.accept)
        fail_on, target = gate.parse(self.fail_on), self.save_accept
        if target and self.accept and target.resolve() == Path(self.accept).resolve():
            raise InputError(f"--save-accept {target} would write over --accept; name another file")
        atomic.require_writable(target)

        def gated(report: Report) -> Report:
            report = versions.named(gate.applied(report, approved, fail_on))
            if target:
                _save_approvals(report, target)
            return report

        return gated


def _save_approvals(report: Report, file: Path) -> None:
    # Masked even with --show-secrets, since the file is meant to be committed.
    entries = (*report.approved, *masking.masked(report).unapproved)
    atomic.write_private(file, approval_files.dump(entries))
    said = f"saved {wording.counted(len(entries), 'approval')} to {file}"
    reasons = sum(each.lacks_reason for each in entries)
    output.say(f"{said}; write the reason for {reasons} of them" if reasons else said)
    if left := [gap.what for gap in report.unseen if not gap.subject]:
        output.say(f"no approval can stand in for what was not seen: {wording.listed(left, 3)}")


@dataclass(frozen=True)
class WriterFlags:
    """How the desired objects are compared and written."""

    profile: ProfileName = None
    compare: Annotated[
        Compare | None,
        typer.Option("--compare", metavar="MODE", help="always, three-way, intent or hash."),
    ] = None
    ignore: Annotated[
        list[str] | None,
        typer.Option("--ignore", metavar="PATH", help="A field the comparison skips."),
    ] = None
    annotation: Annotated[
        str | None,
        typer.Option("--annotation", metavar="KEY", help="Where the last-applied record is."),
    ] = None
    write: Annotated[
        WriteMode | None,
        typer.Option(
            "--write",
            metavar="MODE",
            help="client-apply, server-apply, replace, merge or recreate.",
        ),
    ] = None
    field_manager: Annotated[
        str | None, typer.Option("--field-manager", metavar="NAME", help="Who applies server-side.")
    ] = None
    force_conflicts: Annotated[
        bool, typer.Option("--force-conflicts", help="A server-side apply takes others' fields.")
    ] = False
    recreate_on_refusal: Annotated[
        bool, typer.Option("--recreate-on-refusal", help="A refused write makes it recreate.")
    ] = False
    previous: Annotated[
        list[str] | None,
        typer.Option("--previous", metavar="PATH", help="The manifests of the installed release."),
    ] = None
    dry_run: Annotated[
        DryRun,
        typer.Option("--dry-run", metavar="WHERE", help="server, client, or auto: by your rights."),
    ] = DryRun.AUTO
    allow_new: Annotated[
        bool, typer.Option("--allow-new", help="Trust that objects which are not found are new.")
    ] = False

    def settings(self, source: SourceFlags) -> Settings:
        overrides = Overrides(
            compare=self.compare,
            write=self.write,
            annotation=self.annotation,
            field_manager=self.field_manager,
            force_conflicts=self.force_conflicts or None,
            recreate_on_refusal=self.recreate_on_refusal or None,
            ignore=tuple(map(paths.parse, self.ignore or ())),
        )
        return Settings(
            namespace=source.namespace,
            selector=source.labels(),
            profile=load_profile(self.profile),
            overrides=overrides,
            dry_run=self.dry_run,
            allow_new=self.allow_new,
            previous=source.read(self.previous) if self.previous else None,
        )


def load_profile(name: str | None) -> Profile | None:
    if name is None:
        return None
    if name in catalog.builtin():
        return catalog.builtin()[name]
    if not os.path.lexists(name):
        choices = ", ".join(catalog.builtin())
        raise InputError(f"--profile {name} is no file, and not one of: {choices}")
    return catalog.from_document(stored.read(name, "a profile", ["Profile"]).value, name)
