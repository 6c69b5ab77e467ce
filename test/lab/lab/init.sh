#!/busybox sh
# SPDX-License-Identifier: BSD-3-Clause
# The guest's first process: lays a writable layer over the host's files and starts the agent.
# shellcheck shell=dash
set -e

/busybox mkdir -p /bin /host /layer /new
/busybox --install -s /bin
export PATH=/bin

for module in /modules/*.ko; do
	insmod "$module"
done

options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "ro,cache=loose,$options" host /host
mount -t tmpfs layer /layer
mkdir /layer/upper /layer/work
mount -t overlay -o lowerdir=/host,upperdir=/layer/upper,workdir=/layer/work root /new

mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs dev /new/dev
mount -t tmpfs -o mode=755 run /new/run
mkdir -p /new/dev/pts /new/dev/shm /new/dev/hugepages /new/lab
mount -t devpts devpts /new/dev/pts
mount -t tmpfs shm /new/dev/shm
mount -t hugetlbfs hugetlbfs /new/dev/hugepages
mount -t 9p -o "$options" lab /new/lab
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr
ip link set lo up

exec switch_root /new /bin/bash /lab/.agent/agent.sh
