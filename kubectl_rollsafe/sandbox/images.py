"""Gets images with crane, and keeps them unpacked in the per-user cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kubectl_rollsafe.kube.objects import Object


@dataclass(frozen=True)
class Image:
    # As the release names it, wherever it came from.
    reference: str
    digest: str
    # Its files, in the cache. Links in there are the image's, and may point anywhere.
    root: Path
    entrypoint: Sequence[str] = ()
    cmd: Sequence[str] = ()
    # Each is NAME=VALUE.
    env: Sequence[str] = ()
    user: str = ""
    workdir: str = ""


def fetch(
    reference: str,
    *,
    source: str | None = None,
    pull_secrets: Sequence[Object] = (),
    download: bool = False,
    progress: Callable[[str], None] = lambda _: None,
    runnable: bool = True,
) -> Image:
    raise NotImplementedError
