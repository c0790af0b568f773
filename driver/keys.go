package driver

import (
	"context"
	"errors"
	"strings"
	"time"

	"termarium/clients"
	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// notice is a notice of the profile, with what the session has seen of it.
type notice struct {
	clients.Notice
	tally   reading.Tally
	pending bool // its keys are yet to be sent
}

// Keys presses keys on whatever the screen shows: the plan has said that they are meant.
func (s *Session) Keys(ctx context.Context, keys []clients.Key) error {
	v, err := s.await(ctx, s.cfg.ReadyTimeout, func(v *reading.View) bool { return strings.TrimSpace(v.Text()) != "" })
	if errors.Is(err, errLate) {
		return s.late(v, s.cfg.ReadyTimeout, event.OriginClient, "the client drew nothing")
	} else if err != nil {
		return err
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = string(key)
	}
	s.emit(event.Keys{Keys: names})
	if v.Dialog != nil {
		s.markAnswered(v, choice{row: v.Dialog.Selected})
	}
	return s.pressAll(ctx, keys, s.typing.Gap)
}

func (s *Session) press(ctx context.Context, key clients.Key) error {
	return s.send(ctx, key.Bytes(s.current().Modes.ApplicationCursor))
}

// pressAll presses keys with a gap after each, so that the client does not take them for a paste.
func (s *Session) pressAll(ctx context.Context, keys []clients.Key, gap time.Duration) error {
	for _, key := range keys {
		if err := s.press(ctx, key); err != nil {
			return err
		}
		if err := s.pause(ctx, gap); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) pause(ctx context.Context, gap time.Duration) error {
	_, _, err := s.within(ctx, gap, func(*reading.View) bool { return false })
	return err
}

// pendingNotice returns a notice that is on the screen of an idle client and has not had its keys.
func (s *Session) pendingNotice(v *reading.View) *notice {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v.State == reading.Busy || v.State == reading.Asking || s.turn != nil && s.turn.submitted && !s.turn.MayBeOver(v) {
		return nil
	}
	for i := range s.notices {
		if n := &s.notices[i]; n.pending && len(n.tally.Showing) > 0 {
			return n
		}
	}
	return nil
}

// noticeWait is how long the client must have been idle before a notice gets its keys.
func (s *Session) noticeWait(v *reading.View) time.Duration {
	if v.State == reading.Ready && s.openTurn() == nil {
		return s.typing.Gap
	}
	return s.cfg.Profile.Screen.Settle + s.typing.Gap // after the turn has had its time to end
}

// dismiss sends a notice's keys, and none after it has gone.
func (s *Session) dismiss(ctx context.Context, n *notice) error {
	s.update(func() {
		n.pending = false
		n.tally.Dismissed()
	})
	showing := len(s.current().Find("", n.Match))
	for _, key := range n.Keys {
		if err := s.press(ctx, key); err != nil {
			return err
		}
		_, gone, err := s.within(ctx, mismatch, func(v *reading.View) bool { return len(v.Find("", n.Match)) < showing })
		if gone || err != nil {
			return err
		}
	}
	return nil
}
