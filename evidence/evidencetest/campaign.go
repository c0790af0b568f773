// Package evidencetest writes campaigns for tests, with no machine and no client.
package evidencetest

import (
	"encoding/json"
	"fmt"
	"io/fs"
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

// Campaign is a campaign that a test is writing.
type Campaign struct {
	*evidence.Writer
	Plan *plans.Plan

	t    testing.TB
	lock string
}

// Attempt is what an attempt holds.
type Attempt struct {
	Reason string       // why it is invalid; empty for a valid one
	Detail string       // of that reason
	Events []event.Body // one a second, from second 1
	Files  map[string]string
}

// TempDir returns a folder that is removed after the test even if it holds sealed attempts.
func TempDir(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			return os.Chmod(path, 0o700)
		}))
	})
	return dir
}

// New begins a campaign of a plan. It counts as running until it is closed.
func New(t testing.TB, plan string) *Campaign {
	w, err := evidence.Create(filepath.Join(TempDir(t), "campaign"))
	require.NoError(t, err)
	t.Cleanup(func() { w.Close() })
	c := &Campaign{Writer: w, t: t}
	c.Amend(plan, "")
	return c
}

// Amend puts another plan in force.
func (c *Campaign) Amend(plan, reason string) {
	path := filepath.Join(c.t.TempDir(), "plan.yaml")
	require.NoError(c.t, os.WriteFile(path, []byte(plan), 0o666))
	var err error
	c.Plan, err = plans.Load(path, nil)
	require.NoError(c.t, err)
	lock, err := c.Plan.Lock()
	require.NoError(c.t, err)
	var files []evidence.PlanFile
	for _, f := range append(lock.Files, lock.File()) {
		files = append(files, evidence.PlanFile{Path: f.Path, SHA256: f.SHA256, Open: f.Open})
	}
	c.lock = lock.SHA256()
	require.NoError(c.t, c.AddLock(c.lock, files, false, reason))
}

// Start begins a run's next attempt, and leaves it unsealed.
func (c *Campaign) Start(run plans.Run, worker int) *evidence.Draft {
	number := len(c.Runs[run.ID].Tries) + 1
	require.NoError(c.t, c.Append(evidence.Entry{Type: evidence.EntryStart, Run: run.ID, Attempt: number, Worker: worker, Backend: "sandbox"}))
	draft, err := c.Draft(run.ID, number)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { draft.Close() })
	return draft
}

// Add writes and seals a run's next attempt.
func (c *Campaign) Add(run plans.Run, a Attempt) { c.Finish(run, c.Start(run, 1), a) }

// Finish fills and seals an attempt that Start began.
func (c *Campaign) Finish(run plans.Run, draft *evidence.Draft, a Attempt) {
	defer draft.Close()
	began := time.Now()
	timeline, err := draft.Timeline(began, func([]byte) {})
	require.NoError(c.t, err)
	for i, body := range a.Events {
		timeline.AddAt(began.Add(time.Duration(i+1)*time.Second), "", body)
	}
	require.NoError(c.t, timeline.Close())
	for name, content := range a.Files {
		require.NoError(c.t, draft.Save(name, strings.NewReader(content)))
	}
	record := &evidence.Attempt{
		Run: run.ID, Attempt: len(c.Runs[run.ID].Tries), Block: run.Block, Factors: run.Cell.Levels(), Status: evidence.Valid,
		Reason: a.Reason, Detail: a.Detail, Lock: c.lock, Product: "test", Client: evidence.Client{Name: run.Cell.Client, Version: "1.2.3"},
		Model: evidence.ModelScripted, Backend: "sandbox", Started: began, Stages: evidence.Stages{Restore: 1, Steps: float64(len(a.Events))},
	}
	if a.Reason != "" {
		record.Status = evidence.Invalid
	}
	seal, err := draft.Seal(record)
	require.NoError(c.t, err)
	require.NoError(c.t, c.Append(evidence.Entry{
		Type: evidence.EntrySeal, Run: run.ID, Attempt: record.Attempt, Status: record.Status, Reason: a.Reason, Seal: seal, Final: a.Reason == "",
	}))
}

// Cast returns a recording of a terminal of 60 columns and 12 rows, with one piece of output a second, from second 1.
func Cast(outputs ...string) string {
	var cast strings.Builder
	cast.WriteString(`{"version":2,"width":60,"height":12}` + "\n")
	for i, output := range outputs {
		data, _ := json.Marshal(output) // a string always can be
		fmt.Fprintf(&cast, "[%d.0,\"o\",%s]\n", i+1, data)
	}
	return cast.String()
}
