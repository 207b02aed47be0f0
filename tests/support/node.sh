#!/bin/bash
# Process 1 of the test node, run by node.py in new mount, pid, cgroup, host-name and IPC namespaces.
# A kubelet takes over the machine that it runs on: sysctls, cgroups, /run and /var. Here it is shown a private one.
# Usage: node.sh NAME ADDRESS HIERARCHY...
set -euo pipefail
name=$1
address=$2
shift 2

show_only_own_cgroups() {
    umount --recursive /sys
    mount -t sysfs -o ro sysfs /sys
    if [ "$1" = unified ]; then
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
    else
        mount -t tmpfs -o mode=755 cgroups /sys/fs/cgroup
        for hierarchy in "$@"; do
            folder=/sys/fs/cgroup/${hierarchy#name=}
            mkdir "$folder"
            mount -t cgroup -o "${hierarchy/#name=/none,name=}" cgroup "$folder"
        done
    fi
    if [ -n "$(find /sys/fs/cgroup -mindepth 3 -name cgroup.procs)" ]; then
        echo "the machine's own cgroups are still in sight" >&2
        exit 1
    fi
    if [ "$1" = unified ]; then
        # Under cgroup v2, a cgroup that holds processes can't hand controllers down.
        mkdir /sys/fs/cgroup/node
        echo $$ >/sys/fs/cgroup/node/cgroup.procs
    fi
}

# The kubelet starts only if it reads this value. It reads it from a file of ours, and the kernel's stays as it is.
pretend_sysctl() {
    echo "$2" >"${1//\//.}"
    mount --bind -o ro "${1//\//.}" "/proc/sys/$1"
}

freeze_sysctls() {
    mount --bind /proc/sys /proc/sys
    mount -o remount,bind,ro /proc/sys
    pretend_sysctl vm/overcommit_memory 1
    pretend_sysctl kernel/panic 10
    pretend_sysctl kernel/panic_on_oops 1
    if [ -w /proc/sys/kernel/keys/root_maxkeys ]; then
        echo "the machine's sysctls are still writable" >&2
        exit 1
    fi
}

hostname "$name"
show_only_own_cgroups "$@"
freeze_sysctls
for folder in /run /var/lib /var/log; do
    mount -t tmpfs private "$folder"
done
mount --make-rshared /

containerd --config containerd.toml >containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.05; done
for image in *.tar; do
    ctr --namespace k8s.io images import "$image"
done
kubelet --config kubelet.json --kubeconfig kubeconfig --node-ip "$address" >kubelet.log 2>&1 &
wait
