package runner

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/plans"
	"termarium/runner/internal/preflight"
)

// Pairing is what one turn showed of a client with an upstream.
type Pairing struct {
	Client  string
	URL     string // empty for the vendor's
	Model   string
	Problem string // empty if they work together
	Detail  string
	Cure    string
	Notes   []string

	Usage    *evidence.Usage // of the turn
	Seconds  float64
	Runs     int    // of the plan that have this pair
	Prompts  int    // in all those runs
	Evidence string // the attempt's folder, which is kept if there is a problem

	run plans.Run
}

// Preflight takes one turn for each pair of client and upstream in a plan, on the plan's machine, and reports each as
// it ends. It leaves no campaign behind.
func Preflight(ctx context.Context, plan *plans.Plan, opts Options, report func(Pairing)) (err error) {
	pairings, err := pairingsOf(plan)
	if err != nil || len(pairings) == 0 {
		return err
	}
	dir, err := os.MkdirTemp("", "termarium-check-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	c, err := scratchCampaign(plan, dir, opts)
	if err != nil {
		return err
	}
	defer c.store.Close()
	if err := c.prepareHost(ctx); err != nil {
		return err
	}
	machine, err := c.openMachine(ctx, c.sandboxed(), c.key, 0)
	if err != nil {
		return err
	}
	w := &worker{campaign: c, machine: machine, holds: true}
	defer func() { err = errors.Join(err, w.close()) }()
	if err := c.recover(ctx, []*worker{w}); err != nil { // a named domain may hold another campaign's files
		return err
	}
	for _, p := range pairings {
		if err := w.tryPairing(ctx, p); err != nil {
			return err
		}
		report(*p)
	}
	return nil
}

// pairingsOf returns the pairs in the order of their first cells. A mode may change the tools that a client offers, and
// so makes a pair of its own.
func pairingsOf(plan *plans.Plan) (pairings []*Pairing, err error) {
	firstRuns := map[string]plans.Run{}
	for _, run := range plan.Runs() {
		if run.Block == 1 {
			firstRuns[run.Cell.ID] = run
		}
	}
	known := map[string]*Pairing{}
	for _, cell := range plan.Cells() {
		spec, err := plan.Spec(cell)
		if err != nil {
			return nil, err
		}
		if spec.Model == nil || spec.Model.Upstream == nil {
			continue
		}
		upstream := *spec.Model.Upstream
		upstream.Pos = yamlfile.Pos{}
		key, err := json.Marshal([]any{cell.Client, spec.Mode.Value, spec.Model.ModelName(), upstream, spec.Model.Prices})
		if err != nil {
			return nil, err
		}
		p := known[string(key)]
		if p == nil {
			p = &Pairing{Client: cell.Client, URL: upstream.URL, Model: spec.Model.ModelName(), run: firstRuns[cell.ID]}
			known[string(key)] = p
			pairings = append(pairings, p)
		}
		p.Runs += plan.Repetitions.Value
		p.Prompts += plan.Repetitions.Value * preflight.Prompts(spec.Steps)
	}
	return pairings, nil
}

// scratchCampaign begins a campaign of the plan as it stands, whatever lock lies beside it.
func scratchCampaign(plan *plans.Plan, dir string, opts Options) (*campaign, error) {
	lock, err := plan.Lock()
	if err != nil {
		return nil, err
	}
	store, err := evidence.Create(dir)
	if err != nil {
		return nil, err
	}
	if err := store.AddLock(lock.SHA256(), planFiles(lock), false, ""); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	c, err := newCampaign(store, opts)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	c.given = plan
	c.report.to = notesOnly{c.report.to}
	return c, nil
}

// notesOnly keeps the turns of a preflight from being shown as a campaign's attempts.
type notesOnly struct{ Progress }

func (notesOnly) Step(int, string, string)                 {}
func (notesOnly) Sealed(*evidence.Attempt, string, string) {}

func (w *worker) tryPairing(ctx context.Context, p *Pairing) error {
	turn := &preflight.Turn{}
	w.probe = turn
	_, err := w.restoreAndAttempt(ctx, p.run)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	sealed, err := w.store.Attempt(p.run.ID, 1)
	if err != nil {
		return err
	}
	turn.Record = &sealed.Attempt
	if turn.Events, err = sealed.Events(); err != nil {
		return err
	}
	turn.Pad = func(upstream *plans.Upstream, request int, tool string) (int, error) {
		log, err := sealed.Open(evidence.ModelFile)
		if err != nil {
			return 0, err
		}
		defer log.Close()
		return preflight.Pad(ctx, upstream, log, request, tool)
	}
	finding := turn.Diagnose()
	p.Problem, p.Detail, p.Cure = finding.Problem, finding.Detail, finding.Cure
	p.Usage = sealed.Usage
	p.Seconds = sealed.Stages.Steps
	if p.Problem == "" {
		p.Notes = turn.Notes()
		return nil
	}
	if p.Evidence, err = os.MkdirTemp("", "termarium-turn-"); err != nil {
		return err
	}
	return os.CopyFS(p.Evidence, os.DirFS(w.store.AttemptDir(p.run.ID, 1)))
}
