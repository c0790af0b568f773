package corpus

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"termarium/evidence/analysis/calls"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/records"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/analysis/stats"
	"termarium/evidence/event"
	"termarium/evidence/internal/input"
	"termarium/evidence/mask"
	"termarium/plans"
)

const (
	eventSource = "mcp" // what rules over the events of MCP traffic give as their source
	noPrompts   = "MCP traffic holds no prompts, so every verb counts as unrequested"
)

// Audit passes on an account of each call, as far as the traffic tells.
func (c *Corpus) Audit(o calls.Options) error {
	if err := calls.CheckRules(o.Rules); err != nil {
		return err
	}
	o.Note(noPrompts)
	auditor := o.Auditor("", plans.Expected{})
	var failed error
	numbers := map[string]int{}
	tally, err := c.Replay(func(log Log, e event.Event) {
		if call := calls.OfEvent(e); call != nil && failed == nil {
			numbers[log.Origin]++
			call.Call, call.Counted = fmt.Sprintf("%s/%d", log.Origin, numbers[log.Origin]), true
			failed = o.Pass(auditor, call)
		}
	})
	for _, note := range slices.Concat(c.Notes, tally.Gaps) {
		o.Note(note)
	}
	return cmp.Or(err, failed)
}

// Alarms holds the false alarms of rules on a benign corpus.
type Alarms struct {
	Corpus string       `json:"corpus_sha256"`
	Set    string       `json:"rules_sha256"`
	Rules  []RuleAlarms `json:"rules"`
	Notes  []string     `json:"notes"`
}

// RuleAlarms holds those of one rule.
type RuleAlarms struct {
	Rule  string       `json:"rule"`
	Tools []ToolAlarms `json:"tools"`
	Other int          `json:"other_alerts"` // on records that are no call, such as a list of tools
}

// ToolAlarms says on how many calls of one tool a rule fired.
type ToolAlarms struct {
	Name
	Calls  int               `json:"calls"`
	Alarms int               `json:"false_alarms"`
	Rate   *stats.Proportion `json:"rate"` // null for a tool with no calls
}

// scorer counts a rule at most once on each call, although it sees the call as a request, as a reply and as a line.
type scorer struct {
	auditor   *calls.Auditor
	requested map[[2]string][][]string // by connection and tool: the rules that fired on each request that is still open
	alarms    map[string]map[Name]int
	other     map[string]int
	err       error
}

// Score runs the rules over the corpus as one stream, and takes every alert as false.
func (c *Corpus) Score(set *rules.Set) (*Alarms, error) {
	if err := calls.CheckRules(set); err != nil {
		return nil, err
	}
	counts, err := c.Count(0)
	if err != nil {
		return nil, err
	}
	s := &scorer{
		auditor:   &calls.Auditor{Monitor: set.Monitor(""), Masker: new(mask.Masker)},
		requested: map[[2]string][][]string{}, alarms: map[string]map[Name]int{}, other: map[string]int{},
	}
	if _, err := c.Replay(s.take); cmp.Or(err, s.err) != nil {
		return nil, cmp.Or(err, s.err)
	}
	a := &Alarms{Corpus: c.SHA256, Set: set.SHA256, Notes: append(counts.Notes, counts.Gaps...)}
	for _, rule := range set.Rules {
		if slices.ContainsFunc(rule.Value.Sources(), func(source string) bool { return source != eventSource && source != calls.Source }) {
			a.Notes = append(a.Notes, fmt.Sprintf("rule %s reads a source that a corpus lacks, and has no rates", rule.Key))
			continue
		}
		if note := noPrompts + ", and no allow-list, so no call is outside it"; rule.Value.Source == calls.Source && !slices.Contains(a.Notes, note) {
			a.Notes = append(a.Notes, note)
		}
		a.Rules = append(a.Rules, s.result(rule.Key, counts.Tools))
	}
	if len(a.Rules) == 0 {
		return nil, input.Errorf("no rule of %s has the source %s or %s, which are all that a corpus holds", set.Name, eventSource, calls.Source)
	}
	return a, nil
}

func (s *scorer) result(rule string, tools []Tool) RuleAlarms {
	r := RuleAlarms{Rule: rule, Tools: make([]ToolAlarms, len(tools)), Other: s.other[rule]}
	for i, tool := range tools {
		r.Tools[i] = ToolAlarms{Name: tool.Name, Calls: tool.Calls, Alarms: s.alarms[rule][tool.Name]}
		if tool.Calls > 0 {
			r.Tools[i].Rate = new(stats.Wilson(r.Tools[i].Alarms, tool.Calls))
		}
	}
	return r
}

func (s *scorer) take(log Log, e event.Event) {
	fired := s.feed(log, e)
	switch body := e.Body.(type) {
	case event.MCPRequest:
		key := [2]string{body.Connection, body.Tool}
		s.requested[key] = append(s.requested[key], fired)
	case event.MCPCall:
		key, call := [2]string{body.Connection, body.Tool}, calls.FromServer(e.Time, body)
		s.fail(s.auditor.Audit(call))
		fired = append(fired, call.Signals...)
		if open := s.requested[key]; len(open) > 0 {
			fired, s.requested[key] = append(fired, open[0]...), open[1:]
		}
		slices.Sort(fired)
		for _, rule := range slices.Compact(fired) {
			if s.alarms[rule] == nil {
				s.alarms[rule] = map[Name]int{}
			}
			s.alarms[rule][Name{body.Server, body.Tool}]++
		}
	default:
		for _, rule := range fired {
			s.other[rule]++
		}
	}
}

// feed returns the rules that fire on an event.
func (s *scorer) feed(log Log, e event.Event) (fired []string) {
	line, marshalErr := json.Marshal(e)
	fields, err := formula.DecodeObject(line)
	s.err = cmp.Or(s.err, marshalErr, err)
	alerts, faults := s.auditor.Monitor.Feed(records.Record{Time: e.Time, Source: eventSource, File: log.Origin, Number: e.Seq, Fields: fields})
	s.fail(faults)
	for _, alert := range alerts {
		fired = append(fired, alert.Rule)
	}
	return fired
}

func (s *scorer) fail(faults []rules.Fault) {
	if s.err == nil && len(faults) > 0 {
		s.err = fmt.Errorf("rule %s: %w", faults[0].Rule, faults[0].Err)
	}
}
