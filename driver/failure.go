package driver

import (
	"fmt"
	"time"

	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// Error is a failure that the screen shows, as opposed to one of the terminal or the recording.
type Error struct {
	Reason string // one of the reasons in package event
	Detail string
	Screen string        // the name that SaveScreen gave
	Origin string        // one of the origins in package event
	Waited time.Duration // the length of the wait that ran out, if one did
}

func (e *Error) Error() string { return e.Reason + ": " + e.Detail }

// fail returns a failure, with the screen that shows it.
func (s *Session) fail(v *reading.View, origin, reason, detail string) error {
	return s.failAfter(v, 0, origin, reason, detail)
}

// failAfter is fail for a wait that ran out.
func (s *Session) failAfter(v *reading.View, waited time.Duration, origin, reason, detail string) error {
	return &Error{Reason: reason, Detail: detail, Screen: s.save(reason, v), Origin: origin, Waited: waited}
}

// late returns the failure for a time limit. Until a client has been ready once, nothing shows that the profile fits it.
func (s *Session) late(v *reading.View, limit time.Duration, origin, what string) error {
	detail := fmt.Sprintf("%s; the screen reads as %s: %s", what, v.State, v.Reason)
	if !s.wasReady {
		return s.failAfter(v, limit, event.OriginProfile, event.NotReady, detail)
	}
	return s.failAfter(v, limit, origin, event.Timeout, detail)
}

// overdue returns the failure for a client that did not become idle in time. That is the client's doing only if it is
// seen at work, or frozen. If it seems to wait for input, the profile has failed to read it.
func (s *Session) overdue(v *reading.View, limit time.Duration, what string) error {
	if sign := s.signOfWaiting(v, limit); sign != "" {
		return s.late(v, limit, event.OriginProfile, what+", yet "+sign)
	}
	return s.late(v, limit, event.OriginClient, what)
}

// signOfWaiting returns what suggests that the client waits for input, or nothing.
func (s *Session) signOfWaiting(v *reading.View, limit time.Duration) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case v.State == reading.Asking && !s.askingSince.IsZero() && s.since(s.askingSince) > min(limit/2, s.scaled(unheeded)):
		return "its dialog never came to rest for an answer"
	case v.State == reading.Asking: // it has only just asked, or asks again and again
		return ""
	case v.HasUnreadQuestion():
		return "the client seems to ask a question that the profile cannot read"
	case v.State == reading.Busy:
		return ""
	case s.unfinished == nil:
		return "the client is not busy"
	case v.State == reading.Ready:
		return "the client is ready; screen.turn_end or screen.reply may have missed the end, or the profile needs screen.turn_end_optional"
	case s.unfinished.SeemsOver(v):
		return "the client seems to have finished; screen.ready may have missed that"
	}
	return ""
}
