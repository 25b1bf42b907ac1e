"""`kubectl rollsafe hash`."""

import re
from typing import Annotated

import typer

from kubectl_rollsafe.cli import options, output
from kubectl_rollsafe.cli.contexts import Contexts, across
from kubectl_rollsafe.cli.options import Filenames, SourceFlags, Targets, WriterFlags
from kubectl_rollsafe.cli.output import OutputFlags
from kubectl_rollsafe.commands.hash import offline, run
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube import gotypes, objects, secrets
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.report import hashes

Recipe = Annotated[
    str | None,
    typer.Option("--recipe", metavar="NAME", help=f"Only one of: {', '.join(recipes.NAMES)}."),
]
Kubernetes = Annotated[
    str | None,
    typer.Option("--kubernetes", metavar="1.MINOR", help="The version to hash for, offline."),
]


def command(
    shown: OutputFlags,
    writer: WriterFlags,
    source: SourceFlags,
    targets: Targets = None,
    filenames: Filenames = None,
    recipe: Recipe = None,
    kubernetes: Kubernetes = None,
    contexts: Contexts = None,
) -> int:
    """Recompute stored hashes, and see whether they will move.

    With -f it adds the hash that each desired object gets, the fields that move it, and the outcome
    for the pods. With --recipe and -f alone it hashes the manifests and contacts no cluster.

    \b
    Examples:
      kubectl rollsafe hash -n db
      kubectl rollsafe hash -f rendered.yaml
      kubectl rollsafe hash --recipe deployment --kubernetes 1.34 -f web.yaml
    """
    if recipe is not None and recipe not in recipes.NAMES:
        raise InputError(f"--recipe {recipe} is not one of: {', '.join(recipes.NAMES)}")
    if recipe and filenames and not (targets or source.live or contexts):
        selector, documents = source.labels(), source.read(filenames)
        selected = [d for d in documents if not selector or selector.matches(objects.labels(d.obj))]
        profile = options.load_profile(writer.profile)
        report = offline.run(recipe, selected, _minor(kubernetes), profile)
        report = report.knowing(secrets.values_in(d.obj for d in documents))
        return output.show(report, shown, hashes.manifests_page)
    if kubernetes:
        raise InputError("--kubernetes only goes with --recipe and -f, and no live objects")
    settings = writer.settings(source)
    desired = source.read(filenames) if filenames else None

    def hashed(each: SourceFlags) -> Report:
        live = each.open()
        if desired is None:
            report = run.check(live, each.scope(live, targets), settings, recipe)
        else:
            report = run.forecast(live, each.scope(live, targets), desired, settings, recipe)
        given = secrets.values_in(d.obj for d in desired or ())
        return report.knowing(live.secret_values(report.quoted), given)

    return output.show(across(source, contexts, hashed), shown, hashes.page)


def _minor(version: str | None) -> int | None:
    if version is None:
        return None
    found = re.fullmatch(r"v?1\.([0-9]{1,3})(\.[0-9].*)?", version)
    if not found or int(found[1]) not in gotypes.MINORS:
        oldest, newest = gotypes.MINORS[0], gotypes.MINORS[-1]
        raise InputError(f"--kubernetes {version} is not a version from 1.{oldest} to 1.{newest}")
    return int(found[1])
