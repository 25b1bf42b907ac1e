"""The Pod Security Standards, as the API server enforces them on a new pod."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from kubectl_rollsafe.kube import kinds, objects, podspecs
from kubectl_rollsafe.kube.objects import Object

ENFORCE = "pod-security.kubernetes.io/enforce"

_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"),
    *("NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SELINUX_TYPES = ("container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_SYSCTLS = {
    "kernel.shm_rmid_forced",
    *(
        f"net.ipv4.ip_{name}"
        for name in ("local_port_range", "local_reserved_ports", "unprivileged_port_start")
    ),
    *(f"net.ipv4.tcp_keepalive_{name}" for name in ("time", "intvl", "probes")),
    *(f"net.ipv4.tcp_{name}" for name in ("syncookies", "fin_timeout", "rmem", "wmem")),
    "net.ipv4.ping_group_range",
}
_VOLUMES = {
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image"),
    *("persistentVolumeClaim", "projected", "secret", "name"),
}
_CONFINED = ("RuntimeDefault", "Localhost")
_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"
# From this minor, a probe or a hook may name no host.
_HOST_PROBES = 34


def enforced(namespace: Object) -> tuple[str, int | None] | None:
    """The level that a namespace enforces and the minor that it pins, if it forbids anything."""
    labels = objects.labels(namespace)
    if labels.get(ENFORCE) not in ("baseline", "restricted"):
        return None
    pinned = re.fullmatch(r"v1\.([0-9]{1,3})", labels.get(f"{ENFORCE}-version", ""))
    return labels[ENFORCE], int(pinned[1]) if pinned else None


def violations(namespace: Object, pod: Object, minor: int | None) -> list[str]:
    """What the level that this namespace enforces forbids in a pod, or in a pod template."""
    if not (rule := enforced(namespace)):
        return []
    level, pinned = rule
    minor = minor if pinned is None else min(pinned, minor or _HOST_PROBES)
    checks = [*_baseline(pod, minor or _HOST_PROBES)]
    checks += _restricted(pod["spec"]) if level == "restricted" else ()
    return list(dict.fromkeys(what for what, is_broken in checks if is_broken))


def mended(
    namespace: Object, workload: Object, pods: Sequence[Object], minor: int | None
) -> set[str]:
    """What the level forbids in a workload's template, and admission has fixed in its pods."""
    if not (pods and podspecs.runs_pods(workload)) or kinds.outdated_pods(workload):
        return set()  # pods of an older template say nothing about this one
    in_pods = (violations(namespace, pod, minor) for pod in pods)
    return set(violations(namespace, podspecs.template(workload), minor)).difference(*in_pods)


def _baseline(pod: Object, minor: int) -> Iterator[tuple[str, Any]]:
    spec = pod["spec"]
    containers, contexts = list(podspecs.containers(spec)), [_context(spec), *_contexts(spec)]
    for field in "hostNetwork", "hostPID", "hostIPC":
        yield field, spec.get(field)
    yield "a hostPath volume", any("hostPath" in volume for volume in spec.get("volumes") or ())
    yield "a hostPort", any(p.get("hostPort") for c in containers for p in c.get("ports") or ())
    yield "a probe or hook with a host", minor >= _HOST_PROBES and any(map(_names_host, containers))
    profiles = (v for k, v in objects.annotations(pod).items() if k.startswith(_APPARMOR))
    yield (
        "no AppArmor profile",
        not all(re.match("$|runtime/default$|localhost/", p) for p in profiles),
    )
    for context in contexts:
        selinux = context.get("seLinuxOptions") or {}
        yield "privileged", context.get("privileged")
        yield "hostProcess", objects.dig(context, "windowsOptions", "hostProcess")
        yield "added capabilities", _added(context) - _CAPABILITIES
        yield "procMount", context.get("procMount") not in (None, "Default")
        yield "a sysctl", any(each["name"] not in _SYSCTLS for each in context.get("sysctls") or ())
        yield "seLinuxOptions", selinux.get("user") or selinux.get("role")
        yield "seLinuxOptions", selinux.get("type") not in (None, "", *_SELINUX_TYPES)
        yield "no AppArmor profile", objects.dig(context, "appArmorProfile", "type") == "Unconfined"
        yield "no seccomp profile", objects.dig(context, "seccompProfile", "type") == "Unconfined"


def _restricted(spec: Object) -> Iterator[tuple[str, Any]]:
    shared, volumes = _context(spec), spec.get("volumes") or ()
    yield "a volume of a restricted type", any(volume.keys() - _VOLUMES for volume in volumes)
    yield "runAsNonRoot is not true", shared.get("runAsNonRoot") is False
    yield "runAsUser 0", shared.get("runAsUser") == 0
    for context in _contexts(spec):
        effective = shared | {key: value for key, value in context.items() if value is not None}
        yield "runAsNonRoot is not true", not effective.get("runAsNonRoot")
        yield "runAsUser 0", context.get("runAsUser") == 0
        if objects.dig(spec, "os", "name") != "windows":
            dropped = objects.dig(context, "capabilities", "drop") or ()
            seccomp = objects.dig(effective, "seccompProfile", "type")
            yield (
                "allowPrivilegeEscalation is not false",
                context.get("allowPrivilegeEscalation") is not False,
            )
            yield "capabilities do not drop ALL", "ALL" not in dropped
            yield "added capabilities", _added(context) - {"NET_BIND_SERVICE"}
            yield "no seccomp profile", seccomp not in _CONFINED


def _context(holder: Object) -> Object:
    return holder.get("securityContext") or {}


def _contexts(spec: Object) -> list[Object]:
    return list(map(_context, podspecs.containers(spec)))


def _added(context: Object) -> set[str]:
    return set(objects.dig(context, "capabilities", "add") or ())


def _names_host(container: Object) -> bool:
    probes = (container.get(f"{name}Probe") for name in ("liveness", "readiness", "startup"))
    hooks = (container.get("lifecycle") or {}).values()
    ways = ("httpGet", "tcpSocket")
    return any(objects.dig(each, way, "host") for each in (*probes, *hooks) for way in ways)
