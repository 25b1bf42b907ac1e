"""Wave, which rolls a workload that asks for it when the config it uses changes."""

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.known.vendor import Vendor


def watches(workload: Object, config: Object, *, referenced: bool, affected: bool) -> bool:
    """It hashes only the keys that the pods use, and the whole of each extra config."""
    own = objects.annotations(workload)
    if own.get("wave.pusher.com/update-on-config-change") != "true":
        return False
    extra = own.get(f"wave.pusher.com/extra-{config['kind'].lower()}s") or ""
    return affected or objects.name(config) in (
        name.strip().rpartition("/")[2] for name in extra.split(",")
    )


VENDOR = Vendor(config_watchers={"Wave": watches})
