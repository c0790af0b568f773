#!/bin/sh
# Runs inside the new root file system, after its packages are installed.
set -e
useradd --create-home --uid 1000 --shell /bin/bash lab
install -d -o lab -g lab /home/lab/work
chmod 755 /sbin/termarium-init
echo lab >/etc/hostname
printf '127.0.0.1 localhost lab\n::1 localhost\n' >/etc/hosts
: >/etc/resolv.conf
cp /boot/vmlinuz-* /boot/kernel
cp /boot/initrd.img-* /boot/initrd
