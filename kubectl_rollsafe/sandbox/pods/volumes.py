"""A pod's volumes, as folders in the sandbox's own. None is ever a folder of the user's."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.pods import environment
from kubectl_rollsafe.sandbox.pods.environment import Lookup

_PROJECTED = ("configMap", "secret", "downwardAPI", "projected")
_DEFAULT_MODE = 0o644
_CURRENT = "..data"


class File(NamedTuple):
    content: bytes
    mode: int


def is_projected(volume: Object) -> bool:
    """Whether its files come from objects. Any other volume starts as an empty folder."""
    return any(field in volume for field in _PROJECTED)


def files(
    pod: Object, volume: Object, lookup: Lookup, token: Callable[[str], str]
) -> dict[str, File]:
    """What it holds now, by path. `token` gives the account's token for an audience."""
    settings: Object = next((volume[field] for field in _PROJECTED if field in volume), {})
    default: int = settings.get("defaultMode", _DEFAULT_MODE)
    return {
        item["path"]: File(content, int(item.get("mode", default)))
        for source in settings.get("sources") or [volume]
        for item, content in _items(pod, source, lookup, token)
    }


class Folder:
    """A volume's files, which all change at once and by the same events as with a kubelet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._held: dict[str, File] = {}
        self._version = 0
        path.mkdir(parents=True)

    def hold(self, wanted: dict[str, File]) -> None:
        # Copied objects have passed no validation.
        wanted = {name: file for name, file in wanted.items() if _stays_inside(name)}
        if wanted == self._held:
            return
        old, new = (self.path / f"..{self._version + step}" for step in (0, 1))
        new.mkdir()
        for name, file in wanted.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(file.content)
            # Whichever user the container runs as is their owner.
            (new / name).chmod(file.mode & 0o777 | 0o400)
        (self.path / "..data_tmp").symlink_to(new.name)
        (self.path / "..data_tmp").rename(self.path / _CURRENT)
        before, after = ({PurePosixPath(n).parts[0] for n in each} for each in (self._held, wanted))
        for name in after - before:
            with suppress(FileExistsError):  # another volume is mounted there
                (self.path / name).symlink_to(f"{_CURRENT}/{name}")
        for name in before - after:
            with suppress(OSError):
                (self.path / name).unlink()
        shutil.rmtree(old, ignore_errors=True)
        self._held, self._version = wanted, self._version + 1


def _items(
    pod: Object, source: Object, lookup: Lookup, token: Callable[[str], str]
) -> Iterator[tuple[Object, bytes]]:
    for kind, field in ("ConfigMap", "configMap"), ("Secret", "secret"):
        if reference := source.get(field):
            held = environment.contents(pod, kind, reference, lookup)
            for item in reference.get("items") or [{"key": key, "path": key} for key in held]:
                content = environment.entry(pod, kind, reference, item["key"], held)
                if content is not None:
                    yield item, content
    for item in objects.dig(source, "downwardAPI", "items") or ():
        yield item, (environment.downward(pod, {}, item) or "").encode()
    if item := source.get("serviceAccountToken"):
        yield item, token(item.get("audience") or "").encode()


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(path.parts) and not name.startswith(("/", "..")) and ".." not in path.parts
