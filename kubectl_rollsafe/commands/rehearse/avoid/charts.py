"""The value of a chart that one of its operator's settings comes from."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from kubectl_rollsafe.commands.rehearse.avoid import settings
from kubectl_rollsafe.commands.rehearse.avoid.settings import Setting
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path


def value_of(setting: Setting, documents: Sequence[Document]) -> str | None:
    """Its path, as `--set` takes it. None unless exactly one value fits."""
    values = next((each.release.values for each in documents if each.release), {})
    shipped = settings.text(setting.shipped) or ""
    fitting = list(_fitting(values, (), shipped, setting.image)) if shipped else []
    # A plain word or a number may be another value's by chance.
    if len(fitting) > 1 or shipped.isalnum():
        fitting = [path for path in fitting if _letters(setting.name).endswith(_letters(path[-1]))]
    return paths.render(fitting[0]) if len(fitting) == 1 else None


def _fitting(value: Any, path: Path, shipped: str, own_image: str) -> Iterator[Path]:
    if isinstance(value, list):
        for position, each in enumerate(value):
            yield from _fitting(each, (*path, position), shipped, own_image)
    elif not isinstance(value, dict):
        is_same = str(value).lower() == shipped.lower() or str(value).endswith(f"={shipped}")
        yield from [path] if is_same else ()
    elif _describes(value, own_image):
        return  # to hold that one is not to upgrade
    elif _describes(value, shipped):
        yield (*path, "tag")
    else:
        for name, each in value.items():
            yield from _fitting(each, (*path, name), shipped, own_image)


def _describes(value: Object, image: str) -> bool:
    """A tag that is left empty stands for the chart's own version."""
    return "tag" in value and f"/{value.get('repository')}:{value['tag'] or ''}" in f"/{image}"


def _letters(name: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())
