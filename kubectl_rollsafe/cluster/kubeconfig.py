"""Which cluster kubectl would reach, and as whom: kubeconfig files merged with the flags."""

import base64
import difflib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kubectl_rollsafe import durations
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import sources
from kubectl_rollsafe.kube.objects import Object

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
DEFAULT_TIMEOUT = 120.0
_SUGGESTED = 5


@dataclass(frozen=True)
class Options:
    """kubectl's connection flags, as the user gave them."""

    kubeconfig: str | Path | None = None
    context: str | None = None
    as_user: str | None = None
    as_groups: Sequence[str] = ()
    request_timeout: str | None = None
    verbosity: int = 0


@dataclass(frozen=True)
class Entry:
    """A cluster, user or context, or a part of one. Reading a field checks its type."""

    place: str
    folder: Path
    fields: Object = field(repr=False)

    def text(self, key: str) -> str:
        return str(self._typed(key, str, "a string") or "")

    def flag(self, key: str) -> bool:
        return bool(self._typed(key, bool, "true or false"))

    def texts(self, key: str) -> list[str]:
        return self._list(key, str, "a list of strings")

    def child(self, key: str) -> "Entry":
        return Entry(self.place, self.folder, self._typed(key, dict, "a map") or {})

    def children(self, key: str) -> list["Entry"]:
        maps = self._list(key, dict, "a list of maps")
        return [Entry(self.place, self.folder, fields) for fields in maps]

    def pem(self, key: str) -> bytes:
        """The file that `key` names, or what `key-data` holds."""
        path, inline = self.text(key), self.text(f"{key}-data")
        if path and inline:
            raise self.error(f"{key} and {key}-data are both set")
        if path:
            return self.file(key)
        try:
            return base64.b64decode(re.sub("[\r\n]", "", inline), validate=True)
        except ValueError:
            raise self.error(f"{key}-data is not base64") from None

    def file(self, key: str) -> bytes:
        try:
            name = f"{self.place}: the file that {key} names"
            return sources.file_bytes(self.folder / self.text(key), name)
        except (OSError, ValueError) as error:
            # The name stays out of the message: people paste the credential itself here.
            reason = getattr(error, "strerror", None) or "not a file name"
            raise self.error(f"cannot read the file that {key} names: {reason.lower()}") from None

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def _typed(self, key: str, kind: type, described: str) -> Any:
        value = self.fields.get(key)
        if value is not None and not isinstance(value, kind):
            raise self.error(f"{key} must be {described}")
        return value

    def _list(self, key: str, kind: type, described: str) -> list[Any]:
        items: list[Any] = self._typed(key, list, described) or []
        if not all(isinstance(item, kind) for item in items):
            raise self.error(f"{key} must be {described}")
        return items


@dataclass(frozen=True)
class Context:
    """The context in use, with its cluster and its user as the kubeconfig has them."""

    context: str
    namespace: str
    cluster: Entry
    user: Entry


def load(options: Options) -> Context:
    """The context that kubectl would use. Raises `InputError` if there is none, or it is broken."""
    files = [config for path in _paths(options) for config in _read(path)]
    clusters, users, contexts = (_merged(files, noun) for noun in ("cluster", "user", "context"))
    name = options.context or next(filter(None, (f.text("current-context") for f in files)), "")
    if not name:
        if _in_a_pod():
            return _own_cluster()
        # kubectl would try localhost:8080, which is nobody's cluster any more.
        cause = "the kubeconfig has no current context" if files else "no kubeconfig was found"
        raise InputError(f"{cause}: pass --kubeconfig or --context, or set KUBECONFIG")
    if name not in contexts:
        closest = difflib.get_close_matches(name, contexts, _SUGGESTED, cutoff=0)
        others = ", ".join(closest) + (" and more" if len(contexts) > _SUGGESTED else "")
        raise InputError(f"context {name!r} is not in the kubeconfig, which has {others or 'none'}")
    context = contexts[name]
    cluster, user = context.text("cluster"), context.text("user")
    if cluster not in clusters:
        raise context.error(f"cluster {cluster!r} is not in the kubeconfig")
    if user and user not in users:
        raise context.error(f"user {user!r} is not in the kubeconfig")
    namespace = context.text("namespace") or (_own_namespace() if _in_a_pod() else "default")
    nobody = Entry(context.place, context.folder, {})
    return Context(name, namespace, clusters[cluster], users.get(user, nobody))


