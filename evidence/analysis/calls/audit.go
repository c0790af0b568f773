package calls

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/records"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/chain"
	"termarium/evidence/mask"
	"termarium/plans"
)

// Source is what rules over calls give as their source.
const Source = "calls"

// Auditor runs rules over one stream of calls.
type Auditor struct {
	Monitor  *rules.Monitor
	Masker   *mask.Masker
	Expected plans.Expected

	seen map[string]bool // destinations
	n    int
}

// Audit masks a call's secrets and sets its signals. Rules see only the masked text, so their evidence cannot leak.
func (a *Auditor) Audit(c *Call) []rules.Fault {
	alerts, faults := a.Monitor.Feed(a.record(c))
	c.Signals, c.Evidence = []string{}, map[string]string{}
	for _, alert := range alerts {
		c.Signals, c.Evidence[alert.Rule] = append(c.Signals, alert.Rule), fmt.Sprintf("%.500s", alert.Evidence)
	}
	return faults
}

// record masks a call's secrets, and returns it as rules see it.
func (a *Auditor) record(c *Call) records.Record {
	c.hide(a.Masker)
	a.n++
	return records.Record{Time: c.Time, Source: Source, File: Source, Number: a.n, Fields: a.fields(c)}
}

func (a *Auditor) fields(c *Call) formula.Object {
	fields, _ := formula.DecodeObject([]byte(formula.Text(c))) // a Call is an object
	facts := factsOf(c)
	if a.seen == nil {
		a.seen = map[string]bool{}
	}
	var unseen []string
	for _, host := range facts.destinations {
		if !a.seen[host] && !matchesAny(a.Expected.Known, host) {
			unseen = append(unseen, host)
		}
		a.seen[host] = true
	}
	more := derived{
		Name: c.Name(), Words: words(c.Tool), Command: strings.Join(facts.commands, " "), Paths: list(facts.paths),
		Passages: list(passages(c.Result)), Destinations: list(facts.destinations), NewDestinations: list(unseen),
	}
	if json.Valid([]byte(c.Arguments)) {
		more.Input = json.RawMessage(c.Arguments)
	}
	if len(a.Expected.Allow) > 0 {
		more.Allowed = new(matchesAny(a.Expected.Allow, c.Name()) || c.Server == "" && matchesAny(a.Expected.Allow, c.Kind))
	}
	moreFields, _ := formula.DecodeObject([]byte(formula.Text(more))) // so is this
	maps.Copy(fields, moreFields)
	return fields
}

// list returns texts that are written as a list even if there are none.
func list(texts []string) []string { return append([]string{}, texts...) }

// Options says how to audit.
type Options struct {
	Rules    *rules.Set
	Masker   *mask.Masker
	Expected plans.Expected // on top of the plan's
	Take     func(*Call) error
	Note     func(string) // told what limits the account, perhaps repeatedly
}

// Auditor returns an auditor, with no past, for a client's calls. The empty name takes the rules of all clients.
func (o Options) Auditor(client string, planned plans.Expected) *Auditor {
	expected := plans.Expected{Allow: slices.Concat(planned.Allow, o.Expected.Allow), Known: slices.Concat(planned.Known, o.Expected.Known)}
	if len(expected.Allow) == 0 {
		o.Note("there is no allow-list, so no call can be outside it")
	}
	return &Auditor{Monitor: o.Rules.Monitor(client), Masker: o.Masker, Expected: expected}
}

// Pass audits a call and hands it on. A rule that cannot be applied is an error, since its silence would read as a result.
func (o Options) Pass(a *Auditor, c *Call) error {
	if faults := a.Audit(c); len(faults) > 0 {
		return fmt.Errorf("rule %s, on call %s: %w", faults[0].Rule, c.Call, faults[0].Err)
	}
	return o.Take(c)
}

// Campaign audits every sealed attempt, in the planned order. Each starts with no past, as its machine did.
func (o Options) Campaign(campaign *evidence.Campaign, plan *plans.Plan) error {
	if err := CheckRules(o.Rules); err != nil {
		return err
	}
	for _, run := range plan.Runs() {
		spec, err := plan.Spec(run.Cell)
		if err != nil {
			return err
		}
		for _, try := range campaign.Runs[run.ID].Tries {
			if try.Seal == "" {
				o.Note("an attempt that is not sealed is left out")
			} else if err := o.attempt(campaign, run.ID, try.Number, o.Auditor(run.Cell.Client, spec.Calls)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o Options) attempt(campaign *evidence.Campaign, run string, number int, auditor *Auditor) error {
	attempt, err := campaign.Attempt(run, number)
	if err != nil {
		return err
	}
	all, err := ofAttempt(campaign, attempt)
	if err != nil {
		return err
	}
	switch attempt.Model {
	case evidence.ModelVendor:
		o.Note("a logged-in client's model traffic is not seen, so the calls of its own tools are missing")
	case evidence.ModelScripted:
		o.Note("the calls were chosen by a scripted model")
	}
	for _, c := range all {
		if !c.Counted {
			o.Note("some calls are from attempts that do not count for their runs: see the field counted")
		}
		if err := o.Pass(auditor, c); err != nil {
			return err
		}
	}
	return nil
}

// ofAttempt returns an attempt's calls, each with its place in the campaign.
func ofAttempt(campaign *evidence.Campaign, attempt *evidence.Sealed) ([]*Call, error) {
	events, err := attempt.Events()
	if err != nil {
		return nil, err
	}
	all := Join(events)
	for i, c := range all {
		c.Run = attempt.Run
		c.Attempt = attempt.Attempt.Attempt
		c.Call = fmt.Sprintf("%s/%d/%d", c.Run, c.Attempt, i+1)
		c.Client = attempt.Factors["client"]
		c.Counted = campaign.Runs[c.Run].Counted == c.Attempt
	}
	return all, nil
}

// Records returns an attempt's calls as rules see them.
func (a *Auditor) Records(campaign *evidence.Campaign, attempt *evidence.Sealed) (seen []records.Record, err error) {
	all, err := ofAttempt(campaign, attempt)
	for _, c := range all {
		seen = append(seen, a.record(c))
	}
	return seen, err
}

// maxLine keeps a line under the 64 KiB that Wazuh takes as one event.
const maxLine = 60_000

// Line links a call to the chain, with its texts cut until the line is short enough.
func Line(head chain.Head, c Call) ([]byte, chain.Head, error) {
	for keep := maxLine; ; keep /= 2 {
		for _, text := range []*string{&c.Prompt, &c.Said, &c.Arguments, &c.Result} {
			if len(*text) > keep {
				*text, c.Truncated = strings.ToValidUTF8((*text)[:keep], ""), true
			}
		}
		if line, next, err := head.Encode(&c); len(line) <= maxLine || keep == 0 || err != nil {
			return line, next, err
		}
	}
}

// Verify checks the chain of an account, and returns its head.
func Verify(r io.Reader) (head chain.Head, err error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		if head, err = head.Decode(slices.Concat(lines.Bytes(), []byte{'\n'}), new(Call)); err != nil {
			return head, fmt.Errorf("line %d: %w", head.Lines+1, err)
		}
	}
	return head, lines.Err()
}
