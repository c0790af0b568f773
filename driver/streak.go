package driver

import (
	"time"

	"termarium/driver/internal/reading"
)

// streak tells for how long a reading has stayed the same. A redraw that is caught halfway does not break it.
type streak[T comparable] struct {
	spans map[T]*span
}

type span struct {
	since time.Time
	// When another reading took its place, and when one in a known state did.
	left, known time.Time
}

// lasted reports whether a value has been seen for d, and else has the waiting call look again by then. The zero value
// of T never lasts.
func (k *streak[T]) lasted(s *Session, value T, d time.Duration) bool {
	now := s.now()
	for seen, span := range k.spans {
		switch {
		case s.hasPassed(span.left, torn) || s.hasPassed(span.known, flicker):
			delete(k.spans, seen)
		case seen == value:
			span.left, span.known = time.Time{}, time.Time{}
		default:
			span.interrupt(s.looked, now)
		}
	}
	var none T
	if value == none {
		return false
	}
	if k.spans == nil {
		k.spans = map[T]*span{}
	}
	if k.spans[value] == nil {
		k.spans[value] = &span{since: now}
	}
	left := s.scaled(d) - now.Sub(k.spans[value].since)
	if left > 0 {
		s.wakeIn(left)
	}
	return left <= 0
}

// interrupt notes that a view shows something else.
func (s *span) interrupt(v *reading.View, now time.Time) {
	if s.left.IsZero() {
		s.left = now
	}
	if s.known.IsZero() && v.State != reading.Unknown {
		s.known = now
	}
}
