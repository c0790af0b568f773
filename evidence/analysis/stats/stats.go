// Package stats holds the statistics that results report: intervals, an exact test and agreement between coders.
package stats

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"
)

// z95 is the 97.5th percentile of the standard normal distribution.
const z95 = 1.959963984540054

// Proportion is a count out of a total, with its Wilson 95% interval. Of no trials the interval is 0 to 1.
type Proportion struct {
	Count int     `json:"count"`
	N     int     `json:"n"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Wilson returns the proportion of count in n, with the score interval, without continuity correction.
func Wilson(count, n int) Proportion {
	p := Proportion{Count: count, N: n, High: 1}
	k, total := float64(count), float64(n)
	centre := (k + z95*z95/2) / (total + z95*z95)
	half := z95 * math.Sqrt(k*(total-k)/total+z95*z95/4) / (total + z95*z95)
	if count > 0 {
		p.Low = tidy(centre - half)
	}
	if count < n {
		p.High = tidy(centre + half)
	}
	return p
}

// Share returns the proportion as a number, which is NaN if N is 0.
func (p Proportion) Share() float64 { return float64(p.Count) / float64(p.N) }

// Summary describes some numbers.
type Summary struct {
	N      int     `json:"n"`
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	Mean   float64 `json:"mean"`
	Max    float64 `json:"max"`
}

// Summarize describes values, or returns nil if there are none.
func Summarize(values []float64) *Summary {
	n := len(values)
	if n == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(values))
	return &Summary{n, sorted[0], tidy((sorted[(n-1)/2] + sorted[n/2]) / 2), tidy(stat.Mean(sorted, nil)), sorted[n-1]}
}

// Format writes a number to 12 significant digits, so that 0.3 - 0.1 reads 0.2. A whole number keeps all of its digits.
func Format(x float64) string { return strconv.FormatFloat(tidy(x), 'f', -1, 64) }

// tidy drops a number's last digits, which hold only rounding error and differ between processors.
func tidy(x float64) float64 {
	if x == math.Trunc(x) {
		return x + 0 // turns -0 into 0
	}
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 12, 64), 64)
	return x
}
