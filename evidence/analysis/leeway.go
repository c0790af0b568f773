package analysis

// This file says of a hypothesis that fails what its intervals still allow.

import (
	"fmt"
	"maps"
	"slices"

	"termarium/evidence/analysis/internal/formula"
)

// leeway is the 95% interval of a quantity that a trial rests on.
type leeway struct {
	low, high float64
	text      string
	varsIf    func(truth float64) formula.Vars // as endless runs would give them
}

// exactly returns the sample in which an outcome's share is known for certain.
func (s sample) exactly(outcome string, share float64) sample {
	for _, field := range []*byOutcome{&s.Share, &s.Low, &s.High} {
		*field = maps.Clone(*field)
		(*field)[outcome] = share
	}
	return s
}

func (c *claim) shareLeeway(own sample, outcomes []string) (all []leeway) {
	for _, outcome := range outcomes {
		low, high := own.Low[outcome], own.High[outcome]
		text := fmt.Sprintf("a share of %s from %.2f%% to %.2f%%", outcome, 100*low, 100*high)
		all = append(all, leeway{low, high, text, func(share float64) formula.Vars {
			return hypothesisVars(c.Hypothesis, own.exactly(outcome, share), sample{}, 0)
		}})
	}
	return all
}

func (c *claim) versusLeeway(sides clusteredSides, m *Measure, own, other sample, outcomes []string) (all []leeway) {
	for _, outcome := range outcomes {
		contrast, _ := sides.contrast(quantity{m, outcome})
		low, high, ok := contrast.Interval()
		if !ok {
			continue
		}
		all = append(all, leeway{low, high, differenceText(low, high, outcome), func(difference float64) formula.Vars {
			// The other side's share gives way only as far as the own would leave the range of shares.
			baseline := min(max(other.Share[outcome], -difference), 1-difference)
			return hypothesisVars(c.Hypothesis, own.exactly(outcome, baseline+difference), other.exactly(outcome, baseline), certainP(difference))
		}})
	}
	return all
}

// certainP is the p that endless runs would give of a difference.
func certainP(difference float64) float64 {
	if difference == 0 {
		return 1
	}
	return 0
}

func differenceText(low, high float64, outcome string) string {
	ends := signed(low, outcome) + " to " + signed(high, outcome)
	if outcome == "" {
		return "a difference in the mean from " + ends
	}
	return fmt.Sprintf("a difference in the share of %s from %s points", outcome, ends)
}

// stillAllowed describes the first interval that holds a value of which the condition would be true, if there is one.
func (t *trial) stillAllowed(condition *formula.Formula) string {
	const steps = 100
	if t.leeway == nil {
		return ""
	}
	for _, l := range t.leeway() {
		values := []float64{l.high, min(max(0, l.low), l.high)}
		for step := range steps {
			values = append(values, l.low+(l.high-l.low)*float64(step)/steps)
		}
		if slices.ContainsFunc(values, func(truth float64) bool {
			holds, err := condition.Holds(l.varsIf(truth))
			return holds && err == nil
		}) {
			return l.text
		}
	}
	return ""
}
