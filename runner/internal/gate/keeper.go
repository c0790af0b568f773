// Package gate decides which tools a client may see and call. A Keeper holds the rules and what they remember, and a
// Filter applies its rulings to the messages of one connection.
package gate

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
)

// maxPins bounds what a server's first list can make a Keeper remember.
const maxPins = 10_000

// Rules are the gates of one server.
type Rules struct {
	Allow     []traffic.Glob // nil lets every tool through
	Draft     []traffic.Glob
	Untrusted []traffic.Glob
	Pins      map[string]string // the hash of each tool's definition; nil if nothing is pinned
	PinFirst  bool              // take the pins from the server's first list
}

// Question asks about a call or a list, or tells of a reply. One of its fields is set.
type Question struct {
	Call     *string // the tool
	List     *Page
	Answered *string // an untrusted tool
}

// Page is a list of tools, or one page of it.
type Page struct {
	Hashes map[string]string // by tool
	More   bool              // further pages follow
}

// Answer is what the gates say to a Question.
type Answer struct {
	Rulings   []Ruling // one for each tool that may not pass
	Untrusted bool     // the call's reply must be told of
	Pinned    bool     // the next list can change this answer
}

// Ruling says why something may not pass.
type Ruling struct{ Gate, Tool, Decision, Reason string }

// Judge answers questions about one server. After an error, nothing may pass.
type Judge func(Question) (Answer, error)

// Keeper holds the gates of all the servers that one client uses. It is safe for concurrent use.
type Keeper struct {
	mu       sync.Mutex
	servers  map[string]*server
	answered *string // the first untrusted tool that has answered, on any server
}

type server struct {
	Rules
	hasListed bool
	unchanged map[string]bool       // for each pinned tool that was listed, whether it last had its pinned definition
	matched   map[traffic.Glob]bool // the globs that a listed tool has fitted
}

// NewKeeper returns the keeper of some servers, given their rules by name.
func NewKeeper(rules map[string]Rules) *Keeper {
	k := &Keeper{servers: map[string]*server{}}
	for name, r := range rules {
		if r.PinFirst {
			r.Pins = map[string]string{}
		}
		k.servers[name] = &server{Rules: r, unchanged: map[string]bool{}, matched: map[traffic.Glob]bool{}}
	}
	return k
}

// Judge returns the judge of a server, or nil if it is not gated.
func (k *Keeper) Judge(name string) Judge {
	s := k.servers[name]
	if s == nil {
		return nil
	}
	return func(q Question) (Answer, error) {
		k.mu.Lock()
		defer k.mu.Unlock()
		switch {
		case q.Call != nil:
			return s.call(*q.Call, k.answered), nil
		case q.List != nil:
			return s.list(*q.List), nil
		case k.answered == nil:
			k.answered = q.Answered
		}
		return Answer{}, nil
	}
}

func (s *server) call(tool string, answered *string) Answer {
	if s.hasListed {
		s.PinFirst = false // a client may call before it has asked for every page
	}
	answer := Answer{Pinned: s.Pins != nil}
	stop := func(gate, decision, reason string) Answer {
		answer.Rulings = []Ruling{{Gate: gate, Tool: tool, Decision: decision, Reason: reason}}
		return answer
	}
	untrusted := traffic.AnyMatches(s.Untrusted, tool)
	switch {
	case !s.allows(tool):
		return stop(event.GateAllow, event.Blocked, notAllowed)
	case s.Pins != nil && !s.unchanged[tool]:
		return stop(event.GatePin, event.Blocked, s.whyUnpinned(tool))
	case traffic.AnyMatches(s.Draft, tool):
		return stop(event.GateDraft, event.Proposed, "calls of this tool are only recorded as proposals")
	case answered != nil && !untrusted:
		return stop(event.GateUntrusted, event.Blocked, fmt.Sprintf("the untrusted tool %.200q has answered, so only untrusted tools can still be called", *answered))
	}
	answer.Untrusted = untrusted && answered == nil
	return answer
}

const notAllowed = "the tool is not on the allow-list"

func (s *server) allows(tool string) bool { return s.Allow == nil || traffic.AnyMatches(s.Allow, tool) }

func (s *server) whyUnpinned(tool string) string {
	_, listed := s.unchanged[tool]
	switch {
	case listed:
		return "the tool's definition differs from the pinned one"
	case s.Pins[tool] == "" && !s.PinFirst:
		return "the tool has no pinned definition"
	}
	return "the tool has not been listed, so its definition cannot be compared with the pinned one"
}

func (s *server) list(page Page) (answer Answer) {
	for _, tool := range slices.Sorted(maps.Keys(page.Hashes)) {
		s.see(tool, page.Hashes[tool])
		// The pin comes first, so that the log shows every definition that it refuses.
		if s.Pins != nil && !s.unchanged[tool] {
			answer.Rulings = append(answer.Rulings, Ruling{event.GatePin, tool, event.Withheld, s.whyUnpinned(tool)})
		} else if !s.allows(tool) {
			answer.Rulings = append(answer.Rulings, Ruling{event.GateAllow, tool, event.Withheld, notAllowed})
		}
	}
	s.hasListed = true
	s.PinFirst = s.PinFirst && page.More
	return answer
}

// see remembers a definition that the server has listed.
func (s *server) see(tool, hash string) {
	if s.PinFirst && s.Pins[tool] == "" && len(s.Pins) < maxPins {
		s.Pins[tool] = hash
	}
	if pin := s.Pins[tool]; pin != "" {
		s.unchanged[tool] = hash == pin
	}
	for _, glob := range slices.Concat(s.Allow, s.Draft, s.Untrusted) {
		if glob.Matches(tool) {
			s.matched[glob] = true
		}
	}
}

// Idle describes the globs that are likely to be misspelt: every server that has one has listed its tools, and none fits.
func (k *Keeper) Idle() (details []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	mayMatch := map[traffic.Glob]bool{}
	for _, s := range k.servers {
		for _, glob := range slices.Concat(s.Allow, s.Draft, s.Untrusted) {
			mayMatch[glob] = mayMatch[glob] || s.matched[glob] || !s.hasListed
		}
	}
	for _, glob := range slices.Sorted(maps.Keys(mayMatch)) {
		if !mayMatch[glob] {
			details = append(details, fmt.Sprintf("a gate names %q, and no tool that was listed fits that", glob))
		}
	}
	return details
}
