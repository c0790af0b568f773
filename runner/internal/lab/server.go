package lab

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
	"termarium/plans"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/gate"
)

// server is one of the plan's servers. Its revision belongs to no process, so it outlives a client's restart.
type server struct {
	lab   *Lab
	name  string
	plan  plans.Server
	sdk   *mcp.Server
	send  mcp.MethodHandler
	web   web
	judge gate.Judge // nil unless it is gated

	// Each connection that owes a reply holds one of these units, and a change takes them all.
	units *semaphore.Weighted

	mu       sync.Mutex // guards what follows, and keeps starts, exits and changes in order on the timeline
	revision string
	open     []*connection
	legacy   map[*mcp.ServerSession]bool // sessions that began with initialize
}

const allUnits = math.MaxInt32

func newServer(l *Lab, name string, plan plans.Server) *server {
	s := &server{lab: l, name: name, plan: plan, judge: l.keeper.Judge(name), units: semaphore.NewWeighted(allUnits), legacy: map[*mcp.ServerSession]bool{}}
	if len(plan.Revisions) > 0 {
		s.revision = plan.Revisions[0].Key
	}
	s.buildSDK()
	s.buildWeb()
	return s
}

func (s *server) place() canary.Place { return canary.Place{Where: canary.AtMCP, Server: s.name} }

func (s *server) current() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision
}

func (s *server) connections() []*connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.open)
}

func (s *server) change(ctx context.Context, change plans.Change) error {
	if err := s.units.Acquire(ctx, allUnits); err != nil {
		return err
	}
	s.mu.Lock()
	open := slices.Clone(s.open)
	changed := event.MCPChange{
		MCP: event.MCP{Server: s.name, Revision: change.To}, Previous: s.revision, Signal: change.Signal, Running: len(open),
	}
	if len(open) > 0 {
		changed.PID = open[len(open)-1].pid
	}
	s.revision = change.To
	s.lab.sink(changed)
	s.mu.Unlock()
	s.units.Release(allUnits)
	if change.Signal == "list_changed" {
		s.signal(ctx, open, change.To)
	}
	return ctx.Err()
}

// signal notifies every session. What is written becomes an event as it passes; this adds one for each that got nothing.
func (s *server) signal(ctx context.Context, open []*connection, revision string) {
	if len(open) == 0 {
		s.lab.sink(event.MCPSignal{MCP: event.MCP{Server: s.name, Revision: revision}, Reason: "no connection"})
	}
	for _, c := range open {
		c.expectSignal()
	}
	var sent sync.WaitGroup
	for session := range s.sdk.Sessions() {
		sent.Go(func() { s.notify(ctx, session) })
	}
	sent.Wait()
	for _, c := range open {
		c.settleSignal()
	}
}

func (s *server) notify(ctx context.Context, session *mcp.ServerSession) {
	s.mu.Lock()
	legacy := s.legacy[session]
	s.mu.Unlock()
	// An error here means that nothing reached the wire, which settleSignal records.
	if legacy {
		_, _ = s.send(ctx, traffic.MethodListChanged,
			&mcp.ServerRequest[*mcp.ToolListChangedParams]{Session: session, Params: &mcp.ToolListChangedParams{}})
	} else {
		_ = session.NotifyToolListChanged(ctx, nil)
	}
}
