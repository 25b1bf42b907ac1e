"""A small operator with real operators' habits: `python widget_operator VERSION NAMESPACE`.

For each Widget it keeps a ConfigMap and a workload of the kind that the Widget names, and sets
the Widget's Ready condition. It needs only the standard library, and either the JSON kubeconfig
that a test plane writes or a pod's in-cluster config. Its flags are in settings.py.
VERSION is one of those in versions.py, or:

    assorted   treats each Widget as the version in its `spec.next` would
    former     treats each as the version in its `spec.now` would, or else as v1
    gadgets    is a second operator, which keeps a Deployment for each Gadget
    idle       reads the Widgets and does nothing
    crash      fails at once
    die        fails after its first round

It leaves a Widget with `spec.held` alone, but in the version `heedless`. It scales one with
`spec.stopped` to zero.

Its variables:

    EVERYWHERE        if set, it lists its Widgets in all namespaces
    LEASE_NAMESPACE   where it keeps its Lease, if not in NAMESPACE
    POD_IP            its own address, which one version writes into config
    TIME_SCALE        multiplies the seconds that a Widget's `spec.after` makes it wait
    DATABASE_PORT     replaces every Widget's `spec.port`
    WEBHOOK_PORT      where it serves its webhooks, on loopback, when it is in no pod
    FILES             the folder that stands for / when it is in no pod
"""

import sys
from pathlib import Path

COMMAND = (sys.executable, str(Path(__file__).parent))
GROUP = "widgets.example.com"
MANAGER = "widget-operator"
RENDERED = f"{GROUP}/rendered"
# Rolls a workload. Like kubectl's, it is kept on an update and missing from a fresh render.
STAMP = f"{GROUP}/restarted"
