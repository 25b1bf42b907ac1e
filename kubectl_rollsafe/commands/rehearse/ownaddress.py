"""An operator may write its own pod's address into config, and every start has another."""

import base64
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from kubectl_rollsafe.kube import addresses, objects, owners, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.results import Run


def as_installed(run: Run, given: Mapping[Key, Object], operators: Collection[Key]) -> Run:
    """The run as if the operators had kept the addresses that they have in the `given` copy."""
    pods = (obj for key, obj in given.items() if key.group_kind == podspecs.POD)
    former = [a for pod in pods if owners.workload_key(pod) in operators for a in addresses.of(pod)]
    if not (former and run.addresses):
        return run
    old, new = _any_of(former), _any_of(run.addresses)

    def restored(key: Key, obj: Any) -> Any:
        if key.group_kind not in podspecs.CONFIG or not objects.dig(obj, "data"):
            return obj
        data, copied = dict(obj["data"]), objects.dig(given.get(key), "data") or {}
        for name in (name for name in data.keys() & copied.keys() if data[name] != copied[name]):
            read = secrets.decoded if key.group_kind == secrets.SECRET else str.encode
            if was := old.search(read(copied[name])):
                text = new.sub(was[0], read(data[name]))
                data[name] = (text if read is str.encode else base64.b64encode(text)).decode()
        return obj if data == obj["data"] else obj | {"data": data}

    return replace(
        run,
        requests=[replace(each, result=restored(each.key, each.result)) for each in run.requests],
        state={key: restored(key, obj) for key, obj in run.state.items()},
    )


def _any_of(listed: Collection[str]) -> re.Pattern[bytes]:
    return re.compile(rf"(?<![\d.])(?:{'|'.join(map(re.escape, listed))})(?!\.?\d)".encode())
