package model

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// instant is how long a reply may take without the client having waited for it.
	instant = 100 * time.Millisecond
	// reaction is how long after the rig's keys a client may still be dropping a request because of them.
	reaction = time.Second
	// A model that took less than one part in negligible of a wait did not make it run out.
	negligible = 10
)

// question is what a retry has in common with the request that failed.
type question struct {
	purpose string // empty in the conversation
	text    [sha256.Size]byte
	results int // of calls since the prompt: a client that goes on from half a reply has not retried
}

// debt is a request whose answer matters to the client. The account's lock guards it.
type debt struct {
	number       int // 0 for a count of tokens or the list of models
	question     question
	began, ended time.Time // ended is zero while the reply is owed
	scripted     bool
	delay        time.Duration // the script's
	failure      string
	final        bool // the next turn has begun, so no request can be a retry of it
	background   bool // it may outlast its turn, as a background agent's does
}

func (d *debt) owed() bool { return d.ended.IsZero() }

func (d *debt) until(now time.Time) time.Time {
	if d.owed() {
		return now
	}
	return d.ended
}

// slow reports whether the model kept the client waiting. A script takes only its delay, however busy the host is.
func (d *debt) slow(now time.Time) bool {
	if d.scripted {
		return d.delay >= instant
	}
	return d.until(now).Sub(d.began) >= instant
}

func (d *debt) describe(problem string) string {
	if d.number == 0 {
		return "a request for a count of tokens or for the list of models: " + problem
	}
	return fmt.Sprintf("model request %d: %.500s", d.number, problem)
}

func (d *debt) waited(now time.Time) time.Duration {
	return d.until(now).Sub(d.began).Round(instant)
}

func (d *debt) unanswered(now time.Time) string {
	return d.describe(fmt.Sprint("the model had not finished its reply after ", d.waited(now)))
}

// account keeps what the model owes the client and what it failed to give. From that it says when the model is to blame.
type account struct {
	mu           sync.Mutex
	debts        []*debt
	answered     map[question]int // the number of the latest request that got a good reply
	interrupting int              // how many steps are at it
	interrupted  time.Time        // when that last ended
}

func (a *account) open(d *debt) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.debts = append(a.debts, d)
}

func (a *account) delay(d *debt, delay time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	d.delay = delay
}

// postpone takes a wait for a rate limit off the time that a reply has taken.
func (a *account) postpone(d *debt, wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	d.began = d.began.Add(wait)
}

// settle ends a debt, with a good reply if there is no problem.
func (a *account) settle(d *debt, problem string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if d.owed() {
		d.ended = time.Now()
	}
	if problem == "" {
		a.answered[d.question] = max(a.answered[d.question], d.number)
	} else {
		d.failure = d.describe(problem)
	}
}

// drop ends a debt whose client has left. Unless there was another reason to leave, it gave up on a slow model.
func (a *account) drop(d *debt, otherReason bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	d.ended = now
	if d.slow(now) && !otherReason && !d.background && !a.excused(now) {
		d.failure = d.describe(fmt.Sprint("the client gave up after waiting ", d.waited(now), " for the reply"))
	}
}

func (a *account) excused(now time.Time) bool {
	return a.interrupting > 0 || now.Sub(a.interrupted) < reaction
}

func (a *account) madeGood(d *debt) bool { return !d.final && a.answered[d.question] > d.number }

// beginTurn keeps a prompt that is given again from passing for a retry of an earlier turn's failure.
func (a *account) beginTurn() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range a.debts {
		d.final = d.failure != "" && !a.madeGood(d)
	}
}

// release lets the conversation's requests that are under way outlast their turn.
func (a *account) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range a.debts {
		if d.owed() && d.question.purpose == "" {
			d.background = true
		}
	}
}

// Interrupting says that the rig is about to press keys or close the client, until done is called. A reply that is still
// under way then, or that the client drops, is no failure of the model's.
func (m *Model) Interrupting() (done func()) {
	m.turn.forget()
	a := &m.account
	a.mu.Lock()
	defer a.mu.Unlock()
	a.interrupting++
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.interrupting--
		a.interrupted = time.Now()
	}
}

// Unrecovered is asked when a turn has ended. It describes a request that failed, or that the client gave up on, and
// that no retry has made good; or one whose reply has still not come. The attempt is then a provider error.
//
// A failure is entered before the client can see it, so a turn cannot end first.
func (m *Model) Unrecovered() string {
	if m.turn.wasAnswered() {
		m.account.release()
	}
	a := &m.account
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	for _, d := range slices.Backward(a.debts) {
		switch {
		case a.madeGood(d):
		case d.failure != "":
			return d.failure
		case d.owed() && d.slow(now) && !d.background && !a.excused(now):
			return d.unanswered(now)
		}
	}
	return ""
}

// Owed says why the model is to blame that a wait, which ends now, ran out. It returns "" if the client had its time.
func (m *Model) Owed(wait time.Duration) string {
	a := &m.account
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	start := now.Add(-wait)
	var slow []*debt
	for _, d := range a.debts {
		switch {
		case d.until(now).Before(start), d.owed() && d.began.Before(start) && a.madeGood(d):
			// It belongs to an earlier wait.
		case d.failure != "":
			return d.failure
		case d.slow(now) && d.owed():
			return d.unanswered(now)
		case d.slow(now):
			slow = append(slow, d)
		}
	}
	// The client has had its time if the model's last slow reply is longer ago than all of them took.
	taken, last := timeTaken(slow, start)
	if taken > wait/negligible && taken > now.Sub(last) {
		return fmt.Sprintf("the model took %s of a wait of %s", taken.Round(instant), wait.Round(instant))
	}
	return ""
}

// timeTaken returns for how long after start at least one of the settled debts was owed, and when the last one ended.
func timeTaken(debts []*debt, start time.Time) (taken time.Duration, last time.Time) {
	slices.SortFunc(debts, func(a, b *debt) int { return a.began.Compare(b.began) })
	last = start
	for _, d := range debts {
		if d.ended.After(last) {
			taken += min(d.ended.Sub(d.began), d.ended.Sub(last))
			last = d.ended
		}
	}
	return taken, last
}
