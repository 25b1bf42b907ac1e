"""The entry point: picks the command, and turns every failure into one line and exit code 2."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from kubectl_rollsafe import __version__, gcpause, progress
from kubectl_rollsafe.cli import (
    backfill,
    binding,
    hash,
    inspect,
    output,
    preview,
    rehearse,
    snapshot,
    stabilize,
    verify,
)
from kubectl_rollsafe.cli.help import GroupedCommand
from kubectl_rollsafe.errors import RollsafeError, UndecidedError
from kubectl_rollsafe.impact.results import ExitCode

PROGRAM = "kubectl rollsafe"
# A command's docstring is its help.
COMMANDS: dict[str, Callable[..., int]] = {
    "inspect": binding.flattened(inspect.command),
    "preview": binding.flattened(preview.command),
    "rehearse": binding.flattened(rehearse.command),
    "hash": binding.flattened(hash.command),
    "backfill": binding.flattened(backfill.command),
    "stabilize": binding.flattened(stabilize.command),
    "snapshot": binding.flattened(snapshot.command),
    "verify": binding.flattened(verify.command),
}


def main() -> None:
    gcpause.relax()
    code = run(sys.argv[1:])
    gcpause.skip_last_collection()
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    if not arguments:
        # Not 0: a script that lost its command must not read that as "safe".
        run(["--help"])
        return ExitCode.FAILED
    try:
        app = application(arguments[0])
        return int(app(_as_kubectl_reads(arguments), PROGRAM, standalone_mode=False))
    except (RollsafeError, UndecidedError) as error:
        output.say(f"error: {error}")
    except typer.TyperException as error:
        output.say(f"error: {_misuse(error.format_message(), arguments[0])}")
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if os.environ.get("ROLLSAFE_TRACEBACK"):
            raise
        # Only the type: an unexpected message could quote a Secret.
        hint = "This is a bug; ROLLSAFE_TRACEBACK=1 shows where."
        output.say(f"error: stopped by an unexpected {type(error).__name__}. {hint}")
    finally:
        progress.end()
    return ExitCode.FAILED


def application(wanted: str = "") -> typer.core.TyperGroup:
    """The command line. If `wanted` is a command it has only that, since each is slow to build."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name, command in COMMANDS.items():
        if name == wanted or wanted not in COMMANDS:
            app.command(name, cls=GroupedCommand)(command)
    return typer.main.get_group(app)


def _misuse(problem: str, first: str) -> str:
    said = [problem if problem.endswith((".", "?")) else f"{problem}."]
    if first.startswith("-") and problem.startswith("No such option"):
        said.append("Flags go after the command.")
    elif problem.startswith("Got unexpected extra argument") and first in ("preview", "stabilize"):
        said.append("Name a manifest with -f.")
    command = f"{PROGRAM} {first}" if first in COMMANDS else PROGRAM
    return " ".join([*said, f"See `{command} --help`."])


def _as_kubectl_reads(arguments: Sequence[str]) -> list[str]:
    """The arguments with `-o=json` split, as kubectl reads it. Those after `--` stay."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    own = (
        word.split("=", 1) if re.match("-[flnov]=", word) else [word] for word in arguments[:end]
    )
    return [*(part for parts in own for part in parts), *arguments[end:]]


def _print_version(wanted: bool) -> None:
    if wanted:
        output.write(f"{PROGRAM} {__version__}\n")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Before an operator upgrade, say which pods will restart, why, and how to avoid it.

    \b
    Exit codes:
      0  all was seen, and nothing is disruptive
      1  something is disruptive
      2  the command could not run
      3  nothing disruptive was found, but something is unknown

    \b
    Examples:
      kubectl rollsafe inspect -A
      helm upgrade db . -n db --dry-run=server | kubectl rollsafe preview -f -
      kubectl rollsafe rehearse --download -f cluster-operator.yaml
    """
