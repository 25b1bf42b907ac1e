"""The flags of `rehearse`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from kubectl_rollsafe.cli.contexts import Contexts
from kubectl_rollsafe.cli.options import ProfileName


def _serve_as_worker(wanted: bool) -> None:
    if wanted:
        from kubectl_rollsafe.sandbox import worker

        worker.serve()


def _domain(text: str | None) -> str | None:
    if text is not None and not re.fullmatch(r"([a-z0-9-]{1,63}\.)*[a-z0-9-]{1,63}\.?", text):
        raise typer.BadParameter("write a DNS name in lower case, such as cluster.local")
    return text and text.removesuffix(".")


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
    cluster_domain: Annotated[
        str | None,
        typer.Option(
            "--cluster-domain",
            metavar="NAME",
            callback=_domain,
            help="Its DNS domain, where the copy does not show it.",
        ),
    ] = None
    download: Annotated[bool, typer.Option("--download", help="Fetch missing programs.")] = False
    allow_new: Annotated[
        bool, typer.Option("--allow-new", help="Trust that objects which were not copied are new.")
    ] = False
    save_desired: Annotated[
        Path | None,
        typer.Option("--save-desired", metavar="FILE", help="Save what the operator renders."),
    ] = None
    save_log: Annotated[
        Path | None,
        typer.Option("--save-log", metavar="FILE", help="Save the operator's whole log."),
    ] = None
    avoid: Annotated[
        Path | None,
        typer.Option("--avoid", metavar="FILE", help="Save it with settings that avoid restarts."),
    ] = None
    save_plan: Annotated[
        Path | None,
        typer.Option("--save-plan", metavar="FILE", help="Save a script that upgrades in waves."),
    ] = None
    wave_size: Annotated[
        int | None,
        typer.Option(
            "--wave-size", metavar="N", min=1, help="Resources in a wave. The default is 1."
        ),
    ] = None
    with_secrets: Annotated[
        bool, typer.Option("--with-secrets", help="Save the Secrets that it renders too.")
    ] = False
    profile: ProfileName = None
    contexts: Contexts = None
    worker: Annotated[
        bool, typer.Option("--worker", hidden=True, is_eager=True, callback=_serve_as_worker)
    ] = False
