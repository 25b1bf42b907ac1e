"""`NO_PROXY` as Go reads it. The `kubernetes` package differs on wildcards, dots and ports."""

import ipaddress
import re
from contextlib import suppress
from urllib.parse import urlsplit

_WITH_PORT = re.compile(r"(?:\[(.+)\]|([^:]+)):([^:]*)")


def bypasses(url: str, no_proxy: str) -> bool:
    server = urlsplit(url)
    host, port = server.hostname or "", server.port or (443 if server.scheme == "https" else 80)
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    entries = (entry.strip() for entry in no_proxy.lower().split(","))
    return any(_covers(entry, host, str(port)) for entry in entries if entry)


def _covers(entry: str, host: str, port: str) -> bool:
    address = _address(host)
    if entry == "*":
        return True
    if "/" in entry:
        with suppress(ValueError):
            return address is not None and address in ipaddress.ip_network(entry, strict=False)
        return False
    if parts := _WITH_PORT.fullmatch(entry):
        if parts[3] not in ("", port):
            return False
        entry = parts[1] or parts[2]
    if address:
        return address == _address(entry)
    # A leading dot or wildcard stands for subdomains only.
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return host == entry or host.endswith(f".{entry}")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None
