package evidence

import (
	"time"

	"termarium/evidence/chain"
)

// Types of journal entry.
const (
	EntryLock      = "lock"      // the campaign's plan, or an amendment
	EntrySession   = "session"   // a process took the campaign
	EntryStart     = "start"     // an attempt began
	EntrySeal      = "seal"      // an attempt was sealed
	EntryRerun     = "rerun"     // more attempts were asked for
	EntryPause     = "pause"     // a client was put aside
	EntryUnpause   = "unpause"   // it is tried again
	EntryDeparture = "departure" // a run went ahead of one that was planned before it
	EntryJobs      = "jobs"      // --jobs auto changed how many runs may go at once
	EntryEnd       = "end"       // the process stopped in good order
	EntryTorn      = "torn"      // half a line, left by a crash, was taken off the journal
	EntryMerge     = "merge"     // a shard's journal was joined
	EntryExport    = "export"    // this copy was masked for publication
)

// Entry is one line of the journal.
type Entry struct {
	chain.Link
	Time time.Time `json:"time"`
	Type string    `json:"type"`

	Version int               `json:"version,omitempty"` // of the format, in a lock
	Lock    string            `json:"lock,omitempty"`    // its SHA-256
	Number  int               `json:"number,omitempty"`  // of an amendment
	Frozen  bool              `json:"frozen,omitempty"`  // the lock was written before the campaign began
	Files   map[string]string `json:"files,omitempty"`   // SHA-256 by path in the campaign's folder

	Run     string   `json:"run,omitempty"`
	Attempt int      `json:"attempt,omitempty"`
	Worker  int      `json:"worker,omitempty"`
	Backend string   `json:"backend,omitempty"`
	Machine string   `json:"machine,omitempty"` // the key by which a resume finds the attempt's guest
	Status  string   `json:"status,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	Seal    string   `json:"seal,omitempty"`  // SHA-256 of the attempt's SHA256SUMS
	Final   bool     `json:"final,omitempty"` // the run gets no further attempt unless one is asked for
	Seconds float64  `json:"seconds,omitempty"`
	Paid    bool     `json:"paid,omitempty"` // a real or priced model spent tokens on the attempt
	Cost    *float64 `json:"cost,omitempty"`

	Runs      []string  `json:"runs,omitempty"`
	Supersede bool      `json:"supersede,omitempty"`
	Client    string    `json:"client,omitempty"`
	Until     time.Time `json:"until,omitzero"`
	Planned   string    `json:"planned,omitempty"` // the run that was next in the planned order

	Host  string `json:"host,omitempty"`
	PID   int    `json:"pid,omitempty"`
	Jobs  int    `json:"jobs,omitempty"`
	Shard string `json:"shard,omitempty"` // K/N
	Text  string `json:"text,omitempty"`
}
