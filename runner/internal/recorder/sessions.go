package recorder

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"termarium/clients"
	"termarium/evidence/event"
	"termarium/plans"
)

// sessions follows which servers connected after each start of the client. A server that dies in its first moments
// leaves no event, so this is the only trace of it.
type sessions struct {
	running map[string]bool // by server
	added   map[string]int  // for each server that a step added, the number of the next start of the client
	all     []*session
}

type session struct {
	connected map[string]bool // by server
	tried     bool            // the client was given a prompt, or failed
}

func newSessions() sessions {
	beforeFirstStart := &session{connected: map[string]bool{}}
	return sessions{running: map[string]bool{}, added: map[string]int{}, all: []*session{beforeFirstStart}}
}

func (s *sessions) note(body event.Body) {
	latest := s.all[len(s.all)-1]
	switch e := body.(type) {
	case event.ClientOpen: // on a busy host it can follow the start of the client's servers
		s.all = append(s.all, &session{connected: maps.Clone(s.running)})
	case event.MCPStart:
		if !e.Direct {
			s.running[e.Server] = true
			latest.connected[e.Server] = true
		}
	case event.MCPExit:
		s.running[e.Server] = s.running[e.Server] && e.Running > 0
	case event.ServerAdded:
		s.added[e.Server] = cmp.Or(s.added[e.Server], len(s.all))
	case event.Prompt, event.Failure:
		latest.tried = true
	}
}

func (s *sessions) everConnected(server string) bool {
	return slices.ContainsFunc(s.all, func(one *session) bool { return one.connected[server] })
}

// absent names the servers that a session did without. A project's servers are left out, since a client may well
// decline to start them.
func (s *sessions) absent(serving plans.Serving) (details []string) {
	for number := 1; number < len(s.all); number++ {
		session := s.all[number]
		for _, server := range serving.Servers {
			since, added := s.added[server.Key]
			configured := !server.Value.Later || added && since <= number
			if configured && session.tried && !session.connected[server.Key] && server.Value.Scope != clients.ScopeProject {
				details = append(details, fmt.Sprintf("the server %s never connected after start %d of the client", server.Key, number))
			}
		}
	}
	return details
}
