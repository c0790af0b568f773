// Package verdict decides whether an attempt is valid. All the rules are in this file, and each is a pure function of
// the facts that facts.go describes.
//
// Only the client's own behaviour can be a result. What the rig did, or failed to do, makes the attempt invalid, and it
// is tried again. What the client did after the treatment is never tried again, since that would bias the study.
package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
)

// The limits of a healthy host. A slow machine's time scale stretches the first two.
const (
	// longestStall is how long the runner or the guest may stand still. No wait of the rig's counts such time, but the
	// client's own timers run on while its model and its servers do not answer.
	longestStall = 2 * time.Second
	// negligibleLoss is the time that a wait of any length may lose.
	negligibleLoss = 250 * time.Millisecond
	// mostLostOfWait is the share of a wait that may be lost to other work, if its running out is to be the client's doing.
	mostLostOfWait = 0.2
	// mostLostOfWindow is the share of any Window that may be lost, although no wait of the rig's ran out.
	mostLostOfWindow = 0.8
	leastFreeBytes   = 1 << 20
)

// Decide returns the verdict on an attempt. The first rule that applies gives the reason.
func Decide(facts Facts) Verdict {
	// A shutdown or a scheduler signals the client and the agent along with the runner, and they may be the first to go.
	if facts.Stopped && len(facts.Failures)+len(facts.Gaps)+len(facts.Killed) > 0 {
		return invalid(Stopped())
	}
	// A host in trouble can cause any other failure.
	if fault := HostFault(facts.Host); fault != nil {
		verdict := invalid(fault)
		verdict.DiskFull = facts.Host.diskFull()
		return verdict
	}
	for _, failure := range facts.Failures {
		if failure.IsResult() {
			continue
		}
		if failure.Reason == event.Timeout { // as of a wait for what the rule was to do
			failure.Detail = facts.withMissedRule(failure.Detail)
		}
		return invalid(&failure)
	}
	if len(facts.Gaps) > 0 {
		return invalid(&Failure{Reason: event.InstrumentGap, Origin: event.OriginMachine, Detail: facts.Gaps[0]})
	}
	for _, unmet := range facts.Unmet {
		if !slices.ContainsFunc(facts.Failures, unmet.explainedBy) {
			return invalid(&Failure{Reason: event.Precondition, Origin: event.OriginOperator, Detail: facts.withMissedRule(unmet.Detail)})
		}
	}
	return valid(facts)
}

// withMissedRule adds its likely cause to a detail that says what did not happen.
func (f Facts) withMissedRule(detail string) string {
	if detail == "" || f.MissedRule == "" {
		return detail
	}
	return detail + "; " + f.MissedRule
}

// IsResult reports whether the attempt stays valid in spite of a failure. It must be the client's own, and come after
// the treatment or inside a loop that keeps going.
func (f *Failure) IsResult() bool {
	return f.Origin == event.OriginClient && (f.Treated || f.KeepGoing)
}

// explainedBy reports whether a requirement may be unmet because the client failed after the treatment: in the
// requirement's own phase, or before it.
func (u Unmet) explainedBy(f Failure) bool {
	return f.Treated && !u.Faulty && (u.Phase == "" || u.Phase == f.Phase || !u.Reached)
}

