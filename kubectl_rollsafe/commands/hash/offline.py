"""The hash of a manifest, with no live object to set it against."""

from collections.abc import Sequence
from dataclasses import replace

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.kube import gotypes, objects
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import comparisons, overlay, renders
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.hashes.checks import Reading, State
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import PLAIN, Behaviour, Profile
from kubectl_rollsafe.predict import storedhashes


def run(
    recipe: str, documents: Sequence[Document], minor: int | None, profile: Profile | None
) -> Report:
    """The hash of each manifest that the recipe fits, by the Go types of `minor`."""
    kinds = recipes.KINDS[recipe]
    fitting = [document for document in documents if document.obj["kind"] in kinds]
    if not fitting:
        raise InputError(f"-f has nothing that {recipe} hashes: {', '.join(kinds)}")
    profiles = ProfileResolver.among((document.obj for document in fitting), profile)
    if recipe in recipes.OVER_A_LIST:
        items = [document.obj for document in documents]
        whole = {"apiVersion": "v1", "kind": "List", "metadata": {"name": "all"}, "items": items}
        fitting = [replace(fitting[0], obj=whole)]
    hashed = tuple(_item(recipe, document, minor, profiles) for document in fitting)
    return Report("Hashes", "none", hashed)


def _item(recipe: str, document: Document, minor: int | None, profiles: ProfileResolver) -> Item:
    obj = document.obj
    profile = profiles.pick(obj)
    try:
        found = [reading(recipe, obj, profile.behaviour(obj) if profile else PLAIN, minor)]
    except InputError as error:
        raise InputError(f"{document.origin}: {error}") from error
    item = Item.about(obj, profile=profile.name if profile else None)
    return storedhashes.attached(item, found).finding(*storedhashes.findings(found))


def reading(recipe: str, manifest: Object, behaviour: Behaviour, minor: int | None) -> Reading:
    """The hash of one manifest. Its state is `missing`, since nothing stored is looked at."""
    blank = Reading(recipe, None, decides=None)
    render = renders.read(manifest)
    obj = overlay.with_defaults(render.obj, behaviour)
    place = next((p for p in behaviour.hashes if p.recipe == recipe), None)
    try:
        if recipe in recipes.OF_REVISIONS:
            obj = _defaulted(obj, minor)
            blank = replace(blank, minors=(minor or gotypes.MINORS[-1],))
        if place:
            chosen = replace(place, api_minor=minor or place.api_minor)
            value = comparisons.desired_hash(behaviour, chosen, replace(render, obj=obj))
        else:
            value = recipes.compute(recipe, obj, minor=minor)
    except UndecidedError as error:
        return blank.opaque(str(error))
    return replace(blank, state=State.MISSING, computed=value, desired=value)


def _defaulted(workload: Object, minor: int | None) -> Object:
    try:
        return storage.defaulted(workload, minor=minor)
    except RefusedError as refusal:
        raise InputError(f"{objects.key(workload)} cannot be hashed: {refusal}") from refusal
