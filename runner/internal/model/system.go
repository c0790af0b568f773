package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"

	"termarium/evidence/event"
)

// Limits on the system prompts in an attempt's events. A long run sends the same one hundreds of times.
const (
	maxRepeatedSystem = 4 << 20  // after which a request names an earlier one with the same prompt
	maxDistinctSystem = 64 << 20 // after which a new prompt is left out
)

// systems is the system prompts that are on the timeline.
type systems struct {
	mu                 sync.Mutex
	holder             map[string]int // by hash, the request whose event has the text
	repeated, distinct int            // bytes
	lost               int            // requests
}

// emit adds a system prompt to a request's event, and sends that. It holds the lock meanwhile, so that no event can
// name one that comes after it.
func (s *systems) emit(e event.ModelRequest, system string, sink event.Sink) {
	sum := sha256.Sum256([]byte(system))
	e.SystemSHA256 = hex.EncodeToString(sum[:])
	s.mu.Lock()
	defer s.mu.Unlock()
	switch holder, known := s.holder[e.SystemSHA256]; {
	case system == "":
	case known && s.repeated+len(system) > maxRepeatedSystem:
		e.SystemAs = holder
	case known:
		e.System = system
		s.repeated += len(system)
	case s.distinct+len(system) > maxDistinctSystem:
		s.lost++
	default:
		e.System = system
		s.distinct += len(system)
		s.holder[e.SystemSHA256] = e.Request
	}
	sink(e)
}

// Cuts describes the system prompts that the timeline lacks.
func (m *Model) Cuts() []string {
	m.systems.mu.Lock()
	defer m.systems.mu.Unlock()
	if m.systems.lost == 0 {
		return nil
	}
	return []string{fmt.Sprintf("after %d MiB of different system prompts, those of %d requests were left out", maxDistinctSystem>>20, m.systems.lost)}
}