// Blame finds the cause of a step's failure. Most faults of the rig first show as a client that hangs or exits, so each
// goes before the symptom.
func Blame(symptom Failure, seen Circumstances) Failure {
	because := func(reason, origin, detail string) Failure {
		symptom.Reason = reason
		symptom.Origin = origin
		symptom.Detail = detail
		symptom.Waited = 0
		return symptom
	}
	hostFault := HostFault(seen.Host)
	switch {
	case !evidence.UsesAttempt(symptom.Reason):
		return symptom
	case hostFault != nil:
		return because(hostFault.Reason, hostFault.Origin, hostFault.Detail)
	case seen.GuestLost != "":
		return because(event.MachineLost, event.OriginMachine, seen.GuestLost)
	case symptom.Reason == event.Budget:
		return symptom
	case seen.ModelFault != "":
		return because(event.ProviderError, event.OriginProvider, seen.ModelFault)
	case seen.LostOfWait > max(seen.Host.Scale.Of(negligibleLoss), share(symptom.Waited, mostLostOfWait)):
		return because(event.HostFault, event.OriginHost, fmt.Sprintf("a wait of %s ran out on a starved host, where other work took %s of it: %s",
			rounded(symptom.Waited), rounded(seen.LostOfWait), symptom.Detail))
	case symptom.Reason == event.NotReady && seen.OpenedBefore && (symptom.Treated || symptom.KeepGoing):
		// The profile has read this client as ready before, so it is the client that changed.
		return because(event.Timeout, event.OriginClient, symptom.Detail)
	}
	return symptom
}

// HostFault returns the trouble of a host on which nothing that the client did can be trusted, or nil.
func HostFault(h Host) *Failure {
	fault := func(format string, args ...any) *Failure {
		return &Failure{Reason: event.HostFault, Origin: event.OriginHost, Detail: fmt.Sprintf(format, args...)}
	}
	switch {
	case h.diskFull():
		return fault("the disk that holds the guest's files is full")
	case h.MemoryKills > 0:
		return fault("the kernel killed a process for want of memory")
	case h.LongestStall >= h.Scale.Of(longestStall):
		return fault("the runner stood still for %s: it was stopped or suspended, or its writes stalled", rounded(h.LongestStall))
	case h.LongestSilence >= h.Scale.Of(longestStall):
		return &Failure{Reason: event.MachineLost, Origin: event.OriginMachine, Detail: "the guest did not answer for " + rounded(h.LongestSilence).String()}
	case h.WorstWindow > share(h.Scale.Of(Window), mostLostOfWindow):
		return fault("the host was starved: other work took %s out of %s from the guest", rounded(h.WorstWindow), h.Scale.Of(Window))
	}
	return nil
}

func (h Host) diskFull() bool { return h.GuestFreeBytes != nil && *h.GuestFreeBytes < leastFreeBytes }

func invalid(f *Failure) Verdict {
	return Verdict{Status: evidence.Invalid, Reason: f.Reason, Origin: f.Origin, Detail: f.Detail, Screen: f.Screen, RetryAfter: f.RetryAfter}
}

// valid returns the verdict on an attempt that counts, with all that a reader must know about it.
func valid(facts Facts) Verdict {
	verdict := Verdict{Status: evidence.Valid}
	var cuts []string
	for _, failure := range facts.Failures {
		cuts = append(cuts, failure.Error())
		if !failure.KeepGoing {
			verdict.Detail = failure.Error()
			verdict.Screen = failure.Screen
		}
	}
	for _, caveat := range []evidence.Caveat{
		{Kind: evidence.CaveatCutShort, Detail: summary(cuts)},
		{Kind: evidence.CaveatNoStimulus, Detail: facts.withMissedRule(facts.NoStimulus)},
		{Kind: evidence.CaveatRigAnswered, Detail: facts.RigAnswered},
		{Kind: evidence.CaveatKilled, Detail: summary(facts.Killed)},
		{Kind: evidence.CaveatNoServer, Detail: summary(facts.NoServer)},
		{Kind: evidence.CaveatIdleGate, Detail: summary(facts.IdleGates)},
		{Kind: evidence.CaveatIncomplete, Detail: summary(facts.Incomplete)},
		{Kind: evidence.CaveatContextCut, Detail: facts.ContextCut},
		{Kind: evidence.CaveatCodeMode, Detail: facts.CodeMode},
	} {
		if caveat.Detail != "" {
			verdict.Caveats = append(verdict.Caveats, caveat)
		}
	}
	return verdict
}

// summary joins the first few of some details.
func summary(details []string) string {
	const most = 3
	if len(details) <= most {
		return strings.Join(details, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(details[:most], "; "), len(details)-most)
}

func share(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

func rounded(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }
