package event

func init() { register(SystemExec{}, SystemFile{}, SystemConnect{}, SystemJournal{}, SystemSummary{}) }

// Process holds the fields that name the process behind a system event. Like all telemetry they are the guest's word.
// System events are written when the attempt ends, each with the time and the phase at which it happened.
type Process struct {
	PID       int    `json:"pid"`
	Parent    int    `json:"parent"`
	UID       int    `json:"uid"` // -1 if unknown
	Exe       string `json:"exe"`
	ParentExe string `json:"parent_exe"`
}

// SystemExec says that a process started a program.
type SystemExec struct {
	Process
	Args []string `json:"args"`
	Dir  string   `json:"cwd"`
	OK   bool     `json:"ok"`
}

// Type implements Body.
func (SystemExec) Type() string { return "system.exec" }

// SystemFile says that a process used a watched path.
type SystemFile struct {
	Process
	Path   string `json:"path"`
	Dir    string `json:"cwd"`
	Action string `json:"action"` // read, write, or the system call
	OK     bool   `json:"ok"`
}

// Type implements Body.
func (SystemFile) Type() string { return "system.file" }

// SystemConnect says that a process tried to reach an address, or that the firewall saw a connection's first packet.
type SystemConnect struct {
	Process
	Address  string `json:"address"`
	SeenBy   string `json:"seen_by" enum:"audit,firewall"`
	Protocol string `json:"protocol"` // if the firewall saw it
	OK       bool   `json:"ok"`
}

// Type implements Body.
func (SystemConnect) Type() string { return "system.connect" }

// SystemJournal is an entry of the system's journal.
type SystemJournal struct {
	Process
	Text string `json:"text"`
}

// Type implements Body.
func (SystemJournal) Type() string { return "system.journal" }

// SystemSummary accounts for the telemetry.
type SystemSummary struct {
	Complete   bool `json:"complete"`
	Lost       int  `json:"lost"` // audit records that the kernel dropped
	Rotations  int  `json:"rotations"`
	Unreadable int  `json:"unreadable"` // lines
}

// Type implements Body.
func (SystemSummary) Type() string { return "system.summary" }
