package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// answer is a dialog that got its keys. A slow client may show it for a while yet, and must not get them again.
type answer struct {
	view    *reading.View
	row     int    // the chosen option
	meaning string // empty for the plan's own keys, which need not close the dialog
	at      time.Time

	left     bool // some frame since has lacked it
	replaced bool // one of those was ready or busy, so it was no redraw caught halfway
	gone     span // since when the frames have lacked it
}

// denials are the meanings that grant nothing.
var denials = []string{"deny", "cancel", "decline", "reject", "no"}

func (s *Session) markAnswered(v *reading.View, c choice) {
	s.stopped = ""
	s.update(func() {
		s.answer = &answer{view: v, row: c.row, meaning: c.meaning, at: s.now()}
		s.askingSince = time.Time{}
		s.reader.Answered(v)
		if s.turn != nil && slices.Contains(denials, c.meaning) {
			s.turn.denied = true
		}
	})
}

// forgetAnswer says that the dialog on the screen is a new question, however like the last one it looks.
func (s *Session) forgetAnswer() { s.update(func() { s.answer = nil }) }

// observeAnswer forgets the last answer once its dialog has gone for longer than a redraw takes.
func (s *Session) observeAnswer(v *reading.View, now time.Time) {
	a := s.answer
	switch {
	case s.hasPassed(a.gone.left, torn) || s.hasPassed(a.gone.known, redraw) || v.Dialog != nil && v.Dialog.Question() != a.view.Dialog.Question():
		s.answer = nil
	case v.Dialog == nil:
		a.left = true
		a.replaced = a.replaced || v.State != reading.Unknown
		a.gone.interrupt(v, now)
	default:
		a.gone = span{}
	}
}

// isChanged reports whether the answered dialog is drawn with its highlight put back, or with other options or words.
func (a *answer) isChanged(v *reading.View) bool {
	was := a.view.Dialog
	moved := v.Dialog.Selected != was.Selected && v.Dialog.Selected != a.row
	return moved || v.Dialog.Key != was.Key || v.PreambleWords() != a.view.PreambleWords()
}

// askedAnew returns the sign that the answered dialog is a new question, and how long that sign must stay the same. With
// no sign, the client is slow or has ignored the keys.
func (a *answer) askedAnew(v *reading.View) (sign string, hold time.Duration) {
	switch {
	case a.isChanged(v):
		return "changed " + v.PreambleWords(), askedAgain
	case a.replaced || a.meaning == "":
		return "back", askedAlike
	case v.Preamble() != a.view.Preamble(): // in a number, as in "2 of 3"; a clock does not stay the same for long enough
		return "counted " + v.Preamble(), askedAlike
	}
	return "", 0
}

// isSettled reports whether a view shows a new dialog that has stayed long enough to be answered.
func (s *Session) isSettled(v *reading.View, k *streak[string]) bool {
	if v.Dialog == nil {
		if v.State != reading.Unknown {
			s.stopped = ""
		}
		return k.lasted(s, "", 0)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fmt.Sprint(v.Dialog.Key, v.Dialog.Selected, v.Dialog.ShowsHighlight())
	if s.answer == nil {
		return k.lasted(s, key, v.Dialog.Settle)
	}
	sign, hold := s.answer.askedAnew(v)
	if sign == "" {
		return k.lasted(s, "", 0)
	}
	return k.lasted(s, key+sign, max(hold, v.Dialog.Settle))
}

func (s *Session) lastAnswer() *answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answer
}

// awaitEffect sees the last answer take effect: its dialog goes, or is asked anew. A step must not end before that, since
// the timeline would hold an answer that the client may never have taken.
func (s *Session) awaitEffect(ctx context.Context) error {
	a := s.lastAnswer()
	if a == nil || a.meaning == "" || s.isClosing() {
		return nil
	}
	var hidden streak[bool]
	var anew streak[string]
	limit := max(s.scaled(unheeded)-s.since(a.at), s.scaled(askedAlike+torn))
	v, err := s.await(ctx, limit, func(v *reading.View) bool {
		isGone := hidden.lasted(s, v.Dialog == nil, torn) || v.Dialog == nil && v.State != reading.Unknown
		return isGone || s.lastAnswer() != a || s.isSettled(v, &anew)
	})
	switch {
	case err != nil && !errors.Is(err, errLate):
		return err
	case v.Dialog == nil:
		return nil
	case err == nil:
		s.forgetAnswer()
		return nil
	}
	detail := fmt.Sprintf("the %s dialog stayed on the screen after the keys for %s", v.Dialog.Kind, a.meaning)
	return s.failAfter(v, s.since(a.at), event.OriginProfile, event.UnansweredDialog, detail)
}