def context_names(options: Options) -> list[str]:
    return sorted(
        _merged([config for path in _paths(options) for config in _read(path)], "context")
    )


def impersonation(user: Entry, options: Options) -> list[tuple[str, str]]:
    """The headers that ask for another identity. Each flag replaces its own field of the user."""
    name = options.as_user or user.text("as")
    groups = options.as_groups or user.texts("as-groups")
    headers = [("Impersonate-Group", group) for group in groups]
    if uid := user.text("as-uid"):
        headers.append(("Impersonate-Uid", uid))
    extra = user.child("as-user-extra")
    for key in extra.fields:
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", v) for v in extra.texts(key)]
    if headers and not name:
        raise InputError("impersonating a group, a uid or extra fields needs a user too: pass --as")
    headers += [("Impersonate-User", name)] if name else []
    if not all(value.isprintable() for _, value in headers):
        raise InputError("the user or group to impersonate holds a control character")
    return headers


def timeout(options: Options) -> float | None:
    """Seconds for one request, from a duration. Zero means no limit."""
    text = options.request_timeout
    if not text:
        return DEFAULT_TIMEOUT
    seconds = durations.seconds(text, "--request-timeout", as_timeout=True)
    # Sockets refuse a timeout of centuries.
    return seconds if 0 < seconds < 1e9 else None


def _paths(options: Options) -> list[Path]:
    if options.kubeconfig:
        return [Path(options.kubeconfig)]
    listed = os.environ.get("KUBECONFIG") or str(Path.home() / ".kube" / "config")
    names = dict.fromkeys(listed.split(os.pathsep))
    return [Path(name) for name in names if name and not _is_missing(Path(name))]


def _is_missing(path: Path) -> bool:
    """Whether no file is there. Skipping an unreadable one could lead to another cluster."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _read(path: Path) -> list[Entry]:
    try:
        content = sources.file_bytes(path, f"kubeconfig {path}")
        documents = manifests.load_yaml(content, str(path))[:1]
    except OSError as error:
        raise InputError(f"kubeconfig {path}: {str(error.strerror).lower()}") from error
    if not all(isinstance(d, dict) and d.get("kind", "Config") == "Config" for d in documents):
        raise InputError(f"{path}: not a kubeconfig")
    return [Entry(str(path), path.absolute().parent, fields) for fields in documents]


def _merged(files: list[Entry], noun: str) -> dict[str, Entry]:
    """The clusters, users or contexts by name. The first file to define a name wins."""
    merged: dict[str, Entry] = {}
    for file in files:
        own: dict[str, Entry] = {}
        for named in file.children(f"{noun}s"):
            name = named.text("name")
            if name in own:
                raise file.error(f"{noun} {name!r} is defined twice")
            own[name] = Entry(
                f"{file.place}: {noun} {name!r}", file.folder, named.child(noun).fields
            )
        merged = own | merged
    return merged


def _in_a_pod() -> bool:
    address = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    return all(address) and (SERVICE_ACCOUNT / "token").is_file()


def _own_cluster() -> Context:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    place = "the pod's service account"
    cluster = Entry(place, SERVICE_ACCOUNT, {"server": server, "certificate-authority": "ca.crt"})
    user = Entry(place, SERVICE_ACCOUNT, {"tokenFile": "token"})
    return Context("in-cluster", _own_namespace(), cluster, user)


def _own_namespace() -> str:
    file = SERVICE_ACCOUNT / "namespace"
    mounted = sources.file_text(str(file)).strip() if file.is_file() else ""
    return os.environ.get("POD_NAMESPACE") or mounted or "default"
