package infer

import "math"

// stratifiedShares is the score method of Miettinen and Nurminen. Its test is that of Cochran, Mantel and Haenszel.
func (c *Contrast) stratifiedShares(pairs []Pair, totalWeight float64) {
	c.Method = Score
	if len(pairs) > 1 {
		c.Method = StratifiedScore
	}
	c.score(normal, func(delta float64) (variance float64) {
		for _, pair := range pairs {
			n1, n0 := float64(pair.Level.N), float64(pair.Baseline.N)
			p1, p0 := likeliestShares(pair, delta)
			weight := pair.weight() / totalWeight
			variance += weight * weight * (p1*(1-p1)/n1 + p0*(1-p0)/n0) * (n1 + n0) / (n1 + n0 - 1)
		}
		return variance
	})
}

// likeliestShares returns the two shares that differ by delta and make the pair likeliest. They are a root of a cubic.
func likeliestShares(pair Pair, delta float64) (level, baseline float64) {
	p1, p0, ratio := pair.Level.Mean, pair.Baseline.Mean, float64(pair.Baseline.N)/float64(pair.Level.N)
	a := 1 + ratio
	if delta == 0 {
		pooled := (p1 + ratio*p0) / a
		return pooled, pooled
	}
	b := -(a + p1 + ratio*p0 + delta*(ratio+2)) / a
	c := (delta*delta + delta*(2*p1+a) + p1 + ratio*p0) / a
	d := -p1 * delta * (1 + delta) / a
	v := b*b*b/27 - b*c/6 + d/2
	level = -b / 3
	if u := math.Copysign(math.Sqrt(max(b*b/9-c/3, 0)), v); u != 0 {
		level += 2 * u * math.Cos((math.Pi+math.Acos(clamp(v/(u*u*u), -1, 1)))/3)
	}
	level = clamp(level, max(0, delta), min(1, 1+delta))
	return level, level - delta
}

// pairedShares is Tango's score method, whose test is McNemar's. A unit whose difference is a fraction counts as that
// fraction of a gain or a loss, and the units are then worth as many pairs as give the variance that their differences show.
func (c *Contrast) pairedShares(pairs []Pair) {
	var gains, losses float64
	var levelRuns, baselineRuns int
	whole := true
	for _, pair := range pairs {
		d := pair.difference()
		gains += max(d, 0)
		losses += max(-d, 0)
		whole = whole && negligible(d-math.Round(d), 1)
		levelRuns += pair.Level.N
		baselineRuns += pair.Baseline.N
	}
	units := float64(len(pairs))
	gains /= units
	losses /= units
	c.Method = Tango
	size, freedom := units, normal
	if d := differences(pairs); !whole && usable(d.Squares, 1) {
		c.Method = ClusteredTango
		size = min((gains+losses-d.Mean*d.Mean)/d.squaredError(), float64(min(levelRuns, baselineRuns)))
		freedom = units - 1
	}
	c.score(freedom, func(delta float64) float64 {
		b := (2-gains+losses)*delta - gains - losses
		likeliestLosses := (math.Sqrt(max(b*b+8*losses*delta*(1-delta), 0)) - b) / 4
		return (2*likeliestLosses + delta*(1-delta)) / size
	})
}

// score sets the test and the interval from the variance that the difference has if its true value is delta.
func (c *Contrast) score(freedom float64, variance func(delta float64) float64) {
	difference := c.Difference()
	statistic := func(delta float64) float64 {
		if delta == difference {
			return 0
		}
		return math.Abs(difference-delta) / math.Sqrt(max(variance(delta), 0))
	}
	c.p = twoSided(statistic(0), freedom)
	c.interval = func() (low, high float64) {
		limit := critical(freedom)
		allowed := func(delta float64) bool { return statistic(delta) <= limit }
		return lastAllowed(difference, -1, allowed), lastAllowed(difference, 1, allowed)
	}
}

// lastAllowed finds by bisection where the values between inside and outside cease to be allowed.
func lastAllowed(inside, outside float64, allowed func(float64) bool) float64 {
	for range 50 {
		if middle := (inside + outside) / 2; allowed(middle) {
			inside = middle
		} else {
			outside = middle
		}
	}
	return inside
}

func clamp(x, low, high float64) float64 { return min(max(x, low), high) }
