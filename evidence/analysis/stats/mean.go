package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// MeanInterval returns Student's 95% interval of the mean. It reports false for fewer than two values, and for values so
// large that their variance overflows.
func MeanInterval(values []float64) (low, high float64, ok bool) {
	if len(values) < 2 {
		return 0, 0, false
	}
	mean, squaredError := meanAndSquaredError(values)
	half := studentsT(float64(len(values)-1)).Quantile(0.975) * math.Sqrt(squaredError)
	return tidy(mean - half), tidy(mean + half), isFinite(half)
}

// Welch returns the two-sided p-value of Welch's t-test that two samples have the same mean. It reports false if either
// has fewer than two values. Of two samples that do not vary at all, p is 1 if they are equal and 0 if not.
func Welch(a, b []float64) (p float64, ok bool) {
	if len(a) < 2 || len(b) < 2 {
		return 0, false
	}
	meanA, errorA := meanAndSquaredError(a)
	meanB, errorB := meanAndSquaredError(b)
	both := errorA + errorB
	switch {
	case !isFinite(both):
		return 0, false
	case tidy(meanA) == tidy(meanB):
		return 1, true
	case both == 0:
		return 0, true
	}
	shareA, shareB := errorA/both, errorB/both
	freedom := 1 / (shareA*shareA/float64(len(a)-1) + shareB*shareB/float64(len(b)-1))
	return tidy(2 * studentsT(freedom).CDF(-math.Abs(meanA-meanB)/math.Sqrt(both))), true
}

// meanAndSquaredError returns the mean, and the square of its standard error.
func meanAndSquaredError(values []float64) (mean, squaredError float64) {
	mean, variance := stat.MeanVariance(values, nil)
	return mean, max(variance, 0) / float64(len(values))
}

func studentsT(freedom float64) distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: freedom} }

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
