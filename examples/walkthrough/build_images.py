#!/usr/bin/env python3
"""Writes the example operator's images to images.tar, in the format of `docker save`.

It needs no Docker and no registry: an image is this machine's Python and db_operator.py.
"""

import hashlib
import importlib.util
import io
import json
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = "registry.example/db-operator"
VERSIONS = ("1.0.0", "1.1.0", "1.1.1", "1.2.0")

# Packages count whole, since some of their modules are imported only when they are needed.
_LIST_IMPORTS = """
import glob, json, locale, pkgutil, runpy, shutil, site, stringprep, sys
sys.path.append(sys.argv[1])
__import__(sys.argv[2])
files = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
packages = [file.removesuffix("__init__.py") for file in files if file.endswith("/__init__.py")]
files += [file for package in packages for file in glob.glob(glob.escape(package) + "*.py")]
print(json.dumps(sorted(set(filter(None, files)))))
"""


def python_files(module, folder):
    """This machine's Python, cut down to what that module in that folder imports.

    Returns the files by their names in an image, the program, and its LD_LIBRARY_PATH.
    """
    python = Path(sys.executable).resolve()
    command = [python, "-I", "-S", "-B", "-c", _LIST_IMPORTS, folder, module]
    imported = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    files = {python: python}
    for source in map(Path, imported):
        if source.is_relative_to(folder):
            continue
        compiled = Path(importlib.util.cache_from_source(source))
        if source.suffix == ".py" and compiled.exists():
            # Alone, a compiled file needs no matching time stamp.
            files[source.with_suffix(".pyc")] = compiled
        else:
            files[source] = source
    native = [python, *(name for name in files if name.suffix == ".so")]
    linked = subprocess.run(["ldd", *native], capture_output=True, text=True).stdout
    libraries = [Path(name) for name in re.findall(r"(/\S+) \(0x", linked)]
    files |= {Path(os.path.normpath(library)): library for library in libraries}
    search = ":".join(sorted({os.path.normpath(library.parent) for library in libraries}))
    return {str(name)[1:]: file for name, file in files.items()}, python, search


def tar(contents):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in contents.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(data), 0o755
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def main():
    if sys.platform != "linux":
        sys.exit("The images hold this machine's Python, so they can be built only on Linux.")
    files, python, libraries = python_files("db_operator", HERE)
    files["srv/db_operator.py"] = HERE / "db_operator.py"
    layer = tar({name: file.read_bytes() for name, file in files.items()})
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    contents, manifest = {"layer.tar": layer}, []
    for version in VERSIONS:
        config = {
            "Entrypoint": [str(python), "/srv/db_operator.py"],
            "Env": [f"VERSION={version}", f"LD_LIBRARY_PATH={libraries}"],
        }
        name, tag = f"{version}.json", f"{REPOSITORY}:{version}"
        contents[name] = json.dumps({"os": "linux", "config": config, "rootfs": rootfs}).encode()
        manifest.append({"Config": name, "RepoTags": [tag], "Layers": ["layer.tar"]})
    contents["manifest.json"] = json.dumps(manifest).encode()
    (HERE / "images.tar").write_bytes(tar(contents))


if __name__ == "__main__":
    main()
