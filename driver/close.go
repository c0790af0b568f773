package driver

import (
	"context"
	"fmt"
	"syscall"

	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// Close ends the client and every process that it started. The profile's quit is used only on a ready screen; any other
// gets signals and no key. The error is one of the rig.
func (s *Session) Close(ctx context.Context) error {
	if isClosed(s.closed) {
		return nil
	}
	var idle bool
	s.update(func() { s.closing, idle = true, s.turn == nil && s.view.State == reading.Ready })
	if idle && s.wasReady && s.quit(ctx) {
		s.awaitClosed(ctx, s.term.Done(), quitting)
	}
	if !isClosed(s.term.Done()) {
		s.endBy(event.EndedBySIGTERM)
		if s.term.Signal(ctx, syscall.SIGTERM) == nil {
			s.awaitClosed(ctx, s.term.Done(), terminating)
		}
	}
	if !isClosed(s.term.Done()) {
		s.endBy(event.EndedBySIGKILL)
	}
	err := s.term.Kill(ctx)
	if err == nil {
		select {
		case <-s.ended:
		case <-ctx.Done():
		}
	}
	close(s.closed)
	_ = s.term.Close() // every process has ended, or the machine is out of reach
	<-s.drained
	<-s.ended
	if err != nil {
		return fmt.Errorf("ending the client's processes: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fault
}

// quit asks a ready client to end, and reports whether it could.
func (s *Session) quit(ctx context.Context) bool {
	quit := s.cfg.Profile.Quit
	ctx, cancel := s.withPatience(ctx, quitting)
	defer cancel()
	switch {
	case len(quit.Keys) > 0:
		s.endBy(event.EndedByQuit)
		return s.pressAll(ctx, quit.Keys, s.typing.Gap) == nil
	case quit.Command != "":
		s.endBy(event.EndedByQuit)
		_, err := s.submit(ctx, quit.Command, true, commandEvent)
		return err == nil
	}
	return false
}

// endBy notes the means of closing that is about to be used, for the event of the client's exit.
func (s *Session) endBy(means string) { s.update(func() { s.endedBy = means }) }

// isClosing reports whether dialogs and notices are past caring about.
func (s *Session) isClosing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closing
}
