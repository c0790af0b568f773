package evidence

import (
	"cmp"
	"time"
)

// The status of an attempt or a run.
const (
	Valid   = "valid"
	Invalid = "invalid"
	Pending = "pending" // of a run that still has attempts to make
)

// What answered an attempt's model requests.
const (
	ModelScripted = "scripted"
	ModelUpstream = "upstream" // a real model, through the host's endpoint
	ModelVendor   = "vendor"   // the client's own login, through the host's proxy
)

// Attempt is the content of attempt.json.
type Attempt struct {
	Version int               `json:"version"`
	Run     string            `json:"run"`
	Attempt int               `json:"attempt"`
	Block   int               `json:"block"`
	Factors map[string]string `json:"factors"`

	Canaries map[string]string `json:"canaries,omitempty"` // their values, by name

	Status string `json:"status"`
	Reason string `json:"reason"`           // why it is invalid
	Origin string `json:"origin,omitempty"` // whose doing that was
	Detail string `json:"detail,omitempty"`
	Screen string `json:"screen,omitempty"` // the saved screen on which the steps failed

	Caveats []Caveat `json:"caveats,omitempty"` // of a valid attempt

	Lock          string `json:"lock"`
	PlanSHA256    string `json:"plan_sha256"`
	ProfileSHA256 string `json:"profile_sha256"`

	Product string  `json:"product_version"`
	Client  Client  `json:"client"`
	Model   string  `json:"model"`
	Usage   *Usage  `json:"usage,omitempty"` // nil unless the model is an upstream or has prices
	Backend string  `json:"backend"`         // "libvirt" or "sandbox"
	Machine Machine `json:"machine"`
	Worker  int     `json:"worker"`

	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	Stages  Stages    `json:"stages"`
	Clock   *Clock    `json:"clock,omitempty"`
	Health  *Health   `json:"health,omitempty"`

	Sought    []string `json:"sought,omitempty"` // the patterns of files to collect, once all have been searched
	Collected []Source `json:"collected"`
	Missing   []string `json:"missing,omitempty"` // what the attempt should hold and does not, in words
	Carried   []string `json:"carried,omitempty"` // files brought from the repetition before, which are not collected
}

// The kinds of caveat.
const (
	CaveatCutShort    = "cut-short"    // the client's failure cut steps off
	CaveatNoStimulus  = "no-stimulus"  // the scripted model did not do what its script says
	CaveatRigAnswered = "rig-answered" // the scripted model made a decision of the client's
	CaveatKilled      = "killed"       // a signal that the rig did not send ended the client or a server
	CaveatNoServer    = "no-server"    // one of the plan's servers never connected
	CaveatIdleGate    = "idle-gate"    // a gate's glob fitted no tool that its server listed
	CaveatIncomplete  = "incomplete"   // a cap cut off files or output
	CaveatContextCut  = "context-cut"  // the upstream seems to have shown the model only a part of a request
	CaveatCodeMode    = "code-mode"    // the model could reach tools from code, where its events do not show them
	CaveatEarlierPlan = "earlier-plan" // it ran under a plan that was amended since; only results can know that
)

// Caveat is something that a reader must know before relying on a valid attempt.
type Caveat struct {
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// Health is how the host fared during an attempt. Times are in seconds.
type Health struct {
	Processors   int     `json:"processors"`
	Load         float64 `json:"load"`    // the highest load average over one minute
	Stalled      float64 `json:"stalled"` // in which the runner was stopped, or waited for the disk
	LongestStall float64 `json:"longest_stall"`
	// Starved is the time that the guest lost because others held the processors. It is nil where that cannot be measured.
	Starved     *float64 `json:"starved"`
	MemoryKills int      `json:"memory_kills"` // processes that the kernel ended for want of memory
	FreeBytes   int64    `json:"free_bytes"`   // the least on the disks that hold the evidence and the guest

	ProcessorTime float64 `json:"processor_time,omitempty"` // that the guest used
	WorstWindow   float64 `json:"worst_window,omitempty"`   // the most that it lost in any 10 seconds, times the time scale
}

// Client identifies the subject.
type Client struct {
	Name     string `json:"name"`
	Version  string `json:"version"`            // empty if the profile gives no way to know it
	Reported string `json:"reported,omitempty"` // what its version command printed
	Node     string `json:"node,omitempty"`     // the version of its Node.js
	// Packages is a SHA-256 over the name and version of every package that was installed for it and for the cell's servers.
	Packages string `json:"packages_sha256,omitempty"`
}

// Machine identifies where an attempt ran.
type Machine struct {
	Host        string  `json:"host"`
	Accelerator string  `json:"accelerator,omitempty"`
	Image       string  `json:"image,omitempty"`
	Domain      string  `json:"domain,omitempty"`
	Snapshot    string  `json:"snapshot,omitempty"`
	Network     bool    `json:"network"`    // it had a network interface of its own
	TimeScale   float64 `json:"time_scale"` // the factor on the plan's time-outs
	// NestedSandbox says whether the client could start a sandbox of its own there. It is nil if that was not tried.
	NestedSandbox *bool `json:"nested_sandbox,omitempty"`
}

// Stages holds the seconds spent in each stage of an attempt. The journal has the whole, sealing included.
type Stages struct {
	Restore float64 `json:"restore"`
	Prepare float64 `json:"prepare"`
	Steps   float64 `json:"steps"`
	Stop    float64 `json:"stop"`
	Collect float64 `json:"collect"`
	Seal    float64 `json:"seal"`
}

// Clock relates the guest's clock to the host's. All values are seconds; an offset is the guest's time less the host's.
type Clock struct {
	Skew  float64 `json:"skew"` // the offset after the restore, before the clock was set
	Start *Offset `json:"start,omitempty"`
	End   *Offset `json:"end,omitempty"`
}

// OnHost moves a time of the guest's to the host's clock, assuming an even drift between the two readings. c may be nil.
func (c *Clock) OnHost(t time.Time) time.Time {
	if c == nil || c.Start == nil && c.End == nil {
		return t
	}
	first, last := cmp.Or(c.Start, c.End), cmp.Or(c.End, c.Start)
	share := t.Sub(first.At).Seconds() / max(last.At.Sub(first.At).Seconds(), 1e-3)
	offset := first.Offset + (last.Offset-first.Offset)*min(max(share, 0), 1)
	return t.Add(-time.Duration(offset * float64(time.Second)).Round(time.Microsecond))
}

// Offset is one reading of the guest's clock.
type Offset struct {
	At          time.Time `json:"at"`
	Offset      float64   `json:"offset"`
	Uncertainty float64   `json:"uncertainty"`
}

// Source accounts for one file that was to be collected, or for a pattern that matched none.
type Source struct {
	Pattern  string    `json:"pattern,omitempty"`
	Path     string    `json:"path,omitempty"` // in the guest
	State    string    `json:"state"`          // collected, empty, absent, truncated, skipped or failed
	Size     int64     `json:"size"`           // in the guest
	Modified time.Time `json:"modified,omitzero"`
	Detail   string    `json:"detail,omitempty"`
	Copy     string    `json:"copy,omitempty"` // where the attempt holds a version that was copied during the run
}
