package telemetry

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/elastic/go-libaudit/v2"
	"github.com/elastic/go-libaudit/v2/auparse"
	"golang.org/x/sys/unix"
)

// events takes the lines of the audit log, grouped by the system call that they describe.
type events struct{ *Reader }

func (r *Reader) readAudit(file io.Reader) error {
	const inFlight, never = 64, 24 * time.Hour
	groups, err := libaudit.NewReassembler(inFlight, never, events{r})
	if err != nil {
		return err
	}
	err = r.lines(file, func(line string) bool {
		m, err := auparse.ParseLogLine(line)
		if err != nil {
			return false
		}
		if m.RecordType == auparse.AUDIT_USER && strings.Contains(line, Marker+" ends") {
			r.auditEnded = true
		}
		if m.RecordType >= auparse.AUDIT_SYSCALL { // the daemon numbers its own messages apart
			groups.PushMessage(m)
		}
		return true
	})
	return errors.Join(err, groups.Close())
}

// EventsLost reports gaps in the numbering, which the messages left out above cause too. The kernel's count is used.
func (events) EventsLost(int) {}

// text decodes a value that is quoted, or else hexadecimal. go-libaudit trims quotes from the value itself, drops empty
// ones and fails on an argument that is split over lines.
func text(value string) string {
	if len(value) >= 2 && value[0] == '"' {
		return value[1 : len(value)-1]
	}
	raw, _ := hex.DecodeString(value)
	return string(raw)
}

// event is the lines of one system call.
type event struct {
	call     map[string]string // as go-libaudit reads it
	args     map[string]string
	paths    []string
	address  string
	record   Record
	complete bool
}

func gather(messages []*auparse.AuditMessage) (e event, key string) {
	e.args = map[string]string{}
	for _, m := range messages {
		raw := fields(m.RawData)
		switch m.RecordType {
		case auparse.AUDIT_SYSCALL:
			var err error
			e.call, err = m.Data()
			e.complete, key = err == nil, text(raw["key"])
			e.record.Time, e.record.Exe = m.Timestamp, text(raw["exe"])
			e.record.PID, e.record.Parent, e.record.UID = number(raw["pid"]), number(raw["ppid"]), userID(raw["uid"])
			e.record.OK = raw["success"] == "yes" || number(raw["exit"]) == -int(unix.EINPROGRESS)
		case auparse.AUDIT_EXECVE:
			maps.Copy(e.args, raw)
		case auparse.AUDIT_CWD:
			e.record.Dir = text(raw["cwd"])
		case auparse.AUDIT_PATH:
			if name := text(raw["name"]); raw["nametype"] != "PARENT" && name != "" {
				e.paths = append(e.paths, name)
			}
		case auparse.AUDIT_SOCKADDR:
			if data, _ := m.Data(); strings.HasPrefix(data["family"], "ipv") {
				e.address = net.JoinHostPort(data["addr"], data["port"])
			}
		}
	}
	return e, key
}

// ReassemblyComplete emits the records of one system call.
func (r events) ReassemblyComplete(messages []*auparse.AuditMessage) {
	e, key := gather(messages)
	if key == "" {
		return
	} else if !e.complete {
		r.Unreadable++
		return
	}
	record := e.record
	r.exes[record.PID], record.ParentExe, record.Kind = record.Exe, r.exes[record.Parent], key
	switch key {
	case "fork": // a subshell is a parent that never ran a program of its own
		if child := number(e.call["exit"]); r.exes[child] == "" {
			r.exes[child] = record.Exe
		}
	case "exec":
		record.Args = e.arguments()
		r.Emit(record)
	case "connect":
		if record.Address = e.address; record.Address != "" {
			r.Emit(record)
		}
	case "file":
		record.Action = e.action()
		for _, name := range e.paths {
			record.Path = e.absolute(name)
			r.Emit(record)
		}
	}
}

func (e event) arguments() (args []string) {
	for i := range min(number(e.args["argc"]), len(e.args)) {
		arg := text(e.args[fmt.Sprint("a", i)])
		var pieces strings.Builder
		for j := 0; e.args[fmt.Sprintf("a%d[%d]", i, j)] != ""; j++ {
			pieces.WriteString(text(e.args[fmt.Sprintf("a%d[%d]", i, j)]))
		}
		args = append(args, arg+pieces.String())
	}
	return args
}

func (e event) action() string {
	name := e.call["syscall"]
	argument, opens := map[string]string{"open": "a1", "openat": "a2"}[name]
	if !opens {
		return name
	}
	if flags, _ := strconv.ParseUint(e.call[argument], 16, 64); flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != 0 {
		return "write"
	}
	return "read"
}

// absolute joins a name to the working folder, unless the call took it from another folder's descriptor.
func (e event) absolute(name string) string {
	const workingFolder = "ffffff9c" // AT_FDCWD
	call := e.call["syscall"]
	relative := call != "creat" && strings.HasSuffix(strings.TrimSuffix(call, "2"), "at")
	if path.IsAbs(name) || relative && !strings.HasSuffix(e.call["a0"], workingFolder) {
		return name
	}
	return path.Join(e.record.Dir, name)
}
