"""The parts of an image's name."""

import re
from typing import NamedTuple


class Reference(NamedTuple):
    """An image's name in parts. A part that it lacks is empty."""

    repository: str
    tag: str
    digest: str

    @property
    def program(self) -> str:
        """The last part of its repository, which is the same in every mirror."""
        return self.repository.rpartition("/")[2]

    @property
    def host(self) -> str:
        first, slash, _ = self.repository.partition("/")
        is_host = slash and (first == "localhost" or "." in first or ":" in first)
        return first if is_host and first != "docker.io" else "index.docker.io"


def parse(text: str) -> Reference:
    named, _, digest = text.partition("@")
    folder, slash, last = named.rpartition("/")
    name, _, tag = last.partition(":")
    return Reference(folder + slash + name, tag, digest)


def is_digest(text: str) -> bool:
    return bool(re.fullmatch(r"sha(256|512):[0-9a-f]{64,128}", text))
