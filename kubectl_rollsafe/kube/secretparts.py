"""The values inside a Secret's value, and which of them look like credentials.

A program parses a URL or a file, and may then print or copy one part of it.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from kubectl_rollsafe.kube import secrets

# A judgment: a shorter value turns up inside names, and hiding it there would give it away.
LONG = 12
# The group is the password. A port, a variable or an image's tag is none.
URL_PASSWORD = re.compile(
    r"""(?x) :// [^\s:/?\#"\[]{,256} :
    (?! \d+[/?\#,;] | (?: \$\(\w+\) | \$\{[^}]+\} | \$[A-Z_]+ | \{\{[^}]+\}\} | %s | <\w+> )@ )
    ( [^\s"@]{1,4096} (?: @[^\s/?\#"@]+ )* ) @ (?!sha256:)"""
)
PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[^-]|-(?!-))*-----END.*?-{5}"
)
CERTIFICATE = re.compile(r"-----BEGIN (CERTIFICATE|PUBLIC KEY)-----[^-]*-----END \1-----")

_PEM = re.compile(r"-----BEGIN [A-Z ]+-----[^-]*-----END [A-Z ]+-----")
_CREDENTIAL = re.compile(
    r"(?i)(pass(word|wd|phrase)?|pwd?|secret|token|credential|cookie"
    r"|(api|access|secret|private|license)[-_.]?key)s?$"
)
_WORD = re.compile(
    r".{,3}|[a-z]{,15}|[A-Z]{,15}|[a-z]*([A-Z][a-z]{2,}|If|No|On|To)+|\d{,5}[A-Za-z]{,3}"
)
_SWITCHES = ("true", "false", "null", "none")
_KEY = r"""(?<![\w.-])([\w.-]{1,80})["']?"""
_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:''|[^'\n])*'"""
# A setting's value ends with its line, or in a DSN or a flow of YAML before the next setting.
_SETTINGS = (
    re.compile(rf"(?m)^[ \t-]*(?:export )?{_KEY}[ \t]*(?:[=:][ \t]*|[ \t]+)({_QUOTED}|\S.*)"),
    re.compile(rf"""{_KEY}[ \t]*[=:>][ \t]*({_QUOTED}|[^\s,;&<>{{}}"']+)"""),
)
_TOKEN = re.compile(r"""[^\s"',;:=@&<>(){}\[\]\\]{8,}""")


def is_ordinary(text: str) -> bool:
    """Whether it is made of words and small numbers, as names and settings are."""
    return all(_WORD.fullmatch(run[0]) for run in re.finditer(r"[^\W_]+", text))


def is_credential(key: str, text: str) -> bool:
    """Whether a value looks like one, or its key calls it one."""
    if _CREDENTIAL.search(key):
        return len(text) >= 4 and text.lower() not in _SWITCHES
    return len(text) >= 6 and " " not in text and not is_ordinary(text)


def credentials(text: str) -> set[str]:
    """The parts that look like credentials."""
    return {part for key, part in _parts(text) if is_credential(key, part)}


def notable(text: str) -> set[str]:
    """The parts that look like credentials, or are too long to turn up elsewhere by chance."""
    return {part for key, part in _parts(text) if len(part) >= LONG or is_credential(key, part)}


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """Each part with its key. No format is assumed, since a file's name often does not give it."""
    if not any(sign in text.rstrip("=") for sign in ":=> \n"):
        return
    text = _PEM.sub("", text)
    for password in URL_PASSWORD.findall(f"://{text}" if "@tcp(" in text else text):
        yield from (("password", password), ("password", unquote(password)))
    for key, written in (found for pattern in _SETTINGS for found in pattern.findall(text)):
        value = _unquoted(written.strip())
        yield key, value
        if key == "auth":  # a registry login
            yield "password", secrets.decoded(value).decode(errors="replace").partition(":")[2]
    yield from (("", token) for token in _TOKEN.findall(text) if not is_ordinary(token))


def _unquoted(written: str) -> str:
    if written.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(written))
    if len(written) > 1 and written[0] == written[-1] in "'\"":
        return written[1:-1].replace("''", "'")
    return written
