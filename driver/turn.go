package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// PromptOptions are the choices of one prompt.
type PromptOptions struct {
	Meant   bool          // text that the client treats specially is wanted
	Timeout time.Duration // for the turn, in place of the session's
}

// turn is a prompt after its Enter.
type turn struct {
	*reading.Turn
	entered   *reading.View
	record    event.Body // emitted once it is seen to be submitted
	submitted bool
	denied    bool // a dialog in it was answered with a denial
	timeout   time.Duration
}

// hasLeft is Submitted, but that only a command counts as submitted for opening a menu. After a prompt, that is a list of
// completions.
func (t *turn) hasLeft(v *reading.View) (left, acted bool) {
	if _, isPrompt := t.record.(event.Prompt); isPrompt && t.OpenedMenu(v) {
		return false, false
	}
	return t.Submitted(v)
}

// Prompt waits until the client is ready, submits text, and returns when the turn is over.
func (s *Session) Prompt(ctx context.Context, text string, options PromptOptions) error {
	t, err := s.submit(ctx, text, options.Meant, func(text, verified string) event.Body { return event.Prompt{Text: text, Verified: verified} })
	if err != nil {
		return err
	}
	t.timeout = cmp.Or(options.Timeout, t.timeout)
	return unlessStopped(s.finish(ctx, t))
}

// Command submits a command of the client's own, such as /mcp. It returns when the client has stopped working on it,
// whatever the screen then shows.
func (s *Session) Command(ctx context.Context, text string) error {
	t, err := s.submit(ctx, text, true, commandEvent)
	if err != nil {
		return err
	}
	defer s.update(func() { s.turn = nil })
	_, err = s.follow(ctx, t, func(v *reading.View) (reading.Progress, time.Duration) {
		if v.State == reading.Busy || v.State == reading.Asking {
			return reading.Going, 0
		}
		return reading.Idle, s.cfg.Profile.Screen.Settle
	})
	return unlessStopped(err)
}

func commandEvent(text, _ string) event.Body { return event.Command{Text: text} }

// Taken says that the client is acting on a prompt, as a request to its model shows sooner than its screen does. If a
// prompt has had its Enter, its event comes now, and so before that of the request. It may be called at any time.
func (s *Session) Taken() {
	s.update(func() {
		if s.turn != nil {
			s.markSubmitted(s.turn)
		}
	})
}

// markSubmitted records a prompt once. The caller holds the lock.
func (s *Session) markSubmitted(t *turn) {
	if !t.submitted && !s.closing {
		s.emit(t.record)
	}
	t.submitted = true
}

func (s *Session) openTurn() *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn
}

// finish waits for the end of a prompt's turn. Unless it fails for good, a later call can go on waiting.
func (s *Session) finish(ctx context.Context, t *turn) error {
	v, err := s.follow(ctx, t, func(v *reading.View) (reading.Progress, time.Duration) {
		progress, hold := s.progress(t, v)
		if progress != reading.Going && t.Fault(v) != "" { // opencode, for one, draws a turn's end before its answer
			hold = max(hold, response)
		}
		return progress, hold
	})
	if errors.Is(err, errStopped) || ctx.Err() != nil && err != nil {
		return err
	}
	s.update(func() { s.turn = nil })
	if err != nil {
		return err
	}
	s.unfinished = nil
	if fault := t.Fault(v); fault != "" && !s.modelRefused() {
		return s.fail(v, event.OriginProvider, event.ProviderError, "the turn ended on "+fault)
	}
	s.emit(event.TurnEnd{})
	return nil
}

func (s *Session) modelRefused() bool { return s.cfg.ModelRefused != nil && s.cfg.ModelRefused() }

// progress returns how far a turn has come, and for how long that must hold before the turn is over.
func (s *Session) progress(t *turn, v *reading.View) (reading.Progress, time.Duration) {
	cues := &s.cfg.Profile.Screen
	holds := map[reading.Progress]time.Duration{reading.Ended: redraw, reading.Idle: cues.Settle, reading.Silent: max(cues.Settle, response)}
	s.mu.Lock()
	progress, unmarked, denied := t.Progress(v), t.UnmarkedProgress(v), t.denied
	s.mu.Unlock()
	if progress != reading.Going || unmarked == reading.Going || !cues.TurnEndOptional && !denied && !s.modelRefused() {
		return progress, holds[progress]
	}
	// The line that ends a turn is missing, and may stay so. But Codex, for one, looks ready while its answer streams in.
	switch {
	case s.cfg.ModelIdle != nil && !s.cfg.ModelIdle():
		s.wakeIn(torn)
		return reading.Going, 0
	case s.cfg.ModelIdle == nil && !cues.TurnEndOptional:
		return unmarked, max(cues.Settle, unmarkedEnd)
	}
	return unmarked, holds[unmarked]
}

// repeatEnter presses Enter once more, if the profile allows it and the client is seen to have made nothing of the first.
func (s *Session) repeatEnter(ctx context.Context, t *turn) error {
	if !s.typing.EnterAgain {
		return nil
	}
	var ignored streak[bool]
	again := false
	_, _, err := s.within(ctx, unsubmitted, func(v *reading.View) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		left, _ := t.hasLeft(v)
		again = !t.submitted && ignored.lasted(s, t.Ignored(v, t.entered), askedAgain)
		return again || t.submitted || left && v.State != reading.Unknown
	})
	if err != nil || !again {
		return err
	}
	return s.press(ctx, "enter")
}

// follow sees a prompt submitted, and then attends to the client until the turn's progress has held for as long as it must.
func (s *Session) follow(ctx context.Context, t *turn, progressOf func(*reading.View) (reading.Progress, time.Duration)) (*reading.View, error) {
	s.unfinished = t
	if err := s.repeatEnter(ctx, t); err != nil {
		return s.current(), err
	}
	var gone, stuck streak[bool]
	var over streak[reading.Progress]
	var progress reading.Progress
	var hold time.Duration
	gaveUp := false
	done := func(v *reading.View) bool {
		s.mu.Lock()
		isStuck := t.Stuck(v)
		if !t.submitted {
			if left, acted := t.hasLeft(v); gone.lasted(s, left, redraw) || acted {
				s.markSubmitted(t)
			}
		}
		submitted := t.submitted
		s.mu.Unlock()
		gaveUp = stuck.lasted(s, isStuck, unsubmitted)
		progress, hold = progressOf(v)
		return over.lasted(s, progress, hold) && submitted || gaveUp
	}
	v, err := s.attend(ctx, t.timeout, done)
	if errors.Is(err, errLate) && progress != reading.Going { // the end came in time, and has yet to hold
		v, err = s.attend(ctx, s.scaled(hold), done)
	}
	s.mu.Lock()
	left, _ := t.hasLeft(v)
	waits := t.Stuck(v) || !t.submitted
	s.mu.Unlock()
	switch late := errors.Is(err, errLate); {
	case gaveUp:
		return v, s.notSubmitted(v, s.scaled(unsubmitted))
	case late && waits:
		return v, s.notSubmitted(v, t.timeout)
	case late:
		return v, s.overdue(v, t.timeout, fmt.Sprintf("the turn did not end within %s", t.timeout))
	case err != nil && left: // it may have gone in just before the failure
		s.update(func() { s.markSubmitted(t) })
	}
	return v, err
}

func (s *Session) notSubmitted(v *reading.View, waited time.Duration) error {
	return s.failAfter(v, waited, event.OriginProfile, event.NotSubmitted, "after Enter the prompt stayed in the composer or in the client's queue, or only opened a menu")
}
