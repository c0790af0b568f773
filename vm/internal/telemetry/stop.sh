# Waits until the logs hold all that came before, and writes each as one file. Arguments: their folder, the marker.
dir=$1 marker=$2
cd "$dir" 2>/dev/null && [ -e processes ] || {
	echo "telemetry was not started"
	exit 1
}
auditctl -D >/dev/null
auditctl -m "$marker ends"
echo "$marker ends" >/dev/kmsg
end=$(($(date +%s) + 15))
while [ "$(date +%s)" -lt $end ]; do
	if grep -qsF "$marker ends" audit/audit.log audit/audit.log.1 && journalctl -k -n 100 -o cat | grep -qF "$marker ends"; then break; fi
	sleep 0.1
done
{
	auditctl -s
	echo "files $(ls audit | wc -l)"
	cat processes
} >status
ls audit/* | sort -rV | xargs cat >audit.log
journalctl -b --all -o json _TRANSPORT=kernel _TRANSPORT=syslog _TRANSPORT=journal _TRANSPORT=stdout _TRANSPORT=driver >journal.jsonl
