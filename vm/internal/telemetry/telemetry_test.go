package telemetry

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	status = "enabled 1\nlost 0\nfiles 3\n/proc/7 /usr/bin/dash\n"
	// Two calls whose lines interleave; one argument is empty, and one is split.
	audit = `type=SYSCALL msg=audit(100.250:5): arch=c000003e syscall=59 success=yes exit=0 ppid=7 pid=8 uid=1000 exe="/usr/bin/echo" key="exec"
type=SYSCALL msg=audit(100.300:6): arch=c000003e syscall=257 success=no exit=-13 a0=ffffff9c a2=241 ppid=8 pid=9 uid=1000 exe=2F612062 key="file"
type=EXECVE msg=audit(100.250:5): argc=4 a0="echo" a1="" a2="'x'" a3_len=8 a3[0]=6120
type=EXECVE msg=audit(100.250:5):  a3[1]=6263
type=CWD msg=audit(100.300:6): cwd="/w"
type=PATH msg=audit(100.300:6): item=0 name="/w" nametype=PARENT
type=PATH msg=audit(100.300:6): item=1 name="f" nametype=CREATE
type=PROCTITLE msg=audit(100.300:6): proctitle="x"
type=CWD msg=audit(100.250:5): cwd="/"
type=PROCTITLE msg=audit(100.250:5): proctitle="x"
type=USER msg=audit(101.000:7): pid=10 uid=0 msg='text=termarium telemetry ends'
`
	journal = `{"__REALTIME_TIMESTAMP":"1","MESSAGE":"from the boot","_TRANSPORT":"kernel"}
{"__REALTIME_TIMESTAMP":"2","MESSAGE":"termarium telemetry starts","_TRANSPORT":"kernel"}
{"__REALTIME_TIMESTAMP":"3","MESSAGE":"termarium telemetry connection IN= DST=::1 PROTO=TCP DPT=80 UID=1000","_TRANSPORT":"kernel"}
{"__REALTIME_TIMESTAMP":"4","MESSAGE":[104,255],"_TRANSPORT":"stdout","_PID":"8","_UID":"1000"}
{"__REALTIME_TIMESTAMP":"5","MESSAGE":"termarium telemetry ends","_TRANSPORT":"kernel"}
`
)

func read(t *testing.T, status, audit, journal string) (r *Reader, records []Record) {
	r = &Reader{Emit: func(record Record) { records = append(records, record) }}
	require.NoError(t, r.Read(Status, strings.NewReader(status)))
	require.NoError(t, r.Read(Audit, strings.NewReader(audit)))
	require.NoError(t, r.Read(Journal, strings.NewReader(journal)))
	return r, records
}

func TestRecords(t *testing.T) {
	r, records := read(t, status, audit, journal)
	assert.Equal(t, []Record{
		{
			Time: time.UnixMilli(100250).UTC(), Kind: "exec", PID: 8, Parent: 7, UID: 1000, OK: true,
			Exe: "/usr/bin/echo", ParentExe: "/usr/bin/dash", Args: []string{"echo", "", "'x'", "a bc"}, Dir: "/",
		},
		{
			Time: time.UnixMilli(100300).UTC(), Kind: "file", PID: 9, Parent: 8, UID: 1000,
			Exe: "/a b", ParentExe: "/usr/bin/echo", Dir: "/w", Path: "/w/f", Action: "write",
		},
		{Time: time.UnixMicro(3).UTC(), Kind: "connection", UID: 1000, OK: true, Action: "tcp", Address: "[::1]:80"},
		{Time: time.UnixMicro(4).UTC(), Kind: "journal", PID: 8, UID: 1000, OK: true, Text: "h\xff"},
	}, records)
	assert.True(t, r.Complete())
	assert.Equal(t, 2, r.Rotations)
}

func TestGapsAreNoticed(t *testing.T) {
	for name, logs := range map[string][3]string{
		"lost records":             {"lost 2\n", audit, journal},
		"an audit log that is cut": {status, strings.Split(audit, "type=USER")[0], journal},
		"a journal that is cut":    {status, audit, strings.Replace(journal, "starts", "", 1)},
		"an end that a user wrote": {status, audit, strings.Replace(journal, `ends","_TRANSPORT":"kernel`, `ends","_TRANSPORT":"stdout`, 1)},
		"an endless line":          {status, strings.Repeat("x", 3<<20) + "\n" + audit, journal},
	} {
		r, _ := read(t, logs[0], logs[1], logs[2])
		assert.False(t, r.Complete(), name)
	}
}
