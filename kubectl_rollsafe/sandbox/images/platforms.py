"""Which of an image's builds runs here."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube.objects import Object

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def architecture() -> str:
    """This machine's architecture, as images name it."""
    return _ARCHITECTURES.get(platform.machine(), platform.machine())


@dataclass(frozen=True)
class Wanted:
    """The Linux build of `reference` for an architecture. If not `strict`, any other will do."""

    reference: str
    architecture: str
    strict: bool = True
    # What to do if there is none.
    step: str = "rehearse on such a machine"

    def choose(self, entries: Sequence[Object]) -> Object:
        """The entry of an index to run. Its attestations have the platform `unknown`."""
        images = [e for e in entries if (e.get("platform") or {}).get("os") != "unknown"]
        if not images:
            raise SandboxError(f"{self.reference} holds no image; check its name")
        self.require([entry.get("platform") or {} for entry in images])
        return next((e for e in images if self._fits(e.get("platform") or {})), images[0])

    def require(self, offered: Sequence[Object]) -> None:
        if self.strict and not any(map(self._fits, offered)):
            names = sorted({f"{each.get('os')}/{each.get('architecture')}" for each in offered})
            raise SandboxError(
                f"{self.reference} is for {', '.join(names)}, and this machine is "
                f"linux/{self.architecture}; {self.step}"
            )

    def _fits(self, described: Object) -> bool:
        """Whether the platform is the wanted one, or is not stated."""
        is_linux = described.get("os") in (None, "", "linux")
        return is_linux and described.get("architecture") in (None, "", self.architecture)
