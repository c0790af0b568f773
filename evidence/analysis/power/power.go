// Package power says how likely a study is to find an effect, and how large it must be. It draws seeded campaigns, and
// gives each the test that a contrast gets.
package power

import (
	"math"

	"termarium/evidence/internal/input"
)

// Limits on a design, and on the simulation.
const (
	maxRuns  = 100_000 // as in a plan
	maxCases = 10_000
	minDraws = 100
	maxDraws = 100_000
	maxWork  = 100_000_000 // cases in all draws
)

// Design is a study of two levels, and what is assumed of its runs.
type Design struct {
	Numeric  bool    `json:"numeric"`  // the measure is a number, not an outcome
	Baseline float64 `json:"baseline"` // the outcome's share under the first level; 0 for a number
	Effect   float64 `json:"effect"`   // the true difference
	SD       float64 `json:"sd"`       // of a number under one level, over all cases and runs

	Paired      bool    `json:"paired"`      // each case runs under both levels, and is the unit
	Cases       int     `json:"cases"`       // 0 unless paired
	Repetitions int     `json:"repetitions"` // under each level, of each case if paired
	ICC         float64 `json:"icc"`         // the part of the variance that lies between cases
	Correlation float64 `json:"correlation"` // between a case's difficulty under one level and under the other

	Alpha float64 `json:"alpha"`
	Draws int     `json:"draws"`
	Seed  uint64  `json:"seed"`
}

// Answer is a design with its power.
type Answer struct {
	Design
	Runs   int     `json:"runs"`   // under both levels together
	Power  float64 `json:"power"`  // the share of the draws whose p was below alpha
	Margin float64 `json:"margin"` // how far chance in the simulation may have moved that, at 95%
	Method string  `json:"method"` // that most draws got
}

// within reports whether x is in a range, which NaN is not.
func within(x, low, high float64) bool { return low <= x && x <= high }

func (d Design) runs() int { return 2 * max(d.Cases, 1) * d.Repetitions }

func (d Design) checkAssumptions() error {
	const rounding = 1e-9
	switch {
	case d.Numeric && (!within(d.SD, 0, math.MaxFloat64) || d.SD == 0):
		return input.Errorf("--sd must be above 0, not %v", d.SD)
	case d.Numeric && !within(d.Effect/d.SD, -1e6, 1e6):
		return input.Errorf("--effect must be a number of at most a million times --sd, not %v", d.Effect)
	case !d.Numeric && !within(d.Baseline, 0, 1):
		return input.Errorf("--baseline is a share from 0 to 1, not %v; write 0.4 for 40%%", d.Baseline)
	case !d.Numeric && !within(d.Baseline+d.Effect, -rounding, 1+rounding):
		return input.Errorf("a baseline of %v and an effect of %v give a share outside 0 to 1; write 0.1 for 10 percentage points", d.Baseline, d.Effect)
	case !within(d.ICC, 0, 1):
		return input.Errorf("--icc must be from 0 to 1, not %v", d.ICC)
	case !within(d.Correlation, 0, 1):
		return input.Errorf("--correlation must be from 0 to 1, not %v", d.Correlation)
	case !within(d.Alpha, 0, 0.5) || d.Alpha == 0:
		return input.Errorf("--alpha must be above 0 and at most 0.5, not %v", d.Alpha)
	case d.Draws < minDraws || d.Draws > maxDraws:
		return input.Errorf("--draws must be from %d to %d, not %d", minDraws, maxDraws, d.Draws)
	}
	return nil
}

func (d Design) checkSize() error {
	switch {
	case d.Paired && (d.Cases < 2 || d.Cases > maxCases):
		return input.Errorf("--cases must be from 2 to %d, not %d", maxCases, d.Cases)
	case d.Repetitions < 1:
		return input.Errorf("--repetitions must be 1 or more, not %d", d.Repetitions)
	case d.Repetitions > maxRuns || d.runs() > maxRuns:
		return input.Errorf("the design has more than %d runs, which is the most that a plan may have", maxRuns)
	case d.Cases*d.Draws > maxWork:
		return input.Errorf("--draws may be at most %d with %d cases", maxWork/d.Cases, d.Cases)
	}
	return d.checkAssumptions()
}

// Power returns the power of a design.
func (d Design) Power() (Answer, error) {
	if err := d.checkSize(); err != nil {
		return Answer{}, err
	}
	return newSimulation(d).run(d), nil
}

// Size returns the smallest design that reaches a power. It chooses the number of cases if the design is paired and has
// none, and otherwise the repetitions.
func (d Design) Size(target float64) (Answer, error) {
	size, noun := &d.Repetitions, "repetitions"
	least, most := 1, maxRuns/2/max(d.Cases, 1)
	if d.Paired && d.Cases == 0 {
		size, noun = &d.Cases, "cases"
		least, most = 2, min(maxCases, maxRuns/2/max(d.Repetitions, 1), maxWork/max(d.Draws, 1))
	}
	*size = least
	switch err := d.checkSize(); {
	case err != nil:
		return Answer{}, err
	case !(target > d.Alpha && target < 1):
		return Answer{}, input.Errorf("--power must be above alpha and below 1, not %v; write 0.8 for 80%%", target)
	case d.Effect == 0:
		return Answer{}, input.Errorf("no number of runs finds an effect of 0; give the least difference that would matter as --effect")
	}
	s, draws := newSimulation(d), d.Draws
	answer := smallest(least, most, target, func(n int, rough bool) Answer {
		*size = n
		d.Draws = draws
		if rough {
			d.Draws = min(draws, roughDraws)
		}
		return s.run(d)
	})
	if answer.Power < target {
		advice := "look for a larger effect"
		if d.Paired && noun == "repetitions" {
			advice = "repetitions cannot make up for too few cases"
		}
		return Answer{}, input.Errorf("even %d %s, the most that can be planned here, give a power of only about %.0f%%; %s", most, noun, 100*answer.Power, advice)
	}
	return answer, nil
}

// roughDraws are enough to tell that a size falls far short.
const roughDraws = 200

// smallest returns the answer for the least size that reaches the target, to within 2%, or else for the largest size. It
// doubles the size, and then bisects.
func smallest(least, most int, target float64, simulate func(size int, rough bool) Answer) Answer {
	try := func(size int) Answer {
		if a := simulate(size, true); a.Power+2*a.Margin < target {
			return a
		}
		return simulate(size, false)
	}
	tooFew, enough := least-1, least
	best := try(enough)
	for best.Power < target {
		if enough == most {
			return best
		}
		tooFew, enough = enough, min(2*enough, most)
		best = try(enough)
	}
	for enough-tooFew > max(1, enough/50) {
		middle := (tooFew + enough) / 2
		if a := try(middle); a.Power >= target {
			enough, best = middle, a
		} else {
			tooFew = middle
		}
	}
	return best
}
