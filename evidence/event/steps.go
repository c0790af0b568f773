package event

func init() { register(Phase{}, Treatment{}, Run{}, Loop{}, Failure{}, StepsEnd{}) }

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
	StepFailed       = "step-failed" // a command of the plan failed, or the rig could not do a step
	Budget           = "budget"      // the plan's cap on model requests or tokens was reached
)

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
	Command string `json:"command"`
	Status  int    `json:"status"`
	OK      bool   `json:"ok"`
	Output  string `json:"output"` // its last 64 KiB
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
	Reason string `json:"reason"`
	Detail string `json:"detail"`
	Screen string `json:"screen"` // the saved screen in the attempt, if there is one
}

// Type implements Body.
func (Failure) Type() string { return "failure" }

// StepsEnd says that the steps are over. What follows is the rig's own tidying, and belongs to no phase.
type StepsEnd struct{}

// Type implements Body.
func (StepsEnd) Type() string { return "steps.end" }
