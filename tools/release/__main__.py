"""`python -m tools.release`: build for this platform, or list archives built elsewhere."""

import argparse
import sys
import tempfile
from pathlib import Path

from kubectl_rollsafe.errors import RollsafeError
from tools.release import bundle, krew


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.release", description=__doc__)
    parser.add_argument("--url", required=True, type=_url, help="where the archives will be")
    parser.add_argument("--homepage", type=_url, help="the project's page")
    parser.add_argument("--to", type=Path, default=Path("dist"), help="the output folder")
    parser.add_argument("archives", nargs="*", type=Path, help="write only the manifest, for these")
    options = parser.parse_args()
    folder = options.to.absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        archives = options.archives or [_build(folder)]
        manifest = folder / "rollsafe.yaml"
        manifest.write_text(krew.manifest(archives, options.url, options.homepage), "utf-8")
    except (RollsafeError, OSError) as error:
        sys.exit(f"error: {error}")
    print(manifest)


def _build(folder: Path) -> Path:
    wheel = bundle.wheel(folder)
    print(wheel, flush=True)
    with tempfile.TemporaryDirectory(prefix="release-") as work:
        archive = krew.archive(bundle.freeze(wheel, Path(work)), folder)
    print(f"{archive} ({archive.stat().st_size / 1e6:.1f} MB)")
    return archive


def _url(text: str) -> str:
    if not text.startswith("https://"):
        raise argparse.ArgumentTypeError(f"{text!r} does not start with https://")
    return text


if __name__ == "__main__":
    main()
