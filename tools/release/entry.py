"""The script that PyInstaller freezes. Under a second name it is the completion program."""

import os
import sys
from pathlib import Path

from kubectl_rollsafe.cli import completion, main


def _restore_environment() -> None:
    """Credential plugins and operators must not load our copies of libssl and its like.

    The loader has read the variable by now, so this process still finds them.
    """
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if (original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
            os.environ["LD_LIBRARY_PATH"] = original
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]


if __name__ == "__main__":
    _restore_environment()
    if Path(sys.argv[0]).name == completion.PROGRAM:
        completion.main()
    else:
        main.main()
