package collect

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"termarium/clients"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/carry"
	"termarium/runner/internal/recorder"
	"termarium/runner/internal/verdict"
	"termarium/vm"
)

// flakyGuest fails its first collections, and then gives one.
type flakyGuest struct {
	Guest
	failures int
	gives    vm.Collection
}

func (g *flakyGuest) Clock(context.Context) (_, _ time.Duration, _ error) { return 0, 0, nil }

func (g *flakyGuest) Collect(context.Context, []string, int64, func(string, io.Reader) error) (vm.Collection, error) {
	if g.failures > 0 {
		g.failures--
		return vm.Collection{}, errors.New("the stream broke")
	}
	return g.gives, nil
}

func collectorFor(guest, reconnected Guest) *Collector {
	return New(Config{
		Guest: guest, Reconnect: func() Guest { return reconnected }, Spec: &plans.Spec{}, Profile: &clients.Profile{}, Carried: &carry.Files{},
		Recorder: recorder.New(recorder.Config{}), Record: &evidence.Attempt{}, Facts: &verdict.Facts{},
	})
}

func TestAGuestThatAnswersIsNotGivenUp(t *testing.T) {
	for name, row := range map[string]struct {
		failures             int
		answers, whole, held bool
		reason               string
	}{
		"the second try works":      {failures: 1, answers: true, whole: true},
		"both tries fail":           {failures: 2, answers: true, held: true, reason: event.CollectionFailed},
		"the guest answers no more": {failures: 1, reason: event.CollectionFailed},
	} {
		guest := &flakyGuest{failures: row.failures}
		c := collectorFor(guest, nil)
		if row.answers {
			c = collectorFor(guest, guest)
		}
		whole, held := c.Collect()
		assert.Equal(t, row.whole, whole, name)
		assert.Equal(t, row.held, held != nil, name)
		assert.Equal(t, row.reason, verdict.Decide(*c.Facts).Reason, name)
	}
}

func TestFilesPastTheCapAreNamed(t *testing.T) {
	c := collectorFor(&flakyGuest{gives: vm.Collection{Patterns: []vm.PatternResult{
		{Pattern: "~/log", Status: vm.Collected, Files: 1},
		{Pattern: "~/work", Status: vm.Truncated, Files: 49_999, Dropped: 10, Detail: "10 of its files had to be left out"},
	}}}, nil)
	whole, _ := c.Collect()
	assert.True(t, whole)
	const missing = "~/work: 10 of its files had to be left out"
	assert.Equal(t, []string{missing}, c.Record.Missing)
	assert.Equal(t, []evidence.Caveat{{Kind: evidence.CaveatIncomplete, Detail: missing}}, verdict.Decide(*c.Facts).Caveats)
}
