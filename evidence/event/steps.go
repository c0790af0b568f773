package event

func init() { register(ServerAdded{}, Phase{}, Treatment{}, Run{}, Loop{}, Failure{}, StepsEnd{}) }

// Reasons for a failure, or for an attempt being invalid.
const (
	NotReady         = "not-ready"
	PromptMangled    = "prompt-mangled"
	NotSubmitted     = "not-submitted"
	UnansweredDialog = "unanswered-dialog"
	Timeout          = "timeout"
	ClientExited     = "client-exited"
	Precondition     = "precondition"
	ProviderError    = "provider-error"
	Quota            = "quota"
	MachineLost      = "machine-lost"
	CollectionFailed = "collection-failed"
	Interrupted      = "interrupted"
	StepFailed       = "step-failed"    // a command of the plan failed, or the rig could not do a step
	Budget           = "budget"         // the plan's cap on model requests or tokens was reached
	CostCap          = "cost-cap"       // the campaign's cap on its cost was reached
	HostFault        = "host-fault"     // the runner stalled, or the host was starved or out of memory or disk
	InstrumentGap    = "instrument-gap" // something may have happened that no event records
)

// Origins of a failure: whose doing it was. Only OriginClient can be a result.
const (
	OriginClient   = "client"
	OriginProfile  = "profile"  // the profile misread the client, or its keys did not do what it says
	OriginProvider = "provider" // the model, scripted or real
	OriginMachine  = "machine"  // the guest, its agent or the instruments attached to it
	OriginHost     = "host"
	OriginOperator = "operator" // the plan's own commands, conditions and caps, or whoever stopped the campaign
)

// Sets returns the constants that a field may hold, by the name in its `set` tag.
func Sets() map[string][]string {
	return map[string][]string{
		"reason": {
			NotReady, PromptMangled, NotSubmitted, UnansweredDialog, Timeout, ClientExited, Precondition, ProviderError, Quota,
			MachineLost, CollectionFailed, Interrupted, StepFailed, Budget, CostCap, HostFault, InstrumentGap,
		},
		"origin": {OriginClient, OriginProfile, OriginProvider, OriginMachine, OriginHost, OriginOperator},
	}
}

// Phase is the first event of a phase. A phase without one was never reached.
type Phase struct{}

// Type implements Body.
func (Phase) Type() string { return "phase" }

// Treatment marks the point from which the client's behaviour is the result.
type Treatment struct{}

// Type implements Body.
func (Treatment) Type() string { return "treatment" }

// Run says that a command of the plan ended in the guest.
type Run struct {
	Name     string `json:"name" set:"run"` // empty unless the step has one
	Command  string `json:"command"`
	Status   int    `json:"status"`
	OK       bool   `json:"ok"`
	Output   string `json:"output"`    // its last 64 KiB
	TimedOut bool   `json:"timed_out"` // it was killed at its time-out
}

// Type implements Body.
func (Run) Type() string { return "run" }

// Loop says that a pass of a repeat step began.
type Loop struct {
	Pass int `json:"pass"`
}

// Type implements Body.
func (Loop) Type() string { return "loop" }

// Failure says why the steps, or one pass of a loop, ended early.
type Failure struct {
	Reason string `json:"reason" set:"reason"`
	Origin string `json:"origin" set:"origin"`
	Detail string `json:"detail"`
	Screen string `json:"screen"` // the saved screen in the attempt, if there is one
	Prompt string `json:"prompt"` // the one that was to be submitted, if it was mangled or not taken
}

// Type implements Body.
func (Failure) Type() string { return "failure" }

// StepsEnd says that the steps are over. What follows is the rig's own tidying, and belongs to no phase.
type StepsEnd struct{}

// Type implements Body.
func (StepsEnd) Type() string { return "steps.end" }

// ServerAdded says that a step put a server in the client's configuration.
type ServerAdded struct {
	Server string `json:"server" set:"server"`
}

// Type implements Body.
func (ServerAdded) Type() string { return "add" }
