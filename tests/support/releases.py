"""The widget operator as it would ship: its image, and the manifests of a release."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from examples.walkthrough.build_images import python_files
from kubectl_rollsafe.sandbox import cache
from tests.support import certificates, images, plane, tools, widget_operator
from tests.support.widget_operator import GROUP, MANAGER, webhooks

# The operator's namespace, and that of the Widgets.
HOME, APPS = "operators", "apps"
OLD_IMAGE, NEW_IMAGE = (f"registry.example/{MANAGER}:{tag}" for tag in (1, 2))
LABELS = {"app": MANAGER}
SERVICE_HOST = f"{MANAGER}.{HOME}.svc"
RBAC = "rbac.authorization.k8s.io"
RULES = [
    {"apiGroups": [GROUP], "resources": ["widgets", "widgets/status"], "verbs": ["*"]},
    {"apiGroups": ["apps"], "resources": ["deployments", "statefulsets"], "verbs": ["*"]},
    {"apiGroups": [""], "resources": ["configmaps", "pods"], "verbs": ["*"]},
    {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]},
]
HOOK = {
    "admissionReviewVersions": ["v1"],
    "sideEffects": "None",
    "rules": [
        {
            "apiGroups": [GROUP],
            "apiVersions": ["v1"],
            "operations": ["CREATE", "UPDATE"],
            "resources": ["widgets"],
        }
    ],
}


@dataclass(frozen=True)
class Image:
    layout: Path
    digest: str
    # The files in its /own.
    own: dict

    @property
    def flag(self):
        return f"--image={NEW_IMAGE}={self.layout}"


def build_image(folder):
    source = Path(widget_operator.__file__).parent
    interpreter, python, libraries = python_files("widget_operator.loop", source.parent)
    authority = certificates.Authority()
    pems = authority.pem, *authority.issue(MANAGER, hosts=[SERVICE_HOST])
    own = dict(zip(("ca.crt", "tls.crt", "tls.key"), map(bytes.decode, pems), strict=True))
    files = {f"srv/widget_operator/{file.name}": file for file in source.glob("*.py")}
    files |= {f"own/{name}": pem for name, pem in own.items()}
    files |= {"run/lock/.keep": "", "etc/passwd": "widgets:x:1234:4321::/srv:\n"}
    # Absolute, as in many images: on the host they lead elsewhere.
    links = {"var/run": "/run", "opt/bin/python": str(python)}
    digest = images.layout(
        folder,
        [images.layer(interpreter), images.layer(files, links)],
        Entrypoint=["python", "widget_operator"],
        Cmd=["crash", APPS],
        WorkingDir="/srv",
        User="widgets",
        Env=["PATH=/opt/bin", f"LD_LIBRARY_PATH={libraries}", "FROM_IMAGE=yes", "LEVEL=image"],
    )
    return Image(folder, digest, own)


def cache_without_images(folder):
    """A ROLLSAFE_CACHE with the programs of the user's, which so gains no image of a test."""
    servers = tools.servers(tools.MINOR)
    folder.mkdir()
    for program in *map(tools.path, ("crane", "bwrap", "kubectl")), servers.etcd, servers.apiserver:
        package = Path(os.path.relpath(program, cache.folder())).parts[0]
        (folder / package).symlink_to(cache.folder() / package)
    return folder


def make(api_version, kind, name, namespace=HOME, /, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def field(name, path):
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def deployment(image, version="v1", *flags, env=(), volumes=None, **pod):
    """`volumes` maps each folder to the source of its volume."""
    named = {folder: folder.strip("/").replace("/", "-") for folder in volumes or {}}
    container = {
        "name": "manager",
        "image": image,
        "args": [version, APPS, *flags],
        "env": [field("LEASE_NAMESPACE", "metadata.namespace"), *env],
        "volumeMounts": [{"name": name, "mountPath": folder} for folder, name in named.items()],
    }
    pod |= {"serviceAccountName": MANAGER, "containers": [container]}
    pod["volumes"] = [{"name": name, **volumes[folder]} for folder, name in named.items()]
    template = {"metadata": {"labels": LABELS}, "spec": pod}
    spec = {"replicas": 1, "selector": {"matchLabels": LABELS}, "template": template}
    return make("apps/v1", "Deployment", MANAGER, spec=spec)


def crd(converting=False):
    definition = plane.definition(GROUP, "Widget")
    if converting:
        (v1,) = versions = definition["spec"]["versions"]
        versions.append({**v1, "name": "v2", "storage": False})
        hook = {"clientConfig": _client("/convert"), "conversionReviewVersions": ["v1"]}
        definition["spec"]["conversion"] = {"strategy": "Webhook", "webhook": hook}
    return definition


def rights(rules=RULES):
    subject = {"kind": "ServiceAccount", "name": MANAGER, "namespace": HOME}
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": MANAGER}
    return [
        make("v1", "ServiceAccount", MANAGER),
        make(f"{RBAC}/v1", "ClusterRole", MANAGER, None, rules=rules),
        make(f"{RBAC}/v1", "ClusterRoleBinding", MANAGER, None, roleRef=role, subjects=[subject]),
    ]


def release(*arguments, **keywords):
    """The least that a release has. The arguments are those of `deployment`."""
    return [crd(), *rights(), deployment(*arguments, **keywords)]


def webhook(annotations=None):
    ports = [{"port": 443, "targetPort": webhooks.PORT}]
    hooks = [{**HOOK, "name": webhooks.HOOK, "clientConfig": _client("/default")}]
    kind = "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"
    return [
        make("v1", "Service", MANAGER, spec={"selector": LABELS, "ports": ports}),
        make(*kind, MANAGER, None, annotations=annotations, webhooks=hooks),
    ]


def certified_webhook():
    """With a certificate from cert-manager, in the Secret `webhooks.SECRET`."""
    spec = {"secretName": webhooks.SECRET, "dnsNames": [SERVICE_HOST], "issuerRef": {"name": "own"}}
    return [
        make("cert-manager.io/v1", "Issuer", "own", spec={"selfSigned": {}}),
        make("cert-manager.io/v1", "Certificate", "serving", spec=spec),
        *webhook({"cert-manager.io/inject-ca-from": f"{HOME}/serving"}),
    ]


def bundle(operator, **more):
    """The files of an OLM bundle with this Deployment. `more` goes into its version's spec."""
    strategy = {
        "deployments": [{"name": MANAGER, "spec": operator["spec"]}],
        "clusterPermissions": [{"serviceAccountName": MANAGER, "rules": RULES}],
    }
    spec = {"install": {"strategy": "deployment", "spec": strategy}, **more}
    kind = "operators.coreos.com/v1alpha1", "ClusterServiceVersion"
    marks = {"operators.operatorframework.io.bundle.package.v1": MANAGER}
    return {
        "manifests/version.yaml": json.dumps(make(*kind, f"{MANAGER}.v2", None, spec=spec)),
        "manifests/crd.yaml": json.dumps(crd()),
        "metadata/annotations.yaml": json.dumps({"annotations": marks}),
    }


def _client(path):
    return {"service": {"name": MANAGER, "namespace": HOME, "path": path}}
