"""`kubectl_complete-rollsafe`: kubectl runs it with the words typed so far.

The last word is the one to complete. The answer is a candidate a line, each with an optional tab
and description, then a colon and a number that tells the shell what else to offer.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, IntEnum
from typing import Literal, get_args, get_origin

from typer.core import TyperOption

from kubectl_rollsafe.cli import main as cli
from kubectl_rollsafe.cli import output
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.profiles import catalog

PROGRAM = "kubectl_complete-rollsafe"

_FILE_WORDS = ("FILE", "PATH", "DIR")
# Their PATH is a field's.
_FIELD_FLAGS = ("--ignore",)


class Directive(IntEnum):
    FILES_IF_NONE = 0
    NO_FILES = 4


# Candidates with their descriptions.
Offer = tuple[Mapping[str, str], Directive]


def main() -> None:
    *before, typed = sys.argv[1:] or [""]
    if typed.startswith("-") and "=" in typed:
        # The shell puts the flag back in front of each candidate.
        flag, _, typed = typed.partition("=")
        before.append(flag)
    candidates, directive = _offer(before, typed)
    lines = (f"{word}\t{about}".strip() for word, about in candidates.items())
    output.write("".join(f"{line}\n" for line in lines if line.startswith(typed)))
    output.write(f":{directive:d}\n")


def _offer(before: Sequence[str], typed: str) -> Offer:
    if not before and typed.startswith("-"):
        return {"--help": "", "--version": ""}, Directive.NO_FILES
    if not before:
        commands = cli.application().commands.items()
        return {name: (c.help or "").partition("\n")[0] for name, c in commands}, Directive.NO_FILES
    if before[0] not in cli.COMMANDS:
        return {}, Directive.NO_FILES
    if "--" in before:
        return {}, Directive.FILES_IF_NONE
    parameters = cli.application().commands[before[0]].params
    flags = {
        word: parameter
        for parameter in parameters
        if isinstance(parameter, TyperOption) and not parameter.hidden
        for word in (*parameter.opts, *parameter.secondary_opts)
    }
    if (flag := flags.get(before[-1])) and not flag.is_flag:
        return _values(flag, cli.COMMANDS[before[0]].__annotations__.get(flag.name or ""))
    if typed.startswith("-"):
        return {word: flag.help or "" for word, flag in flags.items()}, Directive.NO_FILES
    arguments = (p for p in parameters if not isinstance(p, TyperOption))
    return {}, _directive(" ".join(p.metavar or (p.name or "").upper() for p in arguments))


def _values(flag: TyperOption, annotation: object) -> Offer:
    choices: Iterable[object] = _members(annotation)
    if "--profile" in flag.opts:
        choices = catalog.builtin()
    elif "--recipe" in flag.opts:
        choices = recipes.NAMES
    metavar = "" if flag.opts[0] in _FIELD_FLAGS else flag.metavar or ""
    return dict.fromkeys(map(str, choices), ""), _directive(metavar)


def _members(annotation: object) -> list[object]:
    """The values that a flag's type allows. Where typer keeps them changes between releases."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return [member.value for member in annotation]
    return [value for part in get_args(annotation) for value in _members(part)]


def _directive(metavar: str) -> Directive:
    files = any(word in metavar for word in _FILE_WORDS)
    return Directive.FILES_IF_NONE if files else Directive.NO_FILES
