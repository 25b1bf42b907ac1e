"""The node changes no setting of the machine. The `settings` fixture checks again at the end."""

from pathlib import Path

from tests.node import apps, machine
from tests.support.changes.traffic import service
from tests.support.plane import wait_for


def test_a_pod_and_a_service_leave_the_machine_as_it_was(stage, settings, figure):
    apps.install(stage, apps.workload(replicas=1), service())
    address = stage.plane.get("Service", "web", stage.namespace)["spec"]["clusterIP"]
    wait_for(lambda: apps.answers(address), "the Service")

    with machine.network(stage.plane.outside):
        changed = machine.changed_since(settings)

    # Its own cgroups last as long as it does.
    assert changed == ["cgroups"]
    # From within its own network, the same comparison does notice.
    assert {"iptables", "links"} <= set(machine.changed_since(settings))
    figure(f"machine: {len(settings)} settings compared")


def test_the_node_can_write_only_the_sysctls_of_its_own_network(plane):
    def writable(*folders):
        script = 'for f in $(find "$@" -type f); do [ ! -w "$f" ] || echo "$f"; done'
        return plane.inside("bash", "-c", script, "-", *folders).split()

    found = writable("/proc/sys", "/sys/module", "/sys/kernel", "/etc")

    assert {Path(name).parts[:4] for name in found} == {("/", "proc", "sys", "net")}


def test_no_route_leads_out(plane):
    routes = [line.split() for line in Path("/proc/thread-self/net/route").read_text().splitlines()]

    assert {device for device, *_ in routes[1:]} <= {"node", "cni0"}
    assert {gateway for _, _, gateway, *_ in routes[1:]} == {"00000000"}
