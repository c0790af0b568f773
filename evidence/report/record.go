package report

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/stats"
)

// facts is what the attempts that count say about how they were made.
type facts struct {
	products, machines, models map[string]int
	stages                     map[string][]evidence.Stages // by back end
	began, ended               time.Time
}

func gather(r *analysis.Results) (*facts, error) {
	f := &facts{products: map[string]int{}, machines: map[string]int{}, models: map[string]int{}, stages: map[string][]evidence.Stages{}}
	for _, run := range r.Runs {
		if run.Status != evidence.Valid {
			continue
		}
		a, err := r.Campaign.Attempt(run.ID, run.Attempt)
		if err != nil {
			return nil, err
		}
		f.products[cmp.Or(a.Product, "of an unknown version")]++
		f.machines[describeMachine(&a.Attempt)]++
		f.models[a.Model]++
		f.stages[a.Backend] = append(f.stages[a.Backend], a.Stages)
		if f.began.IsZero() || a.Started.Before(f.began) {
			f.began = a.Started
		}
		if a.Ended.After(f.ended) {
			f.ended = a.Ended
		}
	}
	return f, nil
}

func describeMachine(a *evidence.Attempt) string {
	if a.Backend == "sandbox" {
		return "a fresh bubblewrap sandbox, which shares the host's kernel"
	}
	var details []string
	for _, detail := range [][2]string{{"accelerator", a.Machine.Accelerator}, {"image", a.Machine.Image}, {"snapshot", a.Machine.Snapshot}} {
		if detail[1] != "" {
			details = append(details, detail[0]+" "+detail[1])
		}
	}
	return strings.TrimSuffix("a libvirt guest restored from a snapshot ("+strings.Join(details, ", ")+")", " ()")
}

type stageTable struct {
	Backend string
	Runs    int
	Rows    []stageRow
}

type stageRow struct {
	Name string
	*stats.Summary
	Share float64 // of all the time
}

func (f *facts) stageTables() (tables []stageTable) {
	names := []string{"restore", "prepare", "steps", "stop", "collect", "seal"}
	for _, backend := range slices.Sorted(maps.Keys(f.stages)) {
		columns := make([][]float64, len(names))
		for _, s := range f.stages[backend] {
			for i, seconds := range []float64{s.Restore, s.Prepare, s.Steps, s.Stop, s.Collect, s.Seal} {
				columns[i] = append(columns[i], seconds)
			}
		}
		table, total := stageTable{Backend: backend, Runs: len(columns[0])}, 0.0
		for i, name := range names {
			table.Rows = append(table.Rows, stageRow{Name: name, Summary: stats.Summarize(columns[i])})
			total += table.Rows[i].Mean
		}
		for i := range table.Rows {
			table.Rows[i].Share = table.Rows[i].Mean / cmp.Or(total, 1)
		}
		tables = append(tables, table)
	}
	return tables
}

// lock is the plan as first run, or an amendment.
type lock struct {
	evidence.Entry
	Attempts int
	Diff     string
}

func readLocks(c *evidence.Campaign) ([]lock, error) {
	locks := make([]lock, len(c.Locks))
	for number, entry := range c.Locks {
		locks[number].Entry = entry
		dir, err := c.PlanDir(number)
		if err != nil {
			return nil, err
		}
		if number == 0 {
			continue
		}
		diff, err := os.ReadFile(filepath.Join(dir, evidence.DiffFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		locks[number].Diff = clip(string(diff), 1<<16)
	}
	for _, run := range c.Runs {
		for _, try := range run.Tries {
			locks[try.Lock].Attempts++
		}
	}
	return locks, nil
}
