"""The value of a chart that one of its operator's settings comes from."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from kubectl_rollsafe.commands.rehearse.avoid import settings
from kubectl_rollsafe.commands.rehearse.avoid.settings import Setting
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.paths import Path


def value_of(setting: Setting, documents: Sequence[Document]) -> str | None:
    """Its path, as `--set` takes it. None unless exactly one value fits."""
    values = next((each.release.values for each in documents if each.release), {})
    shipped = settings.text(setting.shipped)
    fitting = list(_fitting(values, (), shipped)) if shipped else []
    if len(fitting) > 1:
        fitting = [path for path in fitting if _letters(path[-1]) in _letters(setting.name)]
    return paths.render(fitting[0]) if len(fitting) == 1 else None


def _fitting(value: Any, path: Path, shipped: str) -> Iterator[Path]:
    if isinstance(value, list):
        for position, each in enumerate(value):
            yield from _fitting(each, (*path, position), shipped)
    elif not isinstance(value, dict):
        is_same = str(value).lower() == shipped.lower() or str(value).endswith(f"={shipped}")
        yield from [path] if is_same else ()
    elif "tag" in value and f"/{value.get('repository')}:" in f"/{shipped}":
        # A tag that is left empty stands for the chart's own version.
        yield (*path, "tag")
    else:
        for name, each in value.items():
            yield from _fitting(each, (*path, name), shipped)


def _letters(name: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())
