"""`kubectl rollsafe rehearse`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kubectl_rollsafe.cli import output
from kubectl_rollsafe.cli.options import GateFlags, SourceFlags
from kubectl_rollsafe.cli.output import PreviewOutputFlags
from kubectl_rollsafe.cli.rehearseflags import RehearsalFlags, ReleaseFlags
from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.files import atomic, manifests
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.report import rehearsals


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

    done = rehearsing.rehearsed(release, flags, source, words or [])
    if flags.save_desired:
        atomic.write_private(flags.save_desired, manifests.dump(done.renders))
        output.say(f"saved {wording.counted(len(done.renders), 'object')} to {flags.save_desired}")
    if flags.avoid and done.avoiding:
        atomic.write_private(flags.avoid, manifests.dump(done.avoiding))
        output.say(f"saved the release with those settings to {flags.avoid}")
    if flags.save_plan and done.plan:
        from kubectl_rollsafe.report import plans

        atomic.write_private(flags.save_plan, plans.script(done.plan, done.report))
        flags.save_plan.chmod(0o700)
        output.say(f"saved the plan to {flags.save_plan}")
    for file, made in (flags.avoid, done.avoiding), (flags.save_plan, done.plan):
        if file and not made and file.exists():
            output.say(f"warning: {file} is not from this run, which saved nothing there")
    return output.show(gated(done.report), shown, rehearsals.page)


def _check(release: ReleaseFlags, flags: RehearsalFlags, words: list[str]) -> None:
    shipped = release.is_given
    if sys.platform not in ("linux", "darwin"):
        raise SandboxError("rehearse needs Linux or macOS; run the same command in WSL or in CI")
    if not (shipped or words or flags.kubernetes):
        raise InputError(
            "no operator to run: pass its release with -f, or its binary after --; "
            "--kubernetes VERSION alone rehearses a control plane upgrade"
        )
    if shipped and flags.env_from:
        raise InputError(
            "--env-from is for a bare command: a release's operator runs as its pod would"
        )
    remedies = {"--avoid": flags.avoid, "--save-plan": flags.save_plan}
    for flag, given in {"--image": release.image, "--run": release.run, **remedies}.items():
        if given and not shipped:
            raise InputError(f"{flag} needs -f or --bundle")
    if flags.wave_size and not flags.save_plan:
        raise InputError("--wave-size needs --save-plan")
    files = {"--save-desired": flags.save_desired, "--save-log": flags.save_log, **remedies}
    for flag, file in files.items():
        if file and flags.contexts:
            raise InputError(f"{flag} takes one cluster: use --context in place of --contexts")
        if file and file.resolve() in (Path(each).resolve() for each in release.filenames or ()):
            raise InputError(f"{flag} {file} would write over the release; name another file")
        atomic.require_writable(file)
    if flags.save_log and not (shipped or words):
        raise InputError("--save-log needs an operator: pass its release with -f")
