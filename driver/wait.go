package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"termarium/clients"
	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

const forever = time.Duration(math.MaxInt64 / 2)

var (
	errLate    = errors.New("the time is up")
	errStopped = errors.New("stopped at a dialog")
)

// await returns the first view for which done holds. It ends early when the client or the rig does, and with errLate
// at the limit.
func (s *Session) await(ctx context.Context, limit time.Duration, done func(*reading.View) bool) (*reading.View, error) {
	deadline := s.now().Add(limit)
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		if err := ctx.Err(); err != nil {
			return s.current(), err
		}
		isLastLook := !s.now().Before(deadline)
		v, err := s.look()
		s.looked = v
		s.wake = deadline
		if err != nil || done(v) {
			return v, err
		}
		if isLastLook {
			return v, errLate
		}
		timer.Reset(s.sleepFor(s.wake))
		select {
		case <-s.changed:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}

// within is await for a thing that may well not happen.
func (s *Session) within(ctx context.Context, patience time.Duration, done func(*reading.View) bool) (*reading.View, bool, error) {
	v, err := s.await(ctx, s.scaled(patience), done)
	if errors.Is(err, errLate) {
		return v, false, nil
	}
	return v, err == nil, err
}

// look returns the current view, and what stops the session from going on.
func (s *Session) look() (*reading.View, error) {
	s.mu.Lock()
	now := s.shared
	s.limit = nil
	s.mu.Unlock()
	switch {
	case now.fault != nil:
		return now.view, now.fault
	case now.limit != nil && !now.closing:
		return now.view, s.fail(now.limit, event.OriginProvider, event.Quota, "the client says: "+now.limit.LineFrom(now.limitRow))
	case now.exited && now.closing:
		return now.view, &Error{Reason: event.ClientExited, Detail: "the client was closed", Origin: event.OriginClient}
	case now.exited:
		return now.view, s.fail(now.view, event.OriginClient, event.ClientExited, fmt.Sprintf("the client ended with status %d", now.status))
	}
	return now.view, nil
}

func (s *Session) wakeIn(d time.Duration) {
	if at := s.now().Add(d); at.Before(s.wake) {
		s.wake = at
	}
}

// attend is await for a client that is left to itself. It fails if the client has ignored an answer.
func (s *Session) attend(ctx context.Context, limit time.Duration, done func(*reading.View) bool) (*reading.View, error) {
	v, err := s.respond(ctx, limit, done)
	if err != nil && !errors.Is(err, errLate) {
		return v, err
	}
	return v, cmp.Or(s.awaitEffect(ctx), err)
}

// respond is await that answers dialogs, and dismisses notices when the client is idle. Once it has begun to press keys
// for either, it finishes even if ctx ends.
func (s *Session) respond(ctx context.Context, limit time.Duration, done func(*reading.View) bool) (*reading.View, error) {
	if limit < forever {
		slog.Debug("watching the screen", "limit", limit)
	}
	deadline := s.now().Add(limit)
	for {
		var dialog streak[string]
		var idle streak[*notice]
		var act func(context.Context, *reading.View) error
		v, err := s.await(ctx, deadline.Sub(s.now()), func(v *reading.View) bool {
			pending := s.pendingNotice(v)
			switch {
			case done(v):
				return true
			case s.isClosing():
			case s.isSettled(v, &dialog):
				act = s.answerDialog
			case idle.lasted(s, pending, s.noticeWait(v)):
				act = func(ctx context.Context, _ *reading.View) error { return s.dismiss(ctx, pending) }
			}
			return act != nil
		})
		if err == nil && act != nil {
			err = act(context.WithoutCancel(ctx), v)
		}
		if err != nil || act == nil {
			return v, err
		}
		if !s.now().Before(deadline) {
			return s.current(), errLate
		}
	}
}

// Ready waits until the client can take a prompt. After a stop at a dialog, it goes on from there.
func (s *Session) Ready(ctx context.Context) error {
	_, err := s.ready(ctx)
	return unlessStopped(err)
}

func unlessStopped(err error) error {
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}

func (s *Session) ready(ctx context.Context) (*reading.View, error) {
	if t := s.openTurn(); t != nil {
		if err := s.finish(ctx, t); err != nil {
			return nil, err
		}
	}
	hold := time.Duration(0)
	if !s.wasReady {
		hold = firstReady
	}
	var ready streak[bool]
	v, err := s.attend(ctx, s.cfg.ReadyTimeout, func(v *reading.View) bool {
		return ready.lasted(s, v.State == reading.Ready && s.pendingNotice(v) == nil, hold)
	})
	if errors.Is(err, errLate) {
		return v, s.overdue(v, s.cfg.ReadyTimeout, fmt.Sprintf("the client was not ready within %s", s.cfg.ReadyTimeout))
	}
	if err == nil {
		s.wasReady = true
		s.unfinished = nil
	}
	return v, err
}

// Watch attends to the client while the plan does something else. When ctx ends, it finishes any answer that it has
// begun, sees the client take it, and returns nil.
func (s *Session) Watch(ctx context.Context) error {
	for {
		_, err := s.attend(ctx, forever, func(*reading.View) bool { return false })
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return s.awaitEffect(context.WithoutCancel(ctx))
		}
		if !errors.Is(err, errStopped) {
			return err
		}
		if _, err := s.await(ctx, forever, func(v *reading.View) bool { return v.Dialog == nil || v.Dialog.Key != s.stopped }); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// Expect waits until a pattern is on the screen. A timeout of 0 stands for that of a turn.
func (s *Session) Expect(ctx context.Context, pattern clients.Pattern, timeout time.Duration) error {
	if timeout == 0 {
		timeout = s.cfg.TurnTimeout
	}
	v, err := s.attend(ctx, timeout, func(v *reading.View) bool { return v.Has(pattern) })
	if failure, ok := errors.AsType[*Error](err); ok && failure.Reason == event.ClientExited && v.Has(pattern) {
		return nil
	}
	if errors.Is(err, errLate) {
		return s.late(v, timeout, event.OriginClient, fmt.Sprintf("'%s' did not show within %s", pattern.Match, timeout))
	}
	return unlessStopped(err)
}
