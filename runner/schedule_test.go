package runner

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
)

// queue returns a schedule of one run for each letter, which names its client, and the journal that it writes.
func queue(letters string, change func(*plans.Settings), paused map[string]evidence.Entry) (*schedule, *[]evidence.Entry) {
	var runs []plans.Run
	for i, letter := range letters {
		runs = append(runs, plans.Run{ID: fmt.Sprintf("%c%d", letter, i), Cell: &plans.Cell{Client: string(letter)}})
	}
	var settings plans.Settings
	settings.SetDefaults()
	if change != nil {
		change(&settings)
	}
	s, journal := newSchedule(runs, &settings, paused), &[]evidence.Entry{}
	s.journal = func(e evidence.Entry) error { *journal = append(*journal, e); return nil }
	s.waiting = func(time.Time) {}
	return s, journal
}

// drain makes every run that the schedule gives, each taking a minute, and returns their ids.
func drain(t *testing.T, s *schedule, result func(id string) string) string {
	t.Helper()
	var order []string
	for {
		ticket, err := s.next(t.Context())
		require.NoError(t, err)
		if ticket == nil {
			return strings.Join(order, " ")
		}
		order = append(order, ticket.ID)
		time.Sleep(time.Minute)
		require.NoError(t, s.done(ticket, result(ticket.ID), 0))
	}
}

func TestQuotaPausesOneClientOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, journal := queue("abab", nil, nil)
		start := time.Now()
		order := drain(t, s, func(id string) string {
			if id[0] == 'a' && time.Since(start) < 20*time.Minute {
				return event.Quota
			}
			return ""
		})
		assert.Equal(t, "a0 b1 b3 a0 a2", order)
		assert.Equal(t, 33*time.Minute, time.Since(start))
		assert.Equal(t, []evidence.Entry{
			{Type: evidence.EntryPause, Client: "a", Reason: event.Quota, Until: start.Add(31 * time.Minute).UTC()},
			{Type: evidence.EntryDeparture, Run: "b1", Planned: "a0", Client: "a", Reason: "paused"},
			{Type: evidence.EntryDeparture, Run: "b3", Planned: "a0", Client: "a", Reason: "paused"},
			{Type: evidence.EntryUnpause, Client: "a"},
		}, *journal)
	})
}

func TestEndlessQuotaStopsAtTheLongestWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := queue("a", func(s *plans.Settings) { s.Pauses.Longest = time.Hour + 5*time.Minute }, nil)
		assert.Equal(t, "a0 a0 a0", drain(t, s, func(string) string { return event.Quota }))
	})
}

func TestBrokenClientDoesNotBurnTheNight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := queue("abababababab", nil, nil)
		order := drain(t, s, func(id string) string { return map[byte]string{'a': event.NotReady}[id[0]] })
		assert.Equal(t, "a0 b1 a2 b3 a4 b5 b7 b9 b11 a6", order)
	})
}

func TestDifferentFailuresAreNoStreak(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, journal := queue("aaaaaa", nil, nil)
		order := drain(t, s, func(id string) string { return []string{event.Timeout, event.Timeout, event.NotReady}[id[1]%3] })
		assert.Equal(t, "a0 a1 a2 a3 a4 a5", order)
		assert.Empty(t, *journal)
	})
}

func TestResumeKeepsOnlyQuotaPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		later := time.Now().Add(time.Hour)
		s, _ := queue("abc", nil, map[string]evidence.Entry{"a": {Reason: event.Quota, Until: later}, "b": {Reason: event.NotReady, Until: later}})
		assert.Equal(t, "b1 c2 a0", drain(t, s, func(string) string { return "" }))
		assert.Equal(t, later.Add(time.Minute), time.Now())
	})
}

func TestParallelLimitIsADeparture(t *testing.T) {
	s, journal := queue("aab", func(s *plans.Settings) { s.Limits.Parallel = yamlfile.Map[int]{{Key: "a", Value: 1}} }, nil)
	for _, want := range []string{"a0", "b2"} {
		ticket, err := s.next(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, ticket.ID)
	}
	assert.Equal(t, []evidence.Entry{{Type: evidence.EntryDeparture, Run: "b2", Planned: "a1", Client: "a", Reason: "parallel-limit"}}, *journal)
}

func TestVersionsOfAClientShareItsLimit(t *testing.T) {
	var runs []plans.Run
	for i, client := range []string{"a", "a@1.0.0", "b@1.0.0", "b@1.0.0", "b"} {
		runs = append(runs, plans.Run{ID: fmt.Sprint(i), Cell: &plans.Cell{Client: client}})
	}
	limits := plans.Limits{Parallel: yamlfile.Map[int]{{Key: "a", Value: 1}, {Key: "b@1.0.0", Value: 1}}}
	s := newSchedule(runs, &plans.Settings{Limits: limits}, nil)
	s.journal = func(evidence.Entry) error { return nil }
	var begun []string
	for range runs {
		ticket, err := s.pick()
		require.NoError(t, err)
		if ticket != nil {
			begun = append(begun, ticket.ID)
		}
	}
	assert.Equal(t, []string{"0", "2", "4"}, begun)
}
