"""The commands to time, each with the answer that it must give."""

import re
from pathlib import Path

from kubectl_rollsafe.impact.wording import counted
from tools.bench.fleet import REPLICAS, Fleet, changed
from tools.bench.timing import Command


def preview(fleet: Fleet, size: int, *flags: str | Path) -> Command:
    def is_right(table: str) -> bool:
        restarted = re.findall(rf"deployment/(\S+) +- +restart +{REPLICAS}/{REPLICAS} ", table)
        untouched = re.findall(rf" none +0/{REPLICAS} ", table)
        return set(restarted) == changed(size) and len(restarted + untouched) == size

    release = ("-n", fleet.namespace, "-f", fleet.next_release(size))
    return Command(("rollsafe", "preview", *release, *flags), 1, is_right)


def diff(fleet: Fleet, size: int, *flags: str) -> Command:
    def is_right(text: str) -> bool:
        return set(re.findall(r"(?m)^\+.* image: \S+/(\S+):", text)) == changed(size)

    release = ("-n", fleet.namespace, "-f", fleet.next_release(size))
    return Command(("diff", *release, *flags), 1, is_right)


def inspect(size: int) -> Command:
    closing = f"No hazard found in {counted(size, 'workload')} with {size * REPLICAS} pods.\n"
    return Command(("rollsafe", "inspect", "-A"), 0, lambda table: table.endswith(closing))


def get_pods(size: int) -> Command:
    pods = size * REPLICAS
    arguments = ("get", "pods", "-A", "-o", "json")
    return Command(arguments, 0, lambda text: text.count('"kind": "Pod"') == pods)
