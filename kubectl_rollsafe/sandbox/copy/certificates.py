"""Issues the certificates of a release's webhooks, which nobody else does in a sandbox."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, webhooks
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.serving import ServingCertificate

# Long enough that no operator sets about renewing it.
_LIFETIME = timedelta(days=365)


def supplied(
    stored: Mapping[Key, Object], wanted: Iterable[ServingCertificate], live: Mapping[Key, Object]
) -> dict[Key, Object]:
    """The objects with a Secret for each certificate, and with that in each `caBundle`."""
    found = dict(stored)
    for each in wanted:
        try:
            certificate, key = _self_signed(each.names)
        except ValueError:
            raise InputError(f"the certificate for {each.secret} has an invalid DNS name") from None
        # A Secret's type cannot be changed.
        present = stored.get(each.secret) or live.get(each.secret) or {}
        found[each.secret] = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": each.secret.name, "namespace": each.secret.namespace},
            "type": present.get("type") or "kubernetes.io/tls",
            "data": {"ca.crt": certificate, "tls.crt": certificate, "tls.key": key},
        }
        for holder in found.keys() & set(each.trusting):
            found[holder] = objects.clone(found[holder])
            for client in webhooks.clients(found[holder]):
                client["caBundle"] = certificate
    return found


def _self_signed(names: Sequence[str]) -> tuple[str, str]:
    """The certificate and its key, as PEM in base64."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "rehearsal")])
    builder = x509.CertificateBuilder(
        subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(hours=1),
        now + _LIFETIME,
    ).add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    if names:
        alternatives = x509.SubjectAlternativeName([x509.DNSName(name) for name in names])
        builder = builder.add_extension(alternatives, critical=False)
    pem = serialization.Encoding.PEM
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(pem)
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return base64.b64encode(certificate).decode(), base64.b64encode(private).decode()
