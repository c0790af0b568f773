// Package infer holds the intervals and tests of contrasts, and of runs that are clustered in units. docs/statistics.md
// gives the methods and their sources.
package infer

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Sample sums up some runs. For a share, a run's value is 1 if it has the outcome and 0 if not.
type Sample struct {
	N       int
	Mean    float64
	Squares float64 // the sum of the squared deviations from the mean
}

// Add adds one run's value.
func (s *Sample) Add(x float64) {
	s.N++
	deviation := x - s.Mean
	s.Mean += deviation / float64(s.N)
	s.Squares += deviation * (x - s.Mean)
}

// Share returns the sample of n runs, of which count have the outcome.
func Share(count, n int) Sample {
	if n == 0 {
		return Sample{}
	}
	mean := float64(count) / float64(n)
	return Sample{n, mean, float64(count) * (1 - mean)}
}

// squaredError is the square of the mean's standard error. It needs two values.
func (s Sample) squaredError() float64 { return s.Squares / float64(s.N-1) / float64(s.N) }

// normal stands for the degrees of freedom of a statistic that has the normal distribution.
var normal = math.Inf(1)

// critical returns the value that a statistic exceeds, on either side, with a chance of 5%.
func critical(freedom float64) float64 {
	if freedom == normal {
		return distuv.UnitNormal.Quantile(0.975)
	}
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)
}

// twoSided returns the p-value of a statistic.
func twoSided(statistic, freedom float64) float64 {
	switch {
	case math.IsInf(statistic, 0):
		return 0
	case freedom == normal:
		return 2 * distuv.UnitNormal.CDF(-math.Abs(statistic))
	}
	return 2 * distuv.StudentsT{Sigma: 1, Nu: freedom}.CDF(-math.Abs(statistic))
}

// negligible reports whether x is no more than the rounding error of values of the given size.
func negligible(x, size float64) bool { return math.Abs(x) <= 1e-13*math.Abs(size) }

// usable reports whether a variance can carry an interval: it is finite, and more than the rounding error of values of the
// given size.
func usable(variance, size float64) bool {
	return variance > 0 && !math.IsInf(variance, 0) && !negligible(math.Sqrt(variance), size)
}
