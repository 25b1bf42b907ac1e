"""The commands to time, each with the answer that it must give."""

import json
import re
from pathlib import Path

from kubectl_rollsafe.impact.wording import counted
from tests.bench.fleet import REPLICAS, Fleet, changed
from tests.bench.timing import Command


def preview(fleet: Fleet, size: int, *flags: str | Path) -> Command:
    def is_right(table: str) -> bool:
        restarted = re.findall(rf"deployment/(\S+) +- +restart +{REPLICAS}/{REPLICAS} ", table)
        rest = size - len(restarted)
        is_counted = not rest or f"Not listed: {rest} unchanged." in table
        return set(restarted) == changed(size) and is_counted

    release = ("-n", fleet.namespace, "-f", fleet.next_release(size))
    return Command(("rollsafe", "preview", *release, *flags), 1, is_right)


def preview_of_config(fleet: Fleet, size: int) -> Command:
    def is_right(text: str) -> bool:
        items = json.loads(text)["items"]
        told = {item["name"]: item["findings"] for item in items if item["kind"] == "ConfigMap"}
        return len(told) == size and all(
            found and found[0]["message"].count(f"{name}-") == REPLICAS
            for name, found in told.items()
        )

    release = ("-n", fleet.namespace, "-f", fleet.next_config(size))
    return Command(("rollsafe", "preview", *release, "-o", "json"), 0, is_right)


def backfill(fleet: Fleet, size: int) -> Command:
    """Of new ConfigMaps that lack a record. It can be run only once."""
    release = fleet.unrecorded(size)
    flags = ("-n", fleet.namespace, "-f", release, "--undo-file", release.with_suffix(".undo"))
    words = ("rollsafe", "backfill", *flags, "--apply", "-o", "json")
    return Command(words, 0, lambda text: json.loads(text)["summary"] == {"written": size})


def diff(fleet: Fleet, size: int, *flags: str) -> Command:
    def is_right(text: str) -> bool:
        return set(re.findall(r"(?m)^\+.* image: \S+/(\S+):", text)) == changed(size)

    release = ("-n", fleet.namespace, "-f", fleet.next_release(size))
    return Command(("diff", *release, *flags), 1, is_right)


def inspect(size: int) -> Command:
    verdict = f"No hazard found in {counted(size, 'workload')} with {size * REPLICAS} pods.\n"
    return Command(("rollsafe", "inspect", "-A"), 0, lambda table: table.startswith(verdict))


def get_pods(size: int) -> Command:
    pods = size * REPLICAS
    arguments = ("get", "pods", "-A", "-o", "json")
    return Command(arguments, 0, lambda text: text.count('"kind": "Pod"') == pods)
