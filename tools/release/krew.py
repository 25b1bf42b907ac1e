"""The archive and the manifest, as krew takes them."""

import hashlib
import platform
import re
import tarfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from kubectl_rollsafe import __version__
from kubectl_rollsafe.errors import InputError, RollsafeError
from tools.release import bundle

LARGEST_ARCHIVE = 50_000_000

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_NAME = re.compile(rf"{bundle.PROGRAM}_v{re.escape(__version__)}_(\w+)_(\w+)\.tar\.gz")


def archive(frozen: Path, folder: Path) -> Path:
    machine = _ARCHITECTURES.get(platform.machine(), platform.machine())
    path = folder / f"{bundle.PROGRAM}_v{__version__}_{platform.system().lower()}_{machine}.tar.gz"
    # krew refuses an archive with a link of either kind in it.
    with tarfile.open(path, "w:gz", compresslevel=6, dereference=True) as packed:
        for entry in sorted(frozen.iterdir()):
            packed.add(entry, entry.name, filter=_anonymous)
    if (size := path.stat().st_size) > LARGEST_ARCHIVE:
        path.unlink()
        raise RollsafeError(f"the archive has {size} bytes, and the limit is {LARGEST_ARCHIVE}")
    return path


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def manifest(archives: Sequence[Path], url: str, homepage: str | None) -> str:
    """krew-manifest.yaml, cut down to the platforms of these archives, which lie under `url`."""
    plugin = yaml.safe_load((bundle.ROOT / "krew-manifest.yaml").read_bytes())
    spec = plugin["spec"]
    offered = {tuple(p["selector"]["matchLabels"].values()): p for p in spec["platforms"]}
    spec |= {"version": f"v{__version__}", "homepage": homepage or spec["homepage"]}
    spec["platforms"] = []
    for path in sorted(archives, key=lambda path: path.name):
        named = _NAME.fullmatch(path.name)
        if not named or named.groups() not in offered:
            left = ", ".join(map("_".join, offered))
            raise InputError(f"{path} is not an archive of v{__version__} for one of: {left}")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        located = {"uri": f"{url.rstrip('/')}/{path.name}", "sha256": digest}
        spec["platforms"].append(offered.pop(named.groups()) | located)
    return yaml.dump(plugin, Dumper=_Dumper, sort_keys=False)


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
