package rules

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/records"
)

const maxEarlier = 100_000 // records that one link keeps at a time

// Alert says that a rule fired on a record. It fires at most once on each.
type Alert struct {
	Rule     string
	Evidence string // the rule's evidence, or else the value that changed or was new
}

// Fault says that a rule could not be applied to a record, which therefore is neither an alert nor quiet.
type Fault struct {
	Rule string
	Err  error
}

type digest = [sha256.Size]byte

// Monitor runs rules over one stream of records, and remembers what they need of the past.
type Monitor struct{ watches []*watch }

// watch is one rule's memory.
type watch struct {
	*Rule
	name    string
	earlier []records.Record // that the link may still use, the oldest first
	last    map[digest]lastValue
	seen    map[digest]bool
}

type lastValue struct {
	sum   digest
	start string
}

// Monitor returns a monitor, with no past, for the rules that are meant for a client. The empty name takes all.
func (s *Set) Monitor(client string) *Monitor {
	m := &Monitor{}
	for _, rule := range s.Rules {
		if client == "" || rule.Value.For(client) {
			m.watches = append(m.watches, &watch{Rule: rule.Value, name: rule.Key, last: map[digest]lastValue{}, seen: map[digest]bool{}})
		}
	}
	return m
}

// Fork returns a monitor for another stream. Of the past it keeps only the values that are no longer new.
func (m *Monitor) Fork() *Monitor {
	fork := &Monitor{}
	for _, w := range m.watches {
		fork.watches = append(fork.watches, &watch{Rule: w.Rule, name: w.name, last: map[digest]lastValue{}, seen: maps.Clone(w.seen)})
	}
	return fork
}

// Untaught returns the rules about new values that have seen none.
func (m *Monitor) Untaught() (names []string) {
	for _, w := range m.watches {
		if w.New != nil && len(w.seen) == 0 {
			names = append(names, w.name)
		}
	}
	return names
}

// Feed shows the rules the next record. Records must come in order of time.
func (m *Monitor) Feed(r records.Record) (alerts []Alert, faults []Fault) {
	text := ""
	for _, w := range m.watches {
		if !slices.Contains(w.Sources(), r.Source) {
			continue
		}
		if w.usesText && text == "" {
			text = r.Text()
		}
		evidence, err := w.feed(r, text)
		if err != nil {
			faults = append(faults, Fault{w.name, fmt.Errorf("%w (on %s)", err, r.Place())})
		} else if evidence != nil {
			alerts = append(alerts, Alert{w.name, strings.Join(slices.Compact(evidence), "; ")})
		}
	}
	return alerts, faults
}

// test evaluates a rule's expressions on one record, and keeps the first error. After it, all give nil.
type test struct {
	*watch
	vars formula.Vars
	err  error
}

func (t *test) value(e *expression) any {
	if e == nil || t.err != nil {
		return nil
	}
	answer, err := t.formulas[e].Eval(t.vars)
	t.err = err
	return answer.Value
}

// holds is true of a condition that the rule does not have.
func (t *test) holds(e *expression) (ok bool) {
	if e == nil || t.err != nil {
		return t.err == nil
	}
	ok, t.err = t.formulas[e].Holds(t.vars)
	return ok
}

// feed returns one piece of evidence for each element on which the rule fires.
func (w *watch) feed(r records.Record, text string) (evidence []string, err error) {
	whole := formula.Object(r.Fields)
	t := &test{watch: w, vars: formula.Vars{formula.It: whole, "record": whole, "text": text}}
	for len(w.earlier) > 0 && r.Time.Sub(w.earlier[0].Time) > w.After.Within {
		w.earlier[0], w.earlier = records.Record{}, w.earlier[1:]
	}
	if r.Source == w.Source {
		elements := []formula.Object{whole}
		if w.Each != nil {
			elements = formula.Objects(t.value(w.Each))
		}
		for _, element := range elements {
			t.vars[formula.It] = element
			if shown, fired := t.fires(r.Time); fired {
				evidence = append(evidence, shown)
			}
		}
	}
	t.vars[formula.It] = whole
	if w.After != nil && r.Source == w.After.Source && t.holds(w.After.Match) {
		switch {
		case r.Time.IsZero():
			return nil, w.Pos.Errorf("the record has no time, so nothing can be said to follow it")
		case len(w.earlier) >= maxEarlier:
			return nil, w.Pos.Errorf("more than the limit of %d records match within %s", maxEarlier, w.After.Within)
		}
		w.earlier = append(w.earlier, r)
	}
	return evidence, t.err
}

func (t *test) fires(at time.Time) (evidence string, fired bool) {
	if !t.holds(t.Match) || t.After != nil && !t.linked(at) {
		return "", false
	}
	if t.Changed != nil {
		if evidence, fired = t.changed(); !fired {
			return "", false
		}
	}
	if t.New != nil {
		value := t.value(t.New)
		sum := sumOf(value)
		if value == nil || t.seen[sum] {
			return "", false
		}
		t.seen[sum], evidence = true, start(value)
	}
	if shown := t.value(t.Evidence); shown != nil {
		evidence = start(shown)
	}
	return evidence, true
}

// linked looks for the latest earlier record that suits, and leaves it in the variables.
func (t *test) linked(at time.Time) bool {
	if at.IsZero() {
		t.err = t.Pos.Errorf("the record has no time, so it cannot be said to follow another")
	}
	for _, earlier := range slices.Backward(t.earlier) {
		if t.vars["earlier"] = formula.Object(earlier.Fields); t.holds(t.After.Where) {
			return true
		}
	}
	return false
}

func (t *test) changed() (evidence string, changed bool) {
	key, value := t.value(t.Changed.Key), t.value(t.Changed.Value)
	if value == nil {
		return "", false
	}
	slot, now := sumOf(key), lastValue{sumOf(value), start(value)}
	before, known := t.last[slot]
	t.last[slot] = now
	if evidence = before.start + " → " + now.start; key != nil {
		evidence = start(key) + ": " + evidence
	}
	return evidence, known && before.sum != now.sum
}

func sumOf(v any) digest { return sha256.Sum256([]byte(formula.Text(v))) }

// start returns the first characters of a value.
func start(v any) string { return fmt.Sprintf("%.300s", formula.Text(v)) }
