"""Writing a file that holds cluster data."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kubectl_rollsafe.errors import InputError


def write_private(path: Path, content: str | bytes) -> None:
    """Leave either the old file or the whole new one, readable by its owner alone."""
    with _draft(path, content.encode() if isinstance(content, str) else content) as draft:
        draft.replace(path)


def require_writable(path: Path | None) -> None:
    """Raises now what a write would raise once the work is done. It leaves nothing behind."""
    if path is not None:
        with _draft(path, b"\n"):
            pass


@contextmanager
def _draft(path: Path, content: bytes) -> Iterator[Path]:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is not a regular file")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no such folder")
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:40]}.")
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(descriptor)
            yield Path(draft)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
