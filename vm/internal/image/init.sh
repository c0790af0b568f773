#!/bin/sh
# Process 1 of a built guest: mount what the agent needs, then become the agent. Each program is a disk whose serial
# number is its place in $termarium_programs, from the kernel's command line.
set -e
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc 2>/dev/null || true
mount -t sysfs sysfs /sys
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /dev/pts /dev/shm /run/lock
mount -t devpts -o gid=5,mode=620 devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
echo lab >/proc/sys/kernel/hostname
ip link set lo up
IFS=,
n=0
for name in $termarium_programs; do
	for disk in /sys/block/vd*; do
		read -r serial <"$disk/serial" || true
		if [ "$serial" = "$n" ]; then mount -t ext4 -o ro,nosuid,X-mount.mkdir "/dev/${disk##*/}" "/opt/termarium/$name"; fi
	done
	n=$((n + 1))
done
exec /opt/termarium/bin/termarium agent
