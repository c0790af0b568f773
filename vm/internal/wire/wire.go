// Package wire is the protocol between the host and the guest agent: a nonce handshake, then a multiplexer in which
// each request has a stream of its own and opens with one length-prefixed JSON message.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// Fixed places in every guest.
const (
	User     = "lab"
	Home     = "/home/lab"
	Work     = Home + "/work"
	Programs = "/opt/termarium"
	Binary   = Programs + "/bin/termarium"
	Path     = Programs + "/bin:/usr/local/bin:/usr/bin:/bin"
	// RelaySocket is abstract, so no command in the guest can delete it.
	RelaySocket = "@termarium-relay"
	// UnreachedFile takes the name of each relay that cannot reach the agent.
	UnreachedFile = "/var/tmp/termarium-unreached"
	// Channel names the virtio-serial port of a libvirt guest.
	Channel = "org.termarium.agent"
)

// MaxFrame bounds every message and every chunk of a file.
const MaxFrame = 4 << 20

// MaxRead bounds a file that is read into memory.
const MaxRead = 16 << 20

// Op names a request.
type Op string

// The requests. Each has its argument and its result below.
const (
	OpReset    Op = "reset"     // Reset, time.Time before it
	OpClock    Op = "clock"     // none, time.Time
	OpUsage    Op = "usage"     // none, Usage
	OpSetLabel Op = "set-label" // string
	OpLabel    Op = "label"     // none, string
	OpWrite    Op = "write"     // File, then a body
	OpLay      Op = "lay"       // none, then a body of Items, with a body after each file
	OpClear    Op = "clear"     // none, then a body of Items
	OpGraft    Op = "graft"     // Graft
	OpRead     Op = "read"      // File; a body follows the reply
	OpStart    Op = "start"     // Command, Flow; the stream then carries the terminal
	OpWait     Op = "wait"      // flow id, exit status
	OpSignal   Op = "signal"    // Signal
	OpKill     Op = "kill"      // flow id
	OpStopUser Op = "stop-user" // none
	OpListen   Op = "listen"    // port
	OpFlush    Op = "flush"     // Mark
	OpRelease  Op = "release"   // Mark
	OpDrain    Op = "drain"     // none, []Mark
	OpCollect  Op = "collect"   // Collect; entries follow the reply
	OpSurvey   Op = "survey"    // paths; a body of Surveyed follows the reply
	OpExamine  Op = "examine"   // Examine; an Examined for each path follows the reply
)

// Request opens a stream from the host.
type Request struct {
	Op  Op
	Arg json.RawMessage
}

// Reply answers a request.
type Reply struct {
	Error    string          `json:",omitempty"`
	NotExist bool            `json:",omitempty"`
	Result   json.RawMessage `json:",omitempty"`
}

// Reset makes a restored guest differ from its snapshot where it must.
type Reset struct {
	Now  time.Time
	Seed []byte
}

// Usage is what the guest's kernel has counted.
type Usage struct {
	MemoryKills int
	Ran, Waited time.Duration // of all processes, and only in a sandbox
}

// File names a file to read or write.
type File struct {
	Path string
	Mode uint32
}

// Item is a file, a link or a folder to lay. One with no path ends a list.
type Item struct {
	Path   string
	Mode   fs.FileMode
	Target string `json:",omitempty"`
}

// Graft is a folder to move into its place.
type Graft struct{ From, To string }

// Command is a process to start.
type Command struct {
	Args, Env  []string
	Dir        string
	Rows, Cols uint16
	Root       bool   // as the agent's own user
	Input      bool   // without a terminal, feed the stream to standard input
	InputText  []byte // without a terminal or Input, all that standard input holds
}

// Signal is a signal for a started process.
type Signal struct {
	ID     int
	Number int
}

// Flow describes a stream of bytes: a process, a connection to a forwarded port, or a relay. The agent opens the
// streams of the last two, with this message.
type Flow struct {
	ID          int
	Port        int    `json:",omitempty"`
	Name        string `json:",omitempty"`
	PID, Parent int
	Dialled     bool `json:",omitempty"` // the relay writes the stream itself, and has no client
}

// Mark is a position in a flow.
type Mark struct {
	ID          int
	Bytes       int64
	EOF, Exited bool
}

// Collect asks for the files that match absolute globs.
type Collect struct {
	Patterns []string
	MaxBytes int64
}

// The bounds of one collection.
const (
	MaxEntries = 50_000
	MaxNames   = 16 << 20 // the bytes of all the entries' paths
)

// Entry is one thing that a collection met. A body follows unless it is skipped or failed.
type Entry struct {
	Path     []byte // file names need not be UTF-8
	Patterns []int
	Size     int64
	Modified time.Time
	Skipped  string          `json:",omitempty"`
	Failed   string          `json:",omitempty"`
	End      bool            `json:",omitempty"`
	Overflow []int           `json:",omitempty"` // with End: the patterns that matched more than was sent
	Dropped  map[int]Dropped `json:",omitempty"` // with End: what each of those lost. An older agent does not say
}

// Dropped describes the entries of a pattern that were past MaxEntries or MaxNames.
type Dropped struct {
	Count   int
	AtLeast bool // the agent stopped counting
	First   []byte
}

func writeFrame(w io.Writer, data []byte) error {
	if len(data) > MaxFrame {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(data), MaxFrame)
	}
	_, err := w.Write(append(binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(data)), uint32(len(data))), data...))
	return err
}

func readSize(r io.Reader) (int, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return 0, unexpected(err)
	}
	if size > MaxFrame {
		return 0, fmt.Errorf("a message of %d bytes is over the limit of %d", size, MaxFrame)
	}
	return int(size), nil
}

func unexpected(err error) error {
	if err == io.EOF { //nolint:errorlint // only a bare EOF is an orderly end
		return io.ErrUnexpectedEOF
	}
	return err
}

// Send writes one message.
func Send(w io.Writer, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return writeFrame(w, data)
}

// Receive reads one message, and not a byte more.
func Receive(r io.Reader, v any) error {
	size, err := readSize(r)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err != nil {
		return err
	}
	if len(data) < size {
		return io.ErrUnexpectedEOF
	}
	return json.Unmarshal(data, v)
}
