package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/plans"
)

// methods returns the text for a paper: a paragraph on the campaign, and one on each client's set-up.
func (p *page) methods(f *facts) (string, error) {
	var sentences, factors, clients []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	for _, factor := range p.Plan.Factors.Map {
		factors = append(factors, fmt.Sprintf("%s (%s)", factor.Key, describeLevels(factor.Value.Names())))
	}
	say("The study “%s” varied %s, in %s of %s, shuffled within each block with seed %s.",
		p.Plan.Name, list(factors), count(p.Plan.Repetitions.Value, "block"), count(len(p.Plan.Cells()), "cell"), p.Plan.Seed.String())
	if p.Total.Valid > 0 {
		versions := p.Versions()
		for _, client := range slices.Sorted(maps.Keys(versions)) {
			clients = append(clients, plans.ProfileName(client)+" "+strings.Replace(strings.Join(versions[client], "/"), "unknown", "(version unknown)", 1))
		}
		models, err := p.describeModels(f)
		if err != nil {
			return "", err
		}
		say("Termarium %s drove %s, %s (UTC).", list(slices.Sorted(maps.Keys(f.products))), list(clients), dates(f.began, f.ended))
		say("Each run began in %s.", either(f.machines))
		say("Model requests were answered by %s.", either(models))
		sentences = append(sentences, describeSampling(p.Runs)...)
	}
	if usage := p.DescribeUsage(); usage != "" {
		sentences = append(sentences, usage)
	}
	first := p.Campaign.Locks[0]
	say("The plan %s before the campaign began; its lock has SHA-256 %s.", choose(first.Frozen, "was frozen", "was not frozen"), first.Lock)
	for _, amendment := range p.Campaign.Locks[1:] {
		say("Amendment %d, made for the reason “%s”, has SHA-256 %s.", amendment.Number, amendment.Reason, amendment.Lock)
	}
	sentences = append(sentences, p.accounting()...)
	say("The first valid attempt of each run was coded by the plan's measures%s.", p.superseded())
	for _, kind := range p.Total.Caveats.Kinds() {
		say("%s (caveat %s, in %s).", analysis.CaveatMeaning(kind), kind, count(p.Total.Caveats[kind], "counted run"))
	}
	sentences = append(sentences, p.statistics()...)
	say("The last line of the evidence journal has SHA-256 %s.", p.Campaign.Head.Hash)
	setups, err := describeSetups(p.Plan)
	return strings.Join(slices.Insert(setups, 0, strings.Join(sentences, " ")), "\n\n"), err
}

func describeLevels(names []string) string {
	const most = 20
	if len(names) > most {
		return count(len(names), "level")
	}
	return strings.Join(names, ", ")
}

// statistics returns the sentences on the intervals and tests of the page.
func (p *page) statistics() []string {
	hasNumbers := slices.ContainsFunc(p.Measures, func(m analysis.Measure) bool { return m.Numeric })
	sentences := []string{"Intervals are Wilson 95% score intervals over the valid runs" +
		choose(hasNumbers, ", except that the mean of a number has Student's 95% interval.", ".")}
	if unit := p.Plan.Unit.Value; unit != "" {
		sentences = append(sentences, fmt.Sprintf("Where runs are pooled over %s, the intervals treat its levels as the independent units: "+
			"they use the cluster-robust variance, for a share by way of the effective sample size.", unit))
	}
	methods, families := map[string]bool{}, map[string]bool{}
	for _, h := range p.Hypotheses {
		if h.Family != "" {
			families[h.Family] = true
		}
		for _, c := range h.Contrasts {
			if c.P != nil {
				methods[c.Method] = true
			}
		}
	}
	if len(methods) > 0 {
		sentences = append(sentences, "The contrasts in hypotheses have two-sided tests and 95% intervals by these methods: "+
			strings.Join(slices.Sorted(maps.Keys(methods)), "; ")+".")
	}
	if len(families) > 0 {
		sentences = append(sentences, "Holm's method adjusted the p-values within each family of hypotheses ("+list(slices.Sorted(maps.Keys(families)))+").")
	}
	return sentences
}

// accounting returns the sentences that account for every run and every attempt.
func (p *page) accounting() []string {
	unsealed := 0
	for _, run := range p.Runs {
		if _, ok := p.Campaign.Runs[run.ID].Unsealed(); ok {
			unsealed++
		}
	}
	total := p.Total
	invalid := p.InvalidAttempts()
	runs := shares{fmt.Sprintf("%d had a valid attempt", total.Valid)}
	runs.add(total.Invalid, "had none")
	runs.add(total.Pending, "had yet to finish")
	var others shares
	others.add(total.Attempts-total.Valid-invalid-unsealed, "valid but not counted, since another attempt of the same run was")
	others.add(unsealed, "not sealed")
	others.add(invalid, "invalid ("+p.reasons()+")")
	sentences := []string{
		fmt.Sprintf("Of %s planned, %s.", count(len(p.Runs), "run"), list(runs)),
		fmt.Sprintf("Of %s made, %d counted%s.", count(total.Attempts, "attempt"), total.Valid, choose(others == nil, "", "; the rest: "+strings.Join(others, "; "))),
	}
	for _, request := range p.Reruns {
		sentences = append(sentences, fmt.Sprintf("A rerun of %s was asked for, for the reason “%s”.", count(len(request.Runs), "run"), request.Reason))
	}
	return sentences
}

// shares lists the parts of a whole that are not empty.
type shares []string

func (s *shares) add(n int, what string) {
	if n > 0 {
		*s = append(*s, fmt.Sprint(n, " ", what))
	}
}

// reasons says why attempts were invalid.
func (p *page) reasons() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(p.Total.Failures)) {
		parts = append(parts, fmt.Sprintf("%d as %s", p.Total.Failures[reason], reason))
	}
	return list(parts)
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
	endpoints := map[string]bool{}
	for _, cell := range p.Plan.Cells() {
		spec, err := p.Plan.Spec(cell)
		if err != nil {
			return nil, err
		}
		if spec.Model != nil && spec.Model.Upstream != nil {
			endpoints[describeEndpoint(spec.Model.Upstream)] = true
		}
	}
	descriptions := map[string]string{
		evidence.ModelScripted: "a scripted model, so the results describe the clients and not a real model's choices",
		evidence.ModelUpstream: cmp.Or(list(slices.Sorted(maps.Keys(endpoints))), "an endpoint that an earlier plan named"),
		evidence.ModelVendor:   "the client's vendor, through the client's own login",
	}
	models := map[string]int{}
	for kind, n := range f.models {
		models[cmp.Or(descriptions[kind], "a source that was not recorded")] += n
	}
	return models, nil
}

// describeEndpoint says only what is known. Whether a real model stood behind an address is not.
func describeEndpoint(u *plans.Upstream) string {
	endpoint := choose(u.URL == "", "the vendor's endpoint", "the endpoint "+u.URL)
	return fmt.Sprintf("%s (the %s API%s)", endpoint, u.API, choose(u.Name == "", "", ", asked for the model "+u.Name))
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
