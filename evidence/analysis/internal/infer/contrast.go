package infer

import "math"

// Pair holds the runs of two levels of a factor that are alike in all else. Neither side is empty.
type Pair struct{ Level, Baseline Sample }

func (p Pair) difference() float64 { return p.Level.Mean - p.Baseline.Mean }

// weight is that of Mantel and Haenszel, which is also that of least squares.
func (p Pair) weight() float64 {
	return float64(p.Level.N) * float64(p.Baseline.N) / float64(p.Level.N+p.Baseline.N)
}

// Design says what is compared, and how the pairs came about.
type Design struct {
	Numeric bool // means, not shares
	Paired  bool // each pair is one unit of a sample of units; otherwise it is a stratum of independent runs
}

// The names of the methods.
const (
	Score           = "Miettinen-Nurminen score"
	StratifiedScore = "stratified Miettinen-Nurminen score"
	Tango           = "paired Tango score"
	ClusteredTango  = "paired Tango score on the effective sample size"
	Welch           = "Welch t"
	StratifiedWelch = "stratified Welch t"
	BlockedT        = "t of a linear model with strata"
	PairedT         = "paired t"
	SignTest        = "paired sign test"
)

// Contrast is the difference between two levels. Its interval and its p come from one statistic, so they agree.
type Contrast struct {
	Level, Baseline float64 // the share or mean of each, with the pairs weighted alike in both
	Method          string

	p        float64                    // NaN if there is no test
	interval func() (low, high float64) // nil if there is none
}

// Difference is the level's share or mean less the baseline's.
func (c Contrast) Difference() float64 {
	if negligible(c.Level-c.Baseline, c.Level) {
		return 0
	}
	return c.Level - c.Baseline
}

// P returns the two-sided p-value of no difference, if there is a test.
func (c Contrast) P() (p float64, ok bool) { return c.p, !math.IsNaN(c.p) }

// Interval returns the 95% interval of the difference. Numbers have none if they are too few, or do not vary.
func (c Contrast) Interval() (low, high float64, ok bool) {
	if c.interval == nil {
		return 0, 0, false
	}
	low, high = c.interval()
	return low, high, true
}

// Contrast compares the two sides of one pair or more.
func (d Design) Contrast(pairs []Pair) Contrast {
	c := Contrast{p: math.NaN()}
	var total float64
	for _, pair := range pairs {
		weight := 1.0
		if !d.Paired {
			weight = pair.weight()
		}
		total += weight
		c.Level += weight * pair.Level.Mean
		c.Baseline += weight * pair.Baseline.Mean
	}
	c.Level /= total
	c.Baseline /= total
	switch {
	case d.Numeric && d.Paired:
		c.pairedMeans(pairs)
	case d.Numeric:
		c.stratifiedMeans(pairs, total)
	case d.Paired:
		c.pairedShares(pairs)
	default:
		c.stratifiedShares(pairs, total)
	}
	return c
}

// Merge makes one pair of the strata of a unit. Each stratum weighs the same on both sides, so runs that one side lacks
// make no difference by themselves.
func Merge(strata []Pair) Pair {
	var unit Pair
	for _, pair := range strata {
		unit.Level.N += pair.Level.N
		unit.Level.Mean += pair.Level.Mean
		unit.Baseline.N += pair.Baseline.N
		unit.Baseline.Mean += pair.Baseline.Mean
	}
	unit.Level.Mean /= float64(len(strata))
	unit.Baseline.Mean /= float64(len(strata))
	return unit
}

func differences(pairs []Pair) (s Sample) {
	for _, pair := range pairs {
		s.Add(pair.difference())
	}
	return s
}
