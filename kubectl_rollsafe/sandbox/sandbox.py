"""A throwaway cluster, driven step by step: load a copy, run a program, remove objects."""

from collections.abc import Callable, Sequence
from pathlib import Path

from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.sandbox.binaries import Binaries
from kubectl_rollsafe.sandbox.controlplane import ControlPlane
from kubectl_rollsafe.sandbox.copying import Copy
from kubectl_rollsafe.sandbox.results import Loaded, Program, Run


class Sandbox:
    def __init__(
        self, binaries: Binaries, folder: Path, progress: Callable[[str], None], *, isolated: bool
    ) -> None:
        self._plane = ControlPlane(binaries, folder)

    def load(self, copy: Copy) -> Loaded:
        raise NotImplementedError

    def run(
        self,
        program: Program,
        *,
        settle: float,
        timeout: float,
        awaited: frozenset[Key] = frozenset(),
    ) -> Run:
        raise NotImplementedError

    def remove(self, keys: Sequence[Key]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self._plane.stop()
