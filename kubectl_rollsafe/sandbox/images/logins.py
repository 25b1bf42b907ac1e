"""Which logins of a pod's pull Secrets are for an image, by the kubelet's rules."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from kubectl_rollsafe.kube import imagenames, secrets
from kubectl_rollsafe.kube.objects import Object

_PLACE = re.compile(r"(?:https?://)?([^/:]*)(:[^/]*)?(?:/v[12](?=/))?(.*)", re.DOTALL)
_HUB = "index.docker.io"


def matching(name: str, pull_secrets: Sequence[Object]) -> list[str]:
    """The logins for this image, each as a Docker config of its own, most specific first."""
    image = imagenames.parse(name)
    path = image.repository.removeprefix("docker.io/").removeprefix(f"{image.host}/")
    host, port, path = _parts(f"{image.host}/{path}")
    key = f"https://{_HUB}/v1/" if image.host == _HUB else image.host
    entries = [(_parts(place), login) for s in pull_secrets for place, login in _entries(s)]
    return [
        # Only the login: the rest of such a file can name programs to run.
        json.dumps({"auths": {key: login}})
        for (globs, its_port, prefix), login in sorted(entries, key=lambda e: e[0], reverse=True)
        if (len(globs), its_port) == (len(host), port) and path.startswith(prefix)
        if all(map(fnmatchcase, host, globs))
    ]


def _parts(place: str) -> tuple[list[str], str, str]:
    """The labels of its host, its port and its path."""
    found = _PLACE.fullmatch(place)
    assert found
    host, port, path = found.groups("")
    return (_HUB if host == "docker.io" else host).split("."), port, path


def _entries(secret: Object) -> list[tuple[str, object]]:
    values = secrets.values(secret)
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        if ".dockercfg" in values:
            return list(json.loads(values[".dockercfg"]).items())
        return list(json.loads(values[".dockerconfigjson"])["auths"].items())
    return []
