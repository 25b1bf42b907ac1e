"""TLS settings from a kubeconfig's PEM data, with no key file left behind."""

import contextlib
import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import certifi

from kubectl_rollsafe.errors import InputError


def context(authority: bytes, insecure: bool, certificate: bytes) -> ssl.SSLContext:
    settings = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Like Go: only alternative names count, and an intermediate authority may be the trusted one.
    settings.hostname_checks_common_name = False
    settings.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if insecure:
        settings.check_hostname = False
        settings.verify_mode = ssl.CERT_NONE
    elif authority:
        try:
            settings.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            raise InputError("the kubeconfig's certificate authority is not PEM") from None
    else:
        _trust_the_system(settings)
    if certificate:
        try:
            with _briefly_a_file(certificate) as path:
                # With no password at all, OpenSSL would prompt for an encrypted key.
                settings.load_cert_chain(path, password="")
        except ssl.SSLError:
            raise InputError("the client certificate and key are not a matching PEM pair") from None
    return settings


def _trust_the_system(settings: ssl.SSLContext) -> None:
    settings.load_default_certs()
    if not settings.cert_store_stats()["x509_ca"]:
        # A frozen build looks where the system that built it kept its certificates.
        settings.load_verify_locations(certifi.where())


@contextlib.contextmanager
def _briefly_a_file(data: bytes) -> Iterator[Path]:
    """Python reads keys from files only. On Linux this one never reaches a disk."""
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("key"), "wb", buffering=0) as file:
            file.write(data)
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "key.pem")
            path.write_bytes(data)
            yield path
