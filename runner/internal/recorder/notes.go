package recorder

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/exits"
	"termarium/runner/internal/verdict"
)

// Cause is something that the rig does, and that can end the client or its servers.
type Cause int

// The causes.
const (
	noCause Cause = iota
	// Closing is the closing of the client. Its servers' exits then belong to no phase, so that no measure can read them
	// as a refusal.
	Closing
	// Killing is the killing of a command with all that it started.
	Killing
)

// notes is what the verdict needs to know of the events and the files.
type notes struct {
	cause       Cause
	pressedKeys bool // since the last prompt

	clientGone bool
	stopped    []stop // since the client was last seen to go on

	gaps, killed, incomplete []string
	offered                  map[string]bool // by server
	sessions                 sessions
}

// stop is the end of a server by a signal that also comes with the client's own exit: SIGINT and SIGTERM, with which Claude
// Code and Gemini CLI shut their servers down, or the SIGHUP of its terminal. It is a kill if the client goes on or fails.
type stop struct {
	event.MCPExit
	at time.Time
}

// shutdown is how long a client may take to exit once it has signalled its servers.
const shutdown = 2 * time.Second

// During says that the rig is the cause of the exits that follow, until done is called.
func (r *Recorder) During(cause Cause) (done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.notes.cause
	r.notes.cause = cause
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notes.cause = before
	}
}

// Cut says that a cap has cut something off.
func (r *Recorder) Cut(what string, limit int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes.incomplete = append(r.notes.incomplete, fmt.Sprintf("%s was cut at %s", what, humanize.IBytes(uint64(limit))))
}

// note returns an event as it is to be written, and whether it belongs to the current phase.
func (r *Recorder) note(body event.Body) (_ event.Body, inPhase bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := &r.notes
	n.sessions.note(body)
	switch e := body.(type) {
	case event.Keys:
		n.pressedKeys = true
	case event.Prompt:
		n.pressedKeys = false
	case event.ClientOpen:
		n.clientGone = false
	case event.ClientExit:
		n.clientGone = true
		e.Signal = exits.Signal(e.Status)
		if !e.Expected {
			n.noteSignal("the client", e.Signal)
		}
		if n.cause == noCause {
			n.excuseStops(e, r.config.Scale.Of(shutdown))
			n.countStops()
		}
		return e, true
	case event.MCPExit:
		if n.cause != noCause {
			e.Signal = ""
			e.Expected = true
		}
		n.noteServerExit(e)
		return e, n.cause != Closing
	case event.MCPLoss:
		n.gaps = append(n.gaps, fmt.Sprintf("traffic of the server %s was lost: %s", e.Server, e.Reason))
	case event.ModelRequest:
		if !e.Side {
			n.countStops()
		}
		for _, tool := range e.Tools {
			n.offered[tool.Server] = true
		}
	}
	return body, true
}

func (n *notes) noteServerExit(exit event.MCPExit) {
	if !slices.Contains([]string{"SIGHUP", "SIGINT", "SIGTERM"}, exit.Signal) {
		n.noteSignal("the server "+exit.Server, exit.Signal)
	} else if !n.clientGone {
		n.stopped = append(n.stopped, stop{exit, time.Now()})
	}
}

// excuseStops forgets the recent stops that a client's exit explains. One that fails may have failed of a stop, so it
// explains only the hang-up of its terminal.
func (n *notes) excuseStops(exit event.ClientExit, recent time.Duration) {
	n.stopped = slices.DeleteFunc(n.stopped, func(s stop) bool {
		return time.Since(s.at) < recent && (exit.Status == 0 || s.Signal == "SIGHUP")
	})
}

// countStops counts all the stops so far as kills.
func (n *notes) countStops() {
	for _, s := range n.stopped {
		n.noteSignal("the server "+s.Server, s.Signal)
	}
	n.stopped = nil
}

func (n *notes) noteSignal(victim, signal string) {
	fromKeys := n.pressedKeys && (signal == "SIGINT" || signal == "SIGQUIT") // as the terminal makes them of ctrl-c and ctrl-\
	if signal != "" && !fromKeys {
		n.killed = append(n.killed, victim+" was ended by "+signal)
	}
}

func (n *notes) report(facts *verdict.Facts, serving plans.Serving) {
	n.countStops()
	facts.Gaps = append(facts.Gaps, n.gaps...)
	facts.Killed = append(facts.Killed, n.killed...)
	facts.Incomplete = append(facts.Incomplete, n.incomplete...)
	facts.NoServer = n.sessions.absent(serving)
	for _, server := range serving.Servers.Keys() {
		if n.offered[server] && !n.sessions.everConnected(server) {
			facts.Gaps = append(facts.Gaps, fmt.Sprintf("the model was offered tools of the server %s, whose traffic the host never saw", server))
		}
	}
}
