#!/bin/bash
# Process 1 of the node: boot.sh FOLDER CONTROLLERS:CGROUP...
# It walls the machine off, and then runs containerd, the kubelet and kube-proxy until one ends.
set -euo pipefail
[ $$ = 1 ] || { echo "only tests/node/cluster.py may start this" >&2; exit 1; }
folder=$1
shift

if [ -z "${ENTERED:-}" ]; then
  for each; do echo 0 >"${each#*:}/cgroup.procs"; done
  # From here on, those cgroups are the root, and no module can be loaded nor the clock set.
  ENTERED=1 exec unshare --cgroup setpriv --bounding-set -sys_module,-sys_time,-sys_boot \
    bash "$0" "$folder" "$@"
fi

# The mounts are private copies by now. The kubelet needs them shared among its own containers.
mount --make-rshared /
bind() { mount --bind "$1" "$2" && mount -o "remount,bind,$3" "$2"; }
bind "$folder" "$folder" rw
for place in /run /var/lib /var/log; do
  mkdir -p "$folder$place"
  bind "$folder$place" $place rw
done
mount -o remount,bind,ro /
mount -o remount,bind,ro /sys
export TMPDIR=/run

mount -t tmpfs none /sys/fs/cgroup
for each; do
  names=${each%%:*}
  mkdir "/sys/fs/cgroup/${names#name=}"
  mount -t cgroup -o "$names" none "/sys/fs/cgroup/${names#name=}"
done

# Only the network's sysctls are ours. The kubelet exits unless it reads these values.
bind /proc/sys /proc/sys ro
bind /proc/sys/net /proc/sys/net rw
for wanted in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  echo "${wanted#*=}" >"/run/${wanted##*/}"
  bind "/run/${wanted##*/}" "/proc/sys/${wanted%=*}" ro
done

cd "$folder"
busybox hostname node-a
containerd --config containerd.toml &>containerd.log &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
ctr --namespace k8s.io images import images.tar
kubelet --config kubelet.json --kubeconfig admin.kubeconfig --node-ip "$ADDRESS" &>kubelet.log &
# With these at 0, kube-proxy leaves conntrack's settings alone.
kube-proxy --kubeconfig admin.kubeconfig --proxy-mode iptables --oom-score-adj 0 \
  --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
  --conntrack-tcp-timeout-close-wait 0 &>kube-proxy.log &
wait -n || true
tail -qn 1 containerd.log kube-proxy.log kubelet.log
