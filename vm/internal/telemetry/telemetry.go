// Package telemetry holds the scripts that make a guest's operating system watch the subject, and reads their logs.
package telemetry

import (
	"bufio"
	_ "embed" // the scripts
	"encoding/json"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// The scripts, which root runs with Dir and Marker as their first arguments.
var (
	//go:embed start.sh
	StartScript string
	//go:embed stop.sh
	StopScript string
)

// What the scripts leave in the guest.
const (
	Dir     = "/var/log/termarium"
	Status  = Dir + "/status"
	Audit   = Dir + "/audit.log" // all rotations, oldest first
	Journal = Dir + "/journal.jsonl"
	Marker  = "termarium telemetry"
)

// Record is one thing that the guest's operating system saw. All of it is the guest's word.
type Record struct {
	Time time.Time // on the guest's clock
	// Kind is "exec" for a process start, "file" for the use of a watched path, "connect" for an attempt to reach an IP
	// address, "connection" for the first packet of a connection, or "journal".
	Kind           string
	PID, Parent    int
	UID            int // -1 if unknown
	Exe, ParentExe string
	Args           []string // exec
	Dir            string   // exec, file: the working folder
	Path           string   // file; relative if it was opened through a folder's descriptor
	Action         string   // file: "read", "write" or the system call; connection: the protocol
	Address        string   // connect, connection: HOST:PORT
	OK             bool     // whether the system call succeeded, or a connection is under way
	Text           string   // journal
}

// Reader turns the logs into records. It must read Status first.
type Reader struct {
	Emit       func(Record)
	Lost       int // records that the kernel dropped
	Rotations  int
	Unreadable int // lines

	auditEnded, journalStarted, journalEnded bool
	exes                                     map[int]string // by process id
}

// Complete reports whether the logs reached from the start to the end with nothing dropped.
func (r *Reader) Complete() bool {
	return r.auditEnded && r.journalStarted && r.journalEnded && r.Lost == 0 && r.Unreadable == 0
}

// Read reads the file that had this path in the guest.
func (r *Reader) Read(path string, file io.Reader) error {
	if r.exes == nil {
		r.exes = map[int]string{}
	}
	switch path {
	case Status:
		return r.lines(file, r.statusLine)
	case Audit:
		return r.readAudit(file)
	}
	return r.lines(file, r.journalLine)
}

// lines calls use for each line, and counts those that it refuses or that are too long.
func (r *Reader) lines(file io.Reader, use func(line string) bool) error {
	buf := bufio.NewReaderSize(file, 1<<20)
	for {
		line, long, err := buf.ReadLine()
		if err == nil && (long || !use(string(line))) {
			r.Unreadable++
		}
		for long && err == nil {
			_, long, err = buf.ReadLine()
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func userID(text string) int {
	if text == "" {
		return -1
	}
	return number(text)
}

func (r *Reader) statusLine(line string) bool {
	switch name, value, _ := strings.Cut(line, " "); name {
	case "lost":
		r.Lost = number(value)
	case "files":
		r.Rotations = max(0, number(value)-1)
	default:
		if pid, ok := strings.CutPrefix(name, "/proc/"); ok {
			r.exes[number(pid)] = value
		}
	}
	return true
}

// journalText is a field of the journal: a string, or an array of bytes if it is not UTF-8.
type journalText string

func (t *journalText) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		return json.Unmarshal(data, (*string)(t))
	}
	var raw []byte
	if json.Unmarshal(data, &raw) != nil { // a field that was given twice is an array of its values
		raw = data
	}
	*t = journalText(raw)
	return nil
}

func (r *Reader) journalLine(line string) bool {
	var entry struct {
		Time      int64       `json:"__REALTIME_TIMESTAMP,string"`
		Message   journalText `json:"MESSAGE"`
		Transport string      `json:"_TRANSPORT"`
		PID       string      `json:"_PID"`
		UID       string      `json:"_UID"`
		Exe       journalText `json:"_EXE"`
	}
	if json.Unmarshal([]byte(line), &entry) != nil {
		return false
	}
	text := string(entry.Message)
	record := Record{
		Time: time.UnixMicro(entry.Time).UTC(), Kind: "journal", OK: true,
		PID: number(entry.PID), UID: userID(entry.UID), Exe: string(entry.Exe), Text: text,
	}
	ours, marked := strings.CutPrefix(text, Marker+" ")
	marked = marked && entry.Transport == "kernel" // which the subject cannot write to
	switch {
	case marked && ours == "starts":
		r.journalStarted = true
	case marked && ours == "ends":
		r.journalEnded = true
	case marked:
		f := fields(ours)
		r.Emit(Record{
			Time: record.Time, Kind: "connection", OK: true, UID: userID(f["UID"]),
			Action: strings.ToLower(f["PROTO"]), Address: net.JoinHostPort(f["DST"], f["DPT"]),
		})
	case r.journalStarted:
		r.Emit(record)
	}
	return true
}

// fields splits NAME=VALUE words. Neither log puts a space in a value.
func fields(text string) map[string]string {
	f := map[string]string{}
	for word := range strings.SplitSeq(text, " ") {
		if name, value, ok := strings.Cut(word, "="); ok {
			f[name] = value
		}
	}
	return f
}
