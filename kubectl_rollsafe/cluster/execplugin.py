"""Credentials from an exec plugin, such as those of EKS, GKE and kubelogin."""

import base64
import json
import math
import os
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from kubectl_rollsafe import progress
from kubectl_rollsafe.cluster import credentials
from kubectl_rollsafe.cluster.credentials import Credential
from kubectl_rollsafe.cluster.kubeconfig import Entry
from kubectl_rollsafe.errors import ClusterError, InputError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import sources
from kubectl_rollsafe.kube.objects import Object

_GROUP = "client.authentication.k8s.io"


def run(plugin: Entry, cluster: Entry) -> Credential:
    """The credential that the plugin prints.

    A failure ends the run: going on without credentials would ask as somebody else.
    """
    version, command = plugin.text("apiVersion"), plugin.text("command")
    if version not in (f"{_GROUP}/v1", f"{_GROUP}/v1beta1"):
        raise plugin.error(f"exec.apiVersion must be {_GROUP}/v1 or v1beta1")
    if not command:
        raise plugin.error("exec.command is not set")
    program = str(plugin.folder / command) if os.sep in command else command
    _require_allowed(program)
    spec: Object = {"interactive": _is_interactive(plugin)}
    if plugin.flag("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster)
    request = {"kind": "ExecCredential", "apiVersion": version, "spec": spec}
    environment = {
        **os.environ,
        **{variable.text("name"): variable.text("value") for variable in plugin.children("env")},
        "KUBERNETES_EXEC_INFO": json.dumps(request),
    }
    who = f"credential plugin {command}"
    try:
        # stderr is the user's own, for login prompts.
        with progress.paused():
            done = subprocess.run(
                [program, *plugin.texts("args")],
                env=environment,
                stdin=None if spec["interactive"] else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                check=False,
            )
    except FileNotFoundError:
        hint = " ".join(plugin.text("installHint").split())
        raise ClusterError(f"{who} is not installed{': ' if hint else ''}{hint}") from None
    except (OSError, ValueError) as error:
        raise ClusterError(f"{who} cannot start: {getattr(error, 'strerror', error)}") from None
    if done.returncode:
        raise ClusterError(f"{who} failed with exit code {done.returncode}")
    try:
        return _credential(done.stdout, version, f"the output of {who}")
    except InputError as error:
        raise ClusterError(str(error)) from None


def _require_allowed(program: str) -> None:
    """Raises if the user's kuberc forbids this plugin, as kubectl does from 1.35 on."""
    path = os.environ.get("KUBERC") or os.path.expanduser("~/.kube/kuberc")  # noqa: PTH111
    if path == "off" or os.environ.get("KUBECTL_KUBERC") == "false" or not os.path.lexists(path):
        return
    documents = manifests.load_yaml(sources.file_text(path).encode(), path)
    kuberc = Entry(path, Path(), next((d for d in documents if isinstance(d, dict)), {}))
    policy = kuberc.text("credentialPluginPolicy")
    listed = kuberc.children("credentialPluginAllowlist")
    if policy in ("", "AllowAll") and not listed:
        return
    names = (entry.text("command") or entry.text("name") for entry in listed)
    program = os.path.normpath(program)
    allowed = {shutil.which(name) or name for name in names} if policy == "Allowlist" else ()
    if (shutil.which(program) or program) not in allowed:
        raise ClusterError(
            f"credential plugin {program} is not allowed by credentialPluginPolicy in {path}"
        )


def _is_interactive(plugin: Entry) -> bool:
    default = "IfAvailable" if plugin.text("apiVersion").endswith("beta1") else ""
    mode = plugin.text("interactiveMode") or default
    if mode not in ("Never", "IfAvailable", "Always"):
        raise plugin.error("exec.interactiveMode must be Never, IfAvailable or Always")
    terminal = sys.stdin is not None and sys.stdin.isatty()
    if mode == "Always" and not terminal:
        raise ClusterError(f"credential plugin {plugin.text('command')} needs a terminal on stdin")
    return terminal and mode != "Never"


def _cluster_info(cluster: Entry) -> Object:
    info = {
        **{key: cluster.text(key) for key in ("server", "tls-server-name", "proxy-url")},
        **{key: cluster.flag(key) for key in ("insecure-skip-tls-verify", "disable-compression")},
        "certificate-authority-data": base64.b64encode(
            cluster.pem("certificate-authority")
        ).decode(),
    }
    extensions = {e.text("name"): e.fields.get("extension") for e in cluster.children("extensions")}
    return {k: v for k, v in info.items() if v} | {"config": extensions.get(f"{_GROUP}/exec")}


def _credential(output: bytes, version: str, place: str) -> Credential:
    documents = manifests.load_yaml(output, place)
    fields = documents[0] if documents and isinstance(documents[0], dict) else {}
    answer = Entry(place, Path(), fields)
    if (answer.text("apiVersion"), answer.text("kind")) != (version, "ExecCredential"):
        raise answer.error(f"not an ExecCredential of {version}")
    status = answer.child("status")
    token = status.text("token")
    certificate, key = status.text("clientCertificateData"), status.text("clientKeyData")
    if bool(certificate) != bool(key) or not (token or key):
        raise answer.error("neither a token nor a certificate with its key")
    try:
        stamp = status.text("expirationTimestamp")
        expires = datetime.fromisoformat(stamp).timestamp() if stamp else math.inf
    except ValueError:
        raise answer.error("expirationTimestamp is not a time") from None
    pem = f"{certificate}\n{key}".encode() if key else b""
    return Credential(credentials.bearer(token, answer), pem, expires)
