"""A cluster of one real node, in a network of its own that has no way out."""

import json
import subprocess
import tarfile
from pathlib import Path

from kubectl_rollsafe.sandbox.plane.controlplane import ADMIN, ControlPlane
from kubectl_rollsafe.sandbox.processes import Child
from tests.node import machine, programs
from tests.support import images
from tests.support.plane import Plane

NAME = "node-a"
ADDRESS = "10.200.0.1"
_PODS, _SERVICES = "10.244.0.0/24", "10.96.0.0/12"
_IMAGES = ("docker.io/library/app:1", "docker.io/library/app:2")
_NAMESPACES = ("--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc")

_CONTAINERD = """\
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{image}"
disable_apparmor = true
# Without CAP_SYS_RESOURCE, no pod would start otherwise.
restrict_oom_score_adj = true
cni = {{ bin_dir = "{plugins}", conf_dir = "{folder}" }}
"""
_CNI = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "isDefaultGateway": True,
            "hairpinMode": True,
            "ipam": {"type": "host-local", "subnet": _PODS},
        }
    ],
}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs",
    "clusterDNS": [ADDRESS],
    "clusterDomain": "cluster.local",
    "resolvConf": "",
    "volumePluginDir": "/run/volume-plugins",
    "oomScoreAdj": 0,
    "failSwapOn": False,
    # The disk is the machine's, however full.
    "evictionHard": {"memory.available": "100Mi"},
    "imageGCHighThresholdPercent": 100,
}


class _Servers(ControlPlane):
    host = ADDRESS


class Cluster(Plane):
    """While it runs, the thread that entered it is in its network, and can reach its Services."""

    servers_class = _Servers

    def _start(self, stack):
        env = programs.environment() | {"ADDRESS": ADDRESS}
        self.outside = stack.enter_context(machine.network())
        _connect()
        cgroups = stack.enter_context(machine.child_cgroups())
        self._start_servers(
            stack,
            "--endpoint-reconciler-type=lease",
            "--kubelet-preferred-address-types=InternalIP",
            # etcd keeps every change for `history`, where the cache would drop the older ones.
            "--watch-cache-sizes=pods#0",
        )
        self.servers.start_controllers(["*"])
        self._configure()
        scheduler = self.servers.binaries.apiserver.with_name("kube-scheduler")
        flags = f"--kubeconfig={self.servers.kubeconfig(ADMIN)}", "--leader-elect=false"
        stack.callback(Child([scheduler, *flags], self.folder / "scheduler.log").kill)
        boot = "bash", Path(__file__).with_name("boot.sh"), self.folder
        words = ["unshare", *_NAMESPACES, *boot, *(f"{n}:{path}" for n, path in cgroups.items())]
        self.node = Child(words, self.folder / "node.log", env)
        stack.callback(self.node.kill)
        self.servers.wait_for(self._is_ready, "the node")

    def inside(self, *command):
        """The output of a command that runs among the node's own mounts."""
        first = Path(f"/proc/{self.node.pid}/task/{self.node.pid}/children").read_text().strip()
        words = ["nsenter", "--target", first, "--all", *command]
        return subprocess.check_output(words, env=programs.environment(), text=True)

    def _is_ready(self):
        assert self.node.exit_code() is None, "\n".join(self.node.tail(10))
        nodes = self.list("Node")
        return bool(nodes) and not nodes[0]["spec"].get("taints")

    def _configure(self):
        plugins = programs.debian() / "usr/lib/cni"
        settings = _CONTAINERD.format(image=_IMAGES[0], plugins=plugins, folder=self.folder / "cni")
        (self.folder / "cni").mkdir()
        self.servers.file("cni/pods.conflist", json.dumps(_CNI))
        self.servers.file("containerd.toml", settings)
        self.servers.file("kubelet.json", json.dumps(_KUBELET))
        # Busybox under two names, which is all that a new image needs to be.
        applets = {f"bin/{name}": "busybox" for name in ("sh", "sleep", "httpd", "cat")}
        layer = images.layer({"bin/busybox": programs.busybox(), "www/index.html": "ok"}, applets)
        images.layout(layout := self.folder / "image", [layer], Cmd=["/bin/sleep", "inf"])
        index = json.loads((layout / "index.json").read_text())
        index["manifests"] = [
            index["manifests"][0] | {"annotations": {"io.containerd.image.name": name}}
            for name in _IMAGES
        ]
        (layout / "index.json").write_text(json.dumps(index))
        with tarfile.open(self.folder / "images.tar", "w") as archive:
            for path in layout.iterdir():
                archive.add(path, path.name)


def _connect():
    """An empty bridge holds the node's address. Nothing leads anywhere else."""
    for command in (
        "link set lo up",
        "link add node type bridge",
        f"address add {ADDRESS}/24 dev node",
        "link set node up",
        f"route add {_SERVICES} dev node",
    ):
        subprocess.run([programs.busybox(), "ip", *command.split()], check=True)
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
