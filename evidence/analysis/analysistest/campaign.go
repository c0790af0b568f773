// Package analysistest writes sealed campaigns from a plan and made-up events, for tests of what reads them.
package analysistest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
)

// Epoch is when a made-up attempt begins, unless it says otherwise.
var Epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// Profile is the least profile, for the client of that name.
func Profile(name string) string {
	return fmt.Sprintf("version: 1\nname: %s\ncommand: [%s]\nscreen: {composer: {start: '^> '}, ready: ready}\n", name, name)
}

// Campaign is a campaign that is being written.
type Campaign struct {
	*evidence.Writer
	Plan *plans.Plan
	tb   testing.TB
	runs *map[string]plans.Run // by id; behind a pointer, since a Campaign must stay comparable
}

// New begins a campaign of a plan. The files, such as clients/NAME.yaml, are laid beside it; the clients `one` and `two`
// have the least profile unless given.
func New(tb testing.TB, plan string, files map[string]string) *Campaign {
	dir := tb.TempDir()
	w, err := evidence.Create(filepath.Join(dir, "out"))
	require.NoError(tb, err)
	tb.Cleanup(func() { w.Close() })
	c := &Campaign{Writer: w, tb: tb}
	c.Amend(plan, files, "")
	return c
}

// Amend records another plan.
func (c *Campaign) Amend(plan string, files map[string]string, reason string) {
	var err error
	c.Plan, err = plans.Load(WritePlan(c.tb, plan, files), nil)
	require.NoError(c.tb, err)
	runs := map[string]plans.Run{}
	for _, run := range c.Plan.Runs() {
		runs[run.ID] = run
	}
	c.runs = &runs
	lock, err := c.Plan.Lock()
	require.NoError(c.tb, err)
	var stored []evidence.PlanFile
	for _, f := range append(lock.Files, lock.File()) {
		stored = append(stored, evidence.PlanFile{Path: f.Path, SHA256: f.SHA256, Open: f.Open})
	}
	require.NoError(c.tb, c.AddLock(lock.SHA256(), stored, false, reason))
}

// WritePlan writes a plan and its files as New does, and returns its path.
func WritePlan(tb testing.TB, plan string, files map[string]string) string {
	dir := tb.TempDir()
	for _, set := range []map[string]string{{"plan.yaml": plan, "clients/one.yaml": Profile("one"), "clients/two.yaml": Profile("two")}, files} {
		for name, text := range set {
			require.NoError(tb, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
			require.NoError(tb, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
		}
	}
	return filepath.Join(dir, "plan.yaml")
}

// Attempt is what to seal. Its record is valid, scripted and in the sandbox unless it says otherwise.
type Attempt struct {
	evidence.Attempt
	Events []any             // an event.Body; a string, which begins that phase; or a time.Duration, the time of what follows
	Files  map[string]string // by path in the attempt
	Retry  bool              // another attempt will follow
}

// Seal adds an attempt to a run.
func (c *Campaign) Seal(run string, a Attempt) {
	a.Run, a.Attempt.Attempt = run, len(c.Runs[run].Tries)+1
	if planned, ok := (*c.runs)[run]; ok {
		a.Factors, a.Block, a.Client.Name = planned.Cell.Levels(), planned.Block, plans.ProfileName(planned.Cell.Client)
	}
	if a.Status = evidence.Valid; a.Reason != "" {
		a.Status = evidence.Invalid
	}
	if a.Backend == "" {
		a.Backend, a.Model = "sandbox", evidence.ModelScripted
	}
	if a.Started.IsZero() {
		a.Started = Epoch
	}
	require.NoError(c.tb, c.Append(evidence.Entry{Type: evidence.EntryStart, Run: run, Attempt: a.Attempt.Attempt, Backend: a.Backend}))
	draft, err := c.Draft(run, a.Attempt.Attempt)
	require.NoError(c.tb, err)
	defer draft.Close()
	c.writeEvents(draft, a)
	for name, text := range a.Files {
		require.NoError(c.tb, draft.Save(name, strings.NewReader(text)))
	}
	seal, err := draft.Seal(&a.Attempt)
	require.NoError(c.tb, err)
	require.NoError(c.tb, c.Append(evidence.Entry{
		Type: evidence.EntrySeal, Run: run, Attempt: a.Attempt.Attempt, Status: a.Status, Reason: a.Reason, Seal: seal, Final: !a.Retry,
	}))
}

func (c *Campaign) writeEvents(draft *evidence.Draft, a Attempt) {
	timeline, err := draft.Timeline(a.Started, func([]byte) {})
	require.NoError(c.tb, err)
	phase, at := "", a.Started
	for _, e := range a.Events {
		switch e := e.(type) {
		case time.Duration:
			at = a.Started.Add(e)
		case string:
			phase = e
			timeline.AddAt(at, phase, event.Phase{})
		default:
			timeline.AddAt(at, phase, e.(event.Body))
		}
	}
	require.NoError(c.tb, timeline.Close())
}
