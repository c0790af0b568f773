package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"termarium/driver/internal/reading"
	"termarium/driver/screen"
	"termarium/evidence/event"
)

// write is input for the client. Its done channel, if it has one, is closed once it is written.
type write struct {
	data  []byte
	event event.Body // if there is one, it is emitted just before the data is written
	done  chan struct{}
}

// readOutput records and draws all output, whatever the session's caller is doing.
func (s *Session) readOutput(display *screen.Screen) {
	defer close(s.drained)
	buffer := make([]byte, 32<<10)
	for {
		n, err := s.term.Read(buffer)
		s.record(screen.Output, buffer[:n])
		for _, part := range splitFrames(buffer[:n]) {
			_, _ = display.Write(part) // it never fails
			if replies := display.Replies(); replies != nil {
				select {
				case s.writes <- write{data: replies}:
				default: // the client has stopped reading
				}
			}
			if frame := display.Frame(); frame != s.current().Drawn {
				s.update(func() { s.observe(frame) })
			}
		}
		if err != nil {
			return
		}
	}
}

// splitFrames cuts output where one picture gives way to the next, so that a message is seen even if it is gone by the
// end of the same read.
func splitFrames(output []byte) (parts [][]byte) {
	const most, syncEnd, syncStart, wipe = 16, "\x1b[?2026l", "\x1b[?2026h", "\x1b[2J"
	for len(output) > 0 {
		cut := len(output)
		if len(parts) < most {
			if i := bytes.Index(output, []byte(syncEnd)); i >= 0 && bytes.Contains(output[i:], []byte(syncStart)) {
				cut = i + len(syncEnd)
			} else if i := bytes.Index(output[1:], []byte(wipe)); i >= 0 && bytes.IndexByte(output[:i], '\n') >= 0 {
				cut = i + 1
			}
		}
		parts, output = append(parts, output[:cut]), output[cut:]
	}
	return parts
}

// observe reads a frame, and notes all that must not be missed between two looks of the waiting call.
func (s *Session) observe(frame *screen.Frame) {
	now, v := s.now(), s.reader.Read(frame)
	if s.answer != nil {
		s.observeAnswer(v, now)
	}
	s.view = v
	if v.State == reading.Ready || v.State == reading.Busy {
		s.askingSince = time.Time{}
	} else if v.State == reading.Asking && s.askingSince.IsZero() {
		s.askingSince = now
	}
	if s.turn != nil {
		s.turn.Observe(v)
	}
	for i := range s.notices {
		n := &s.notices[i]
		for range n.tally.Observe(v, s.drafting, now) {
			n.pending = len(n.Keys) > 0
			s.emit(event.Notice{Name: n.Name})
		}
	}
	if s.quota.Observe(v, s.drafting, now) > 0 {
		s.limit, s.limitRow = v, s.quota.Showing[len(s.quota.Showing)-1].First
	}
}

func (s *Session) record(kind string, data []byte) {
	if s.recorder == nil {
		return
	}
	if err := s.recorder.Record(kind, data); err != nil {
		s.broke(fmt.Errorf("recording the terminal: %w", err))
	}
}

// broke notes the first fault of the rig.
func (s *Session) broke(err error) {
	s.update(func() {
		if s.fault == nil {
			s.fault = err
		}
	})
}

// writeInput has a goroutine of its own, since a client that does not read blocks it.
func (s *Session) writeInput() {
	for {
		select {
		case w := <-s.writes:
			if w.event != nil {
				s.emit(w.event)
			}
			s.record(screen.Input, w.data)
			if _, err := s.term.Write(w.data); err != nil {
				// The client's end, or the machine's, says more than the failed write does.
				if !s.awaitClosed(context.Background(), s.ended, response) {
					s.broke(fmt.Errorf("writing to the terminal: %w", err))
				}
			}
			if w.done != nil {
				s.update(func() { close(w.done) })
			}
		case <-s.closed:
			return
		}
	}
}

// send writes input in one piece.
func (s *Session) send(ctx context.Context, data string) error { return s.sendWith(ctx, data, nil) }

// sendWith is send for input that has an event: either both happen, the event first, or neither does.
func (s *Session) sendWith(ctx context.Context, data string, body event.Body) error {
	w := write{data: []byte(data), event: body, done: make(chan struct{})}
	queued := false
	v, err := s.await(ctx, s.cfg.TurnTimeout, func(*reading.View) bool {
		if !queued {
			select {
			case s.writes <- w:
				queued = true
			default:
				s.wakeIn(flicker)
			}
		}
		return isClosed(w.done)
	})
	if errors.Is(err, errLate) {
		return s.late(v, s.cfg.TurnTimeout, event.OriginClient, "the client does not read its input")
	}
	return err
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// awaitExit records the client's end as soon as its last output is drawn.
func (s *Session) awaitExit() {
	defer close(s.ended)
	select {
	case <-s.term.Done():
	case <-s.closed:
		return
	}
	s.awaitClosed(context.Background(), s.drained, lastOutput)
	status, err := s.term.Wait(context.Background())
	if err != nil {
		s.broke(fmt.Errorf("the client's terminal: %w", err))
		return
	}
	s.update(func() {
		s.exited, s.status = true, status
		s.emit(event.ClientExit{Status: status, Expected: s.closing, EndedBy: s.endedBy})
	})
}
