package recorder

import (
	"fmt"
	"log/slog"
	"time"

	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/verdict"
)

const maxEventBytes = 24 << 20

var errTooManyEvents = verdict.Failure{Reason: event.Budget, Origin: event.OriginOperator, Detail: "the attempt's events passed the limit of 24 MiB"}

// Emit is the sink of all instruments.
func (r *Recorder) Emit(body event.Body) {
	slog.Debug("event", "type", body.Type(), "attempt", r.config.Draft.Dir)
	body, inPhase := r.note(body)
	r.bytes.Add(-uncounted(body))
	r.add(func() {
		if inPhase {
			r.timeline.Add(body)
		} else {
			r.timeline.AddAt(time.Now(), "", body)
		}
	})
}

// EmitPast records an event that happened earlier.
func (r *Recorder) EmitPast(at time.Time, body event.Body) {
	r.add(func() { r.timeline.AddPast(at, body) })
}

// Enter begins a phase, with body as its first event.
func (r *Recorder) Enter(phase string, body event.Body) {
	r.mu.Lock()
	r.phase = phase
	r.reached[phase] = true
	r.mu.Unlock()
	r.add(func() { r.timeline.Enter(phase, body) })
}

func (r *Recorder) add(write func()) {
	if r.timeline != nil {
		r.config.Writing(write)
		r.Wrote(r.timeline.Err())
	}
}

// Phase returns the phase that has begun last.
func (r *Recorder) Phase() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.phase
}

// observe keeps a line of the timeline for conditions, and tells a waiting step of it.
func (r *Recorder) observe(line []byte) {
	r.bytes.Add(int64(len(line)))
	if r.Room() < 0 {
		r.config.Abort(new(errTooManyEvents))
	} else if err := r.events.Append(line); err != nil {
		r.config.Abort(err)
	}
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Room returns how many more bytes of events the attempt may have.
func (r *Recorder) Room() int64 { return maxEventBytes - r.bytes.Load() }

// Changed holds a token when there are new events.
func (r *Recorder) Changed() <-chan struct{} { return r.changed }

// Holds tests a condition against the events of the current phase.
func (r *Recorder) Holds(condition plans.Condition) (bool, error) {
	return r.events.Holds(condition, r.Phase())
}

// Chosen returns the files that have no `when`, or one that holds.
func (r *Recorder) Chosen(files yamlfile.Map[plans.File]) (yamlfile.Map[plans.File], error) {
	return r.events.Chosen(files)
}

// Report adds what the timeline shows to an attempt's facts. It is called after Close.
func (r *Recorder) Report(facts *verdict.Facts, spec *plans.Spec) {
	if r.Room() < 0 {
		facts.Failures = append(facts.Failures, errTooManyEvents)
	}
	for _, requirement := range spec.Require {
		if unmet := r.test(requirement); unmet.Detail != "" {
			facts.Unmet = append(facts.Unmet, unmet)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes.report(facts, spec.Serving)
}

// test leaves the Detail empty if the requirement is met.
func (r *Recorder) test(requirement plans.Requirement) verdict.Unmet {
	phase, when := requirement.Phase, requirement.When
	unmet := verdict.Unmet{Phase: phase.Value, Reached: phase.Value == "" || r.reached[phase.Value]}
	if !unmet.Reached {
		unmet.Detail = fmt.Sprintf("%s: the phase %q was not reached", phase.Pos, phase.Value)
		return unmet
	}
	met, err := r.events.Holds(when, phase.Value)
	if err != nil {
		unmet.Faulty = true
		unmet.Detail = err.Error()
	} else if !met {
		unmet.Detail = fmt.Sprintf("%s: not met: %s", when.Pos, when.Value)
	}
	return unmet
}
