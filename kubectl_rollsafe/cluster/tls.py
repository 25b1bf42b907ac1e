"""TLS settings from a kubeconfig's PEM data, with no key file left behind."""

import contextlib
import os
import platform
import ssl
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import certifi

from kubectl_rollsafe.errors import InputError

# Where Go looks. OpenSSL knows only the place of the system on which it was built.
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_FOLDERS = ("/etc/ssl/certs", "/etc/pki/tls/certs")


def context(authority: bytes, insecure: bool = False, certificate: bytes = b"") -> ssl.SSLContext:
    settings = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if insecure or authority else _systems()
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
    if certificate:
        try:
            with _briefly_a_file(certificate) as path:
                # With no password at all, OpenSSL would prompt for an encrypted key.
                settings.load_cert_chain(path, password="")
        except ssl.SSLError:
            raise InputError("the client certificate and key are not a matching PEM pair") from None
    return settings


def _systems() -> ssl.SSLContext:
    """Settings that trust what kubectl would: the keychain, or the system's files."""
    if platform.system() == "Darwin":
        import truststore

        return cast(ssl.SSLContext, truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    settings = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    bundle = os.environ.get("SSL_CERT_FILE") or next(filter(os.path.isfile, _BUNDLES), None)
    folders = (os.environ.get("SSL_CERT_DIR") or ":".join(_FOLDERS)).split(":")
    # Go reads every file in them, where OpenSSL would want each named by its hash.
    files = (str(file) for folder in filter(None, folders) for file in Path(folder).glob("*"))
    for file in {Path(os.path.realpath(each)) for each in (bundle or certifi.where(), *files)}:
        with contextlib.suppress(OSError):
            settings.load_verify_locations(file)
    settings.load_default_certs()
    return settings


@contextlib.contextmanager
def _briefly_a_file(data: bytes) -> Iterator[Path]:
    """A path that holds the data, since `ssl` reads keys only from files.

    On Linux it never reaches a disk.
    """
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("key"), "wb", buffering=0) as file:
            file.write(data)
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "key.pem")
            path.write_bytes(data)
            yield path
