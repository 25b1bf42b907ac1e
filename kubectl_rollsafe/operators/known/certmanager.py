"""The certificates that cert-manager would issue for a release, and inject into its webhooks."""

from collections.abc import Collection, Iterator, Mapping

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.operators.known.vendor import Vendor
from kubectl_rollsafe.operators.serving import ServingCertificate

_CERTIFICATE = GroupKind("cert-manager.io", "Certificate")
_FROM_CERTIFICATE = "cert-manager.io/inject-ca-from"
_FROM_SECRET = "cert-manager.io/inject-ca-from-secret"


def certificates(
    release: Mapping[Key, Object], live: Mapping[Key, Object]
) -> Iterator[ServingCertificate]:
    """The certificates to issue: those that a webhook trusts, or whose Secret is missing.

    The others stay as they are, since a new one could be what makes an operator roll its pods.
    """
    for key, certificate in {**live, **release}.items():
        if key.group_kind != _CERTIFICATE:
            continue
        spec = certificate.get("spec") or {}
        secret = Key("", "Secret", key.namespace, spec.get("secretName") or "")
        trusting = tuple(_trusting(release.values(), key, secret))
        if secret.name and (trusting or (key in release and secret not in live)):
            names = filter(None, [*(spec.get("dnsNames") or ()), spec.get("commonName")])
            yield ServingCertificate(secret, tuple(dict.fromkeys(map(str, names))), trusting)


def _trusting(release: Collection[Object], certificate: Key, secret: Key) -> Iterator[Key]:
    sources = {_FROM_CERTIFICATE: certificate, _FROM_SECRET: secret}
    for obj in release:
        marks = objects.annotations(obj)
        if any(marks.get(mark) == f"{k.namespace}/{k.name}" for mark, k in sources.items()):
            yield objects.key(obj)


VENDOR = Vendor(plain_annotations=("cert-manager.io/",))
