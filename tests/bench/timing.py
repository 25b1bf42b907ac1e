"""Runs commands as a user would, checks every answer, and takes medians."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_STOPWATCH = Path(__file__).with_name("stopwatch.py")


@dataclass(frozen=True)
class Command:
    # What follows `kubectl`.
    arguments: Sequence[str | Path]
    exit_code: int
    is_right: Callable[[str], bool]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


class Timer:
    def __init__(self, env: Mapping[str, str], folder: Path) -> None:
        self._result = folder / "cost"
        # An installed plugin has its bytecode compiled. Here the first, unmeasured run does that.
        self._env = {**env, "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
        self._env.pop("PYTHONDONTWRITEBYTECODE", None)

    def medians(self, runs: int, *commands: Command) -> list[Cost]:
        """The commands take turns, so that a change in the machine's load meets them all."""
        rounds = [[self.run(command) for command in commands] for _ in range(runs)]
        return [
            Cost(
                statistics.median(cost.seconds for cost in costs),
                statistics.median(cost.cpu_seconds for cost in costs),
                statistics.median(cost.megabytes for cost in costs),
            )
            for costs in zip(*rounds, strict=True)
        ]

    def run(self, command: Command) -> Cost:
        words = ["kubectl", *map(str, command.arguments)]
        done = subprocess.run(
            [sys.executable, "-I", "-S", _STOPWATCH, self._result, *words],
            env=self._env,
            capture_output=True,
            text=True,
        )
        if done.returncode != command.exit_code or not command.is_right(done.stdout):
            said = (done.stderr or done.stdout)[-1000:]
            raise SystemExit(
                f"`{' '.join(words)}` answered wrongly, with {done.returncode}: {said}"
            )
        return Cost(*map(float, self._result.read_text().split()))
