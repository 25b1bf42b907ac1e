"""`kubectl rollsafe rehearse`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from kubectl_rollsafe.cli import output
from kubectl_rollsafe.cli.contexts import Contexts
from kubectl_rollsafe.cli.options import GateFlags, ProfileName, SourceFlags
from kubectl_rollsafe.cli.output import PreviewOutputFlags
from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.files import atomic, manifests
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.report import rehearsals


def _serve_as_worker(wanted: bool) -> None:
    if wanted:
        from kubectl_rollsafe.sandbox import worker

        worker.serve()


@dataclass(frozen=True)
class ReleaseFlags:
    filenames: Annotated[
        list[str] | None,
        typer.Option(
            "--filename",
            "-f",
            metavar="PATH",
            help="The new release: manifests, Helm's output or an OLM bundle.",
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

    @property
    def is_given(self) -> bool:
        return bool(self.filenames or self.bundle)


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
        typer.Option(
            "--settle", metavar="DURATION", help="Watch this long after the operator's last step."
        ),
    ] = "20s"
    timeout: Annotated[
        str,
        typer.Option(
            "--timeout", metavar="DURATION", help="The limit for each start of the operator."
        ),
    ] = "5m"
    kubernetes: Annotated[
        str | None,
        typer.Option(
            "--kubernetes", metavar="VERSION", help="Rehearse the move to this minor or patch."
        ),
    ] = None
    download: Annotated[
        bool, typer.Option("--download", help="Fetch missing programs from conda-forge.")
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
    would. A command after -- runs in place of that image, cut off from the network.

    \b
    Examples:
      kubectl rollsafe rehearse --download -f cluster-operator.yaml
      kubectl rollsafe rehearse --download --bundle registry.example/bundle:v2
      kubectl rollsafe rehearse --live before.json -f release.yaml -- ./manager
      kubectl rollsafe rehearse -A --download --kubernetes 1.34
    """
    _check(release, flags, words or [])
    gated = gate.load()
    # Only here, so that no other command pays for importing the sandbox.
    from kubectl_rollsafe.cli import rehearsing

    report, renders = rehearsing.rehearsed(release, flags, source, words or [])
    exit_code = output.show(gated(report), shown, rehearsals.page)
    if flags.save_desired:
        atomic.write_private(flags.save_desired, manifests.dump(renders))
        output.say(f"saved {wording.counted(len(renders), 'object')} to {flags.save_desired}")
    return exit_code


def _check(release: ReleaseFlags, flags: RehearsalFlags, words: list[str]) -> None:
    shipped = release.is_given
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
