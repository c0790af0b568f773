package infer

import (
	"math"
	"slices"
)

// pairedMeans is the paired t-test on the units' means. Differences that are all the same give it nothing to work on, and
// get the exact sign test and no interval.
func (c *Contrast) pairedMeans(pairs []Pair) {
	c.Method = PairedT
	d := differences(pairs)
	if d.N < 2 || math.IsInf(d.Squares, 0) || math.IsNaN(d.Squares) {
		return
	}
	c.student(d.squaredError(), float64(d.N-1))
	if c.interval != nil {
		return
	}
	c.Method = SignTest
	c.p = 1
	if c.Difference() != 0 {
		c.p = math.Pow(2, float64(1-d.N))
	}
}

// stratifiedMeans is Welch's t-test, with Satterthwaite's degrees of freedom over all strata. That needs two runs on each
// side of each; without them the strata share one variance, as in a linear model.
func (c *Contrast) stratifiedMeans(pairs []Pair, totalWeight float64) {
	c.Method = Welch
	if len(pairs) > 1 {
		c.Method = StratifiedWelch
	}
	if slices.ContainsFunc(pairs, func(p Pair) bool { return min(p.Level.N, p.Baseline.N) < 2 }) {
		if len(pairs) > 1 {
			c.linearModel(pairs, totalWeight)
		}
		return
	}
	var variance, spread float64
	for _, pair := range pairs {
		weight := pair.weight() / totalWeight
		for _, side := range []Sample{pair.Level, pair.Baseline} {
			part := weight * weight * side.squaredError()
			variance += part
			spread += part * part / float64(side.N-1)
		}
	}
	c.student(variance, variance*variance/spread)
}

// linearModel is the t-test of the level's coefficient in a least-squares fit with a term for each stratum.
func (c *Contrast) linearModel(pairs []Pair, totalWeight float64) {
	c.Method = BlockedT
	residuals, freedom := 0.0, -1.0
	for _, pair := range pairs {
		departure := pair.difference() - c.Difference()
		residuals += pair.Level.Squares + pair.Baseline.Squares + pair.weight()*departure*departure
		freedom += float64(pair.Level.N + pair.Baseline.N - 1)
	}
	c.student(residuals/freedom/totalWeight, freedom)
}

// student sets the test and the interval from the variance of the difference, if that is usable.
func (c *Contrast) student(variance, freedom float64) {
	if !usable(variance, max(math.Abs(c.Level), math.Abs(c.Baseline))) || !usable(freedom, 0) {
		return
	}
	difference, standardError := c.Difference(), math.Sqrt(variance)
	c.p = twoSided(difference/standardError, freedom)
	c.interval = func() (low, high float64) {
		half := critical(freedom) * standardError
		return difference - half, difference + half
	}
}
