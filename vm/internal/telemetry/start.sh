# Starts auditd, the connection log and the journal. Arguments: the folder for logs, the marker, then paths to watch.
dir=$1 marker=$2
shift 2
for tool in auditd nft journalctl; do
	command -v $tool >/dev/null || {
		echo "$tool is missing. In the guest, run: apt-get install auditd nftables systemd"
		exit 1
	}
done
rm -rf "$dir"
mkdir -p -m 700 "$dir" "$dir/audit"

if [ ! -S /run/systemd/journal/socket ]; then
	[ -s /etc/machine-id ] || tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 cgroup2 /sys/fs/cgroup
	mkdir -p /run/systemd/journald.conf.d
	printf '[Journal]\nRateLimitBurst=0\nRuntimeMaxUse=512M\n' >/run/systemd/journald.conf.d/termarium.conf
	ln -sf /run/systemd/journal/dev-log /dev/log
	/lib/systemd/systemd-journald >/dev/null 2>&1 &
fi
echo "$marker starts" >/dev/kmsg

nft -f - <<NFT &
table inet termarium {
	chain output {
		type filter hook output priority -100; ct state new log prefix "$marker connection " level info flags skuid
	}
}
NFT
nft=$!

# await runs a command until it succeeds, for up to a minute or so.
await() {
	for _ in $(seq 600); do
		if "$@"; then return; fi
		sleep 0.1
	done
	echo "gave up waiting for: $*"
	exit 1
}
gone() { ! kill -0 "$1" 2>/dev/null; }

# A daemon of the guest's own would delete old logs; this one keeps every rotation.
other=$(auditctl -s | sed -n 's/^pid //p')
if [ "$other" != 0 ]; then
	kill "$other"
	await gone "$other"
fi
cat >"$dir/auditd.conf" <<CONF
log_file = $dir/audit/audit.log
log_format = RAW
flush = none
max_log_file = 8
max_log_file_action = keep_logs
space_left = 2
admin_space_left = 1
plugin_dir = $dir/audit
CONF
auditd -c "$dir"

case $(uname -m) in
x86_64) arches="b64 b32" ;;
*) arches=b64 ;;
esac
{
	printf -- '-D\n-b 16384\n--reset-lost\n'
	for arch in $arches; do
		rule="-a always,exit -F arch=$arch -F uid!=0"
		echo "$rule -S execve,execveat -F success=1 -k exec"
		echo "$rule -S connect -k connect"
		echo "$rule -S clone -F a0&=17 -F success=1 -k fork"
	done
} >"$dir/rules"
auditctl -R "$dir/rules" >/dev/null
for path; do
	if [ -d "$path" ]; then kind=dir; else kind=path; fi
	auditctl -a always,exit -F "$kind=$path" -F perm=rwa -F 'uid!=0' -k file || {
		echo "cannot watch $path: the folder that holds it must exist"
		exit 1
	}
done
find /proc/[0-9]*/exe -maxdepth 0 -printf '%h %l\n' >"$dir/processes" 2>/dev/null || true
wait $nft
await test -S /run/systemd/journal/socket
