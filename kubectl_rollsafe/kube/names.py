"""Which texts Kubernetes takes as a name, a label's key or a label's value."""

import re

_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


def is_dns_label(text: str) -> bool:
    return len(text) <= 63 and bool(re.fullmatch(_DNS_LABEL, text))


def is_dns_subdomain(text: str) -> bool:
    return len(text) <= 253 and bool(re.fullmatch(rf"{_DNS_LABEL}(?:\.{_DNS_LABEL})*", text))


def is_label_key(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    return bool(re.fullmatch(_NAME, name)) and (not slash or is_dns_subdomain(prefix))


def is_label_value(text: str) -> bool:
    return not text or bool(re.fullmatch(_NAME, text))
