"""`kubectl rollsafe rehearse`."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from kubectl_rollsafe import durations
from kubectl_rollsafe.cli import options, output
from kubectl_rollsafe.cli.contexts import Contexts, across
from kubectl_rollsafe.cli.options import GateFlags, ProfileName, SourceFlags
from kubectl_rollsafe.cli.output import PreviewOutputFlags
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.rehearse import caveats, environment, run
from kubectl_rollsafe.commands.rehearse.release import plan, reading
from kubectl_rollsafe.commands.rehearse.release.plan import Shipped
from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.commands.rehearse.steps import Options
from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.files import atomic, manifests
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.report import rehearsals
from kubectl_rollsafe.sandbox import copying, isolation, worker
from kubectl_rollsafe.sandbox.results import Program


def _serve_as_worker(wanted: bool) -> None:
    if wanted:
        worker.serve()


@dataclass(frozen=True)
class ReleaseFlags:
    filenames: Annotated[
        list[str] | None,
        typer.Option(
            "--filename", "-f", metavar="PATH", help="The new release: manifests or an OLM bundle."
        ),
    ] = None
    bundle: Annotated[
        str | None, typer.Option("--bundle", metavar="IMAGE", help="The same, as an OLM image.")
    ] = None
    image: Annotated[
        list[str] | None,
        typer.Option("--image", metavar="REF=SOURCE", help="Take an image from elsewhere."),
    ] = None
    run: Annotated[
        list[str] | None,
        typer.Option("--run", metavar="deploy/NAME", help="Which of its workloads to run."),
    ] = None


@dataclass(frozen=True)
class RehearsalFlags:
    crds: Annotated[
        list[str] | None,
        typer.Option("--crds", metavar="PATH", help="The new version's CRDs: a file or a folder."),
    ] = None
    env: Annotated[
        list[str] | None,
        typer.Option("--env", metavar="NAME=VALUE", help="A variable for the operator."),
    ] = None
    env_from: Annotated[
        str | None,
        typer.Option(
            "--env-from",
            metavar="[NAMESPACE/]deploy/NAME",
            help="Copy the installed operator's variables.",
        ),
    ] = None
    settle: Annotated[
        str,
        typer.Option("--settle", metavar="DURATION", help="Watch this long after its last step."),
    ] = "20s"
    timeout: Annotated[
        str, typer.Option("--timeout", metavar="DURATION", help="The limit for each start of it.")
    ] = "5m"
    kubernetes: Annotated[
        str | None,
        typer.Option(
            "--kubernetes", metavar="VERSION", help="Rehearse the move to this minor or patch."
        ),
    ] = None
    download: Annotated[
        bool, typer.Option("--download", help="Fetch the programs that it needs.")
    ] = False
    allow_network: Annotated[
        bool, typer.Option("--allow-network", help="Leave the operator on this machine's network.")
    ] = False
    allow_new: Annotated[
        bool, typer.Option("--allow-new", help="Trust that objects which were not copied are new.")
    ] = False
    save_desired: Annotated[
        Path | None,
        typer.Option("--save-desired", metavar="FILE", help="Save what the operator renders."),
    ] = None
    with_secrets: Annotated[
        bool, typer.Option("--with-secrets", help="Save the Secrets that it renders too.")
    ] = False
    profile: ProfileName = None
    contexts: Contexts = None
    worker: Annotated[
        bool, typer.Option("--worker", hidden=True, is_eager=True, callback=_serve_as_worker)
    ] = False


def command(
    shown: PreviewOutputFlags,
    release: ReleaseFlags,
    flags: RehearsalFlags,
    source: SourceFlags,
    gate: GateFlags,
    words: Annotated[list[str] | None, typer.Argument(metavar="-- COMMAND", hidden=True)] = None,
) -> int:
    """Try the new operator on a copy of the cluster.

    The cluster is only read. With -f, the release's operator runs from its image, as its pod
    would. A command after -- runs in its stead, with no network but loopback.

    \b
    Examples:
      kubectl rollsafe rehearse --download -f cluster-operator.yaml
      kubectl rollsafe rehearse --download --bundle registry.example/bundle:v2
      kubectl rollsafe rehearse --live before.json -f release.yaml -- ./manager
      kubectl rollsafe rehearse -A --download --kubernetes 1.34
    """
    is_shipped = bool(release.filenames or release.bundle)
    _check(release, flags, words or [], is_shipped)
    given = environment.assignments(flags.env or ())
    wrapper = [] if flags.allow_network or is_shipped else isolation.wrapper(words or ["true"])
    if words:
        run.require_program(words[0], given.get("PATH"))
    asked = Options(
        Scope(None, source.labels()),
        wrapper,
        durations.seconds(flags.settle, "--settle"),
        durations.seconds(flags.timeout, "--timeout"),
        kubernetes=flags.kubernetes,
        profile=options.load_profile(flags.profile),
        download=flags.download,
        allow_new=flags.allow_new,
        with_secrets=flags.with_secrets,
    )
    gated = gate.load()
    files = reading.folders_to_read(release.filenames or ())
    documents = source.read(files) if files else []
    documents += manifests.read(flags.crds or (), recursive=True)
    renders: list[Object] = []

    def rehearsed(each: SourceFlags) -> Report:
        if is_shipped:
            planned = _with_release(asked, documents, release, flags, each, words or [], given)
        else:
            planned = _with_command(asked, documents, flags, each, words or [], given)
        done = run.rehearse(*planned, output.say)
        renders.extend(done.renders)
        if flags.save_desired and done.withheld:
            names = wording.listed(done.withheld)
            output.say(f"not saved without --with-secrets, as they hold a Secret's value: {names}")
        return done.report

    # Each takes a control plane, and only the main thread can clean up after a signal.
    report = across(source, flags.contexts, rehearsed, in_turn=True)
    exit_code = output.show(gated(report), shown, rehearsals.page)
    if flags.save_desired:
        atomic.write_private(flags.save_desired, manifests.dump(renders))
        output.say(f"saved {len(renders)} renders to {flags.save_desired}")
    return exit_code


def _check(release: ReleaseFlags, flags: RehearsalFlags, words: list[str], shipped: bool) -> None:
    if sys.platform == "win32":
        raise SandboxError("rehearse needs Linux or macOS; on Windows, run it in WSL")
    if not (shipped or words or flags.kubernetes):
        raise InputError(
            "no operator to run: pass its release with -f, or its binary after --; "
            "--kubernetes VERSION alone rehearses a control plane upgrade"
        )
    if shipped and (flags.env_from or flags.allow_network):
        flag = "--env-from" if flags.env_from else "--allow-network"
        raise InputError(
            f"{flag} is for a bare command: a release's operator runs as its pod would"
        )
    if not shipped and (release.image or release.run):
        raise InputError(f"{'--image' if release.image else '--run'} needs -f or --bundle")
    if flags.save_desired and flags.contexts:
        raise InputError("--save-desired takes one cluster: use --context in place of --contexts")
    if flags.save_desired and not flags.save_desired.parent.is_dir():
        raise InputError(f"cannot write {flags.save_desired}: there is no such folder")


def _with_release(
    asked: Options,
    documents: list[manifests.Document],
    release: ReleaseFlags,
    flags: RehearsalFlags,
    source: SourceFlags,
    words: list[str],
    env: dict[str, str],
) -> tuple[Live, Snapshot, Options]:
    images = ImageSources.parse(release.image or (), download=flags.download, progress=output.say)
    runtime = isolation.pod_runtime(download=flags.download, progress=output.say)
    documents = documents + (reading.of_bundle(release.bundle, images) if release.bundle else [])
    live = source.open()
    output.say(f"reading {live.source}")
    copied = run.copy_of(live, None)
    shipped = Shipped(
        documents, images, source.namespace, release.run or (), words, env, flags.allow_new
    )
    prepared = plan.prepare(live, copied, shipped, runtime)
    home = prepared.operators[0].namespace
    return live, copied, replace(asked, wrapper=runtime.wrapper, namespace=home, release=prepared)


def _with_command(
    asked: Options,
    documents: list[manifests.Document],
    flags: RehearsalFlags,
    source: SourceFlags,
    words: list[str],
    given: dict[str, str],
) -> tuple[Live, Snapshot, Options]:
    crds = copying.crds_in(documents, flags.crds or ())
    live = source.open()
    scope = source.scope(live, None)
    output.say(f"reading {live.source}")
    copied = run.copy_of(live, scope.namespace)
    first = next(iter(copied.header.namespaces or ()), "default")
    home = scope.namespace or live.namespace or first
    installed = (
        environment.InstalledOperator(live, flags.env_from, home) if flags.env_from else None
    )
    env = environment.build(installed.variables if installed else {}, given)
    gaps = caveats.of_crds(live, documents, home) if words else []
    asked = replace(asked, scope=scope, namespace=home, crds=crds, gaps=gaps)
    if installed:
        gaps += installed.gaps(given)
        asked = replace(
            asked, secret_values=installed.secret_values, notes=installed.caveats(given)
        )
    return live, copied, replace(asked, program=Program(words, env, home) if words else None)
