"""`kubectl rollsafe rehearse`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from kubectl_rollsafe import durations
from kubectl_rollsafe.cli import options, output
from kubectl_rollsafe.cli.options import AcceptFile, ProfileName, SourceFlags
from kubectl_rollsafe.cli.output import PreviewOutputFlags
from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.commands.rehearse import environment, run
from kubectl_rollsafe.commands.rehearse.steps import Options
from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.files import atomic, manifests
from kubectl_rollsafe.impact import approvals
from kubectl_rollsafe.report import rehearsals
from kubectl_rollsafe.sandbox import copying, isolation, worker
from kubectl_rollsafe.sandbox.results import Program


def _serve_as_worker(wanted: bool) -> None:
    if wanted:
        worker.serve()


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
        bool, typer.Option("--download", help="Fetch the control plane from conda-forge.")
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
    accept: AcceptFile = None
    worker: Annotated[
        bool, typer.Option("--worker", hidden=True, is_eager=True, callback=_serve_as_worker)
    ] = False


def command(
    shown: PreviewOutputFlags,
    flags: RehearsalFlags,
    source: SourceFlags,
    words: Annotated[list[str] | None, typer.Argument(metavar="-- COMMAND", hidden=True)] = None,
) -> int:
    """Try the new operator on a copy of the cluster.

    The cluster is only read. The operator gets a throwaway API server, a clean environment and
    a network with nothing but loopback. Files and Unix sockets are not isolated.

    \b
    Examples:
      kubectl rollsafe rehearse -n logging --crds new/crds -- ./manager
      kubectl rollsafe rehearse --live before.json --download -- ./manager
      kubectl rollsafe rehearse -A --download --kubernetes 1.34
    """
    if sys.platform == "win32":
        raise SandboxError("rehearse needs Linux or macOS; on Windows, run it in WSL")
    if not (words or flags.kubernetes):
        raise InputError(
            "no operator to run: end the command with -- and the path of its binary, or pass "
            "--kubernetes VERSION to rehearse only the control plane's upgrade"
        )
    if flags.save_desired and not flags.save_desired.parent.is_dir():
        raise InputError(f"cannot write {flags.save_desired}: there is no such folder")
    settle = durations.seconds(flags.settle, "--settle")
    timeout = durations.seconds(flags.timeout, "--timeout")
    given = environment.assignments(flags.env or ())
    wrapper = [] if flags.allow_network else isolation.wrapper(words or [sys.executable])
    if words:
        run.require_program(words[0], given.get("PATH"))
    crds = copying.read_crds(flags.crds or ())
    profile = options.load_profile(flags.profile)
    approved = options.load_approvals(flags.accept)

    live = source.open()
    scope = source.scope(live, None)
    output.say(f"reading {live.source}")
    copied = capture.of(live, scope.namespace)
    home = (
        scope.namespace or live.namespace or next(iter(copied.header.namespaces or ()), "default")
    )
    installed = environment.Installed(live, flags.env_from, home) if flags.env_from else None
    env = environment.build(installed.variables if installed else {}, given)
    asked = Options(
        scope,
        home,
        Program(words, env, home) if words else None,
        wrapper,
        settle,
        timeout,
        kubernetes=flags.kubernetes,
        crds=crds,
        profile=profile,
        download=flags.download,
        allow_new=flags.allow_new,
        with_secrets=flags.with_secrets,
        secret_values=installed.secret_values if installed else (),
        notes=installed.caveats(given) if installed else (),
    )
    done = run.rehearse(live, copied, asked, output.say)
    exit_code = output.show(approvals.applied(done.report, approved), shown, rehearsals.page)
    if flags.save_desired:
        atomic.write_private(flags.save_desired, manifests.dump(done.renders))
        output.say(f"saved {len(done.renders)} renders to {flags.save_desired}")
    return exit_code
