package report

import (
	"cmp"
	"errors"
	"fmt"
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

// methods returns a paragraph for a paper.
func (p *page) methods(f *facts) (string, error) {
	var sentences, factors, clients []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	for _, factor := range p.Plan.Factors.Map {
		factors = append(factors, fmt.Sprintf("%s (%s)", factor.Key, strings.Join(factor.Value.Names(), ", ")))
	}
	say("The study “%s” varied %s, in %s of %s each, shuffled within each block with seed %v.",
		p.Plan.Name, list(factors), count(p.Plan.Repetitions.Value, "block"), count(len(p.Plan.Cells()), "cell"), p.Plan.Seed)
	if p.Total.Valid > 0 {
		versions := p.Versions()
		for _, client := range slices.Sorted(maps.Keys(versions)) {
			clients = append(clients, client+" "+strings.Replace(strings.Join(versions[client], "/"), "unknown", "(version unknown)", 1))
		}
		models, err := p.describeModels(f)
		if err != nil {
			return "", err
		}
		say("Termarium %s drove %s, %s (UTC).", list(slices.Sorted(maps.Keys(f.products))), list(clients), dates(f.began, f.ended))
		say("Each run began in %s.", either(f.machines))
		say("Model requests were answered by %s.", either(models))
	}
	first := p.Campaign.Locks[0]
	frozen := map[bool]string{true: "was frozen", false: "was not frozen"}[first.Frozen]
	say("The plan %s before the campaign began; its lock has SHA-256 %s.", frozen, first.Lock)
	for _, amendment := range p.Campaign.Locks[1:] {
		say("Amendment %d has SHA-256 %s.", amendment.Number, amendment.Lock)
	}
	say("Of %s planned, %d had a valid attempt, %d had none and %d had yet to finish; of %s, %d did not count because they were invalid.",
		count(len(p.Runs), "run"), p.Total.Valid, p.Total.Invalid, p.Total.Pending, count(p.Total.Attempts, "attempt"), p.InvalidAttempts())
	say("The first valid attempt of each run was coded by the plan's measures%s.", p.superseded())
	say("Intervals are Wilson 95%% score intervals over the valid runs.")
	say("The last line of the evidence journal has SHA-256 %s.", p.Campaign.Head.Hash)
	return strings.Join(sentences, " "), nil
}

func (p *page) superseded() string {
	n := 0
	for _, run := range p.Runs {
		n += min(len(run.Superseded), 1)
	}
	if n == 0 {
		return ""
	}
	return ", except in " + count(n, "run") + " where a later one superseded it"
}

func (p *page) describeModels(f *facts) (map[string]int, error) {
	names := map[string]bool{}
	for _, cell := range p.Plan.Cells() {
		spec, err := p.Plan.Spec(cell)
		if err != nil {
			return nil, err
		}
		if spec.Model != nil && spec.Model.Upstream != nil && spec.Model.Upstream.Name != "" {
			names[spec.Model.Upstream.Name] = true
		}
	}
	descriptions := map[string]string{
		evidence.ModelScripted: "a scripted model, so the results describe the clients and not a real model's choices",
		evidence.ModelUpstream: strings.TrimSuffix("a real model ("+list(slices.Sorted(maps.Keys(names)))+")", " ()"),
		evidence.ModelVendor:   "the client's vendor, through the client's own login",
	}
	models := map[string]int{}
	for kind, n := range f.models {
		models[cmp.Or(descriptions[kind], "a source that was not recorded")] += n
	}
	return models, nil
}

// either lists alternatives, with the number of runs of each if there are several.
func either(runs map[string]int) string {
	names := slices.Sorted(maps.Keys(runs))
	if len(names) > 1 {
		for i, name := range names {
			names[i] += " (" + count(runs[name], "run") + ")"
		}
	}
	return strings.Join(names, ", or ")
}

func list(items []string) string {
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + " and " + items[n]
	}
	return strings.Join(items, "")
}

func dates(from, to time.Time) string {
	first, last := from.UTC().Format(time.DateOnly), to.UTC().Format(time.DateOnly)
	if first == last {
		return "on " + first
	}
	return "from " + first + " to " + last
}
