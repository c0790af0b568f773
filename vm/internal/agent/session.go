package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"termarium/vm/internal/wire"
)

// session is the agent's side of one host's connection.
type session struct {
	*agent
	mux *yamux.Session

	mu     sync.Mutex
	flows  map[int]*flow
	ports  map[int]*listener
	closed bool
}

type none struct{}

// A handler returns its result and, if the stream carries more than the reply, the function that goes on with it.
type handler func(arg json.RawMessage, stream *yamux.Stream) (result any, then func(), err error)

func streaming[A any](f func(A, *yamux.Stream) (any, func(), error)) handler {
	return func(raw json.RawMessage, stream *yamux.Stream) (any, func(), error) {
		var arg A
		if err := json.Unmarshal(raw, &arg); err != nil {
			return nil, nil, err
		}
		return f(arg, stream)
	}
}

func query[A, R any](f func(A) (R, error)) handler {
	return streaming(func(arg A, _ *yamux.Stream) (any, func(), error) {
		result, err := f(arg)
		return result, nil, err
	})
}

func action[A any](f func(A) error) handler {
	return query(func(arg A) (none, error) { return none{}, f(arg) })
}

func (s *session) run() {
	handlers := map[wire.Op]handler{
		wire.OpReset:    query(s.reset),
		wire.OpClock:    query(func(none) (time.Time, error) { return time.Now(), nil }),
		wire.OpUsage:    query(s.usage),
		wire.OpSetLabel: action(setLabel),
		wire.OpLabel:    query(label),
		wire.OpWrite:    streaming(s.writeFile),
		wire.OpLay:      streaming(s.lay),
		wire.OpClear:    streaming(s.clear),
		wire.OpGraft:    action(s.graft),
		wire.OpRead:     streaming(s.readFile),
		wire.OpStart:    streaming(s.start),
		wire.OpWait:     query(s.wait),
		wire.OpSignal:   action(s.signal),
		wire.OpKill:     action(s.kill),
		wire.OpStopUser: action(s.stopUser),
		wire.OpListen:   action(s.forward),
		wire.OpFlush:    action(s.flush),
		wire.OpRelease:  action(s.release),
		wire.OpDrain:    query(s.drain),
		wire.OpCollect:  streaming(collect),
		wire.OpSurvey:   streaming(survey),
		wire.OpExamine:  streaming(examine),
	}
	s.relays.handle(s.admitRelay)
	defer s.close()
	for {
		stream, err := s.mux.AcceptStream()
		if err != nil {
			return
		}
		go answer(stream, handlers)
	}
}

func answer(stream *yamux.Stream, handlers map[wire.Op]handler) {
	defer stream.Close()
	var req wire.Request
	if wire.Receive(stream, &req) != nil {
		return
	}
	handle, ok := handlers[req.Op]
	if !ok {
		_ = wire.Send(stream, wire.Reply{Error: fmt.Sprintf("the agent does not know the request %q", req.Op)})
		return
	}
	var reply wire.Reply
	result, then, err := handle(req.Arg, stream)
	if err == nil {
		reply.Result, err = json.Marshal(result)
	}
	if err != nil {
		reply = wire.Reply{Error: err.Error(), NotExist: errors.Is(err, fs.ErrNotExist)}
	}
	_ = wire.Send(stream, reply) // if the host is gone, then finds that out too, and cleans up
	if then != nil {
		then()
	}
	stream.Close()
	_, _ = io.Copy(io.Discard, stream)
}

func (s *session) close() {
	s.relays.handle(nil)
	s.mux.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, l := range s.ports {
		l.file.Close()
	}
	for _, f := range s.flows {
		f.close()
	}
}

// add gives a flow its id.
func (s *session) add(f *flow) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.ID = len(s.flows) + 1
	s.flows[f.ID] = f
	if s.closed {
		f.close()
	}
}

func (s *session) flow(id int) (*flow, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.flows[id]; f != nil {
		return f, nil
	}
	return nil, fmt.Errorf("no stream %d", id)
}

// drain says how far each connection and relay has got, counting what still waits in the kernel.
func (s *session) drain(none) ([]wire.Mark, error) {
	s.mu.Lock()
	listeners := append(slices.Collect(maps.Values(s.ports)), s.relays)
	s.mu.Unlock()
	for _, l := range listeners {
		l.catchUp()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var marks []wire.Mark
	for _, f := range s.flows {
		if f.tag == 0 && !f.released.Load() {
			marks = append(marks, f.mark())
		}
	}
	return marks, nil
}
