package verdict

import (
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
)

// Facts is what happened in an attempt, with no word on what it means.
type Facts struct {
	Stopped  bool // the campaign was told to stop
	Host     Host
	Failures []Failure // in order, each as Blame returned it
	Gaps     []string  // in which an instrument did not see all that happened
	Unmet    []Unmet

	Killed      []string // the client or servers that a signal ended, which the rig did not send
	NoServer    []string // the servers that never connected to a client that was prompted or failed
	IdleGates   []string // the globs of gates that fitted no listed tool
	Incomplete  []string // files and output that were cut off
	NoStimulus  string   // what the scripted model was to do, and did not
	MissedRule  string   // the rule of the script that text which the client added to a prompt kept from applying
	ContextCut  string   // why a request seems to have reached the model only in part
	CodeMode    string   // the tool through which the model could reach others from code
	RigAnswered string   // the client's decisions that the scripted model made
}

// Failure is why steps ended early, or why their evidence is not whole.
type Failure struct {
	Reason, Origin string // as in package event
	Detail         string
	Screen         string        // the saved screen in the attempt
	Prompt         string        // the one that was to be submitted, if that is what failed
	Waited         time.Duration // the length of the wait that ran out, if one did
	RetryAfter     time.Duration // what a provider at its quota asked for

	Phase     string
	Treated   bool // the treatment had begun
	KeepGoing bool // it came inside a loop that keeps going
}

func (f *Failure) Error() string { return f.Reason + ": " + f.Detail }

// Stopped returns the failure of an attempt whose campaign was told to stop.
func Stopped() *Failure {
	return &Failure{Reason: event.Interrupted, Origin: event.OriginOperator, Detail: "the campaign was stopped"}
}

// Circumstances is the state of the rig at the moment of a failure.
type Circumstances struct {
	Host         Host
	GuestLost    string        // why the guest does not answer
	ModelFault   string        // a reply that failed, or that the model still owes
	LostOfWait   time.Duration // how much of the wait that ran out the guest could not use
	OpenedBefore bool          // the client has been ready once in this attempt
}

// Scale is how many times longer things may take on a slow machine.
type Scale float64

// Of stretches a time to suit the machine.
func (s Scale) Of(d time.Duration) time.Duration { return share(d, max(1, float64(s))) }

// Window is the stretch of time over which Host.WorstWindow is taken, before the time scale stretches it.
const Window = 10 * time.Second

// Host is the health of the host so far.
type Host struct {
	Scale          Scale
	LongestStall   time.Duration // of the runner
	LongestSilence time.Duration // of a guest that then answered again
	WorstWindow    time.Duration // the most that other work took from the guest in any Window
	MemoryKills    int
	GuestFreeBytes *int64 // the least on the disk that holds the guest's files; nil if that is not known
}

// WorstShare returns WorstWindow as a share of a window.
func (h Host) WorstShare() float64 { return float64(h.WorstWindow) / float64(h.Scale.Of(Window)) }

// Unmet is a requirement of the plan that does not hold.
type Unmet struct {
	Phase   string // empty for the whole attempt
	Reached bool   // the phase began
	Faulty  bool   // the condition could not be evaluated
	Detail  string
}

// Verdict is what an attempt's facts mean.
type Verdict struct {
	Status         string
	Reason, Origin string // of an invalid attempt
	Detail, Screen string // also of the client's failure that ended a valid attempt's steps
	Caveats        []evidence.Caveat
	RetryAfter     time.Duration
	DiskFull       bool // no attempt can be valid until there is room
}
