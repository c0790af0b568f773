package stats

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
)

// Limits on the exact test.
const (
	maxSteps = 20_000_000
	maxPaths = 500_000
)

// Fisher returns the two-sided p-value of Fisher's exact test on two rows of counts, one column for each outcome: the
// probability, given the margins, of a table that is no more likely than this one (Freeman and Halton's extension). It
// reports false for a table that is too large to enumerate.
func Fisher(a, b []int) (p float64, ok bool) {
	var columns []int
	var first, total int
	var observed float64
	for i := range a {
		if n := a[i] + b[i]; n > 0 {
			columns, first, total = append(columns, n), first+a[i], total+n
			observed += logChoose(n, a[i])
		}
	}
	if len(columns) < 2 {
		return 1, true
	}
	slices.Sort(columns)
	paths, ok := partialTables(columns[:len(columns)-2], first, total)
	left, right := logChooseUpTo(columns[len(columns)-2], first), logChooseUpTo(columns[len(columns)-1], first)
	if !ok || len(paths)*(columns[len(columns)-2]+1) > maxSteps {
		return 0, false
	}
	const ties = 1e-7 // tables this close in probability are equally likely
	all := logChoose(total, first)
	for _, path := range paths {
		rest := first - path.sum
		for k := max(0, rest-len(right)+1); k <= min(rest, len(left)-1); k++ {
			if weight := path.weight + left[k] + right[rest-k]; weight <= observed+ties {
				p += math.Exp(path.ways + weight - all)
			}
		}
	}
	return tidy(min(p, 1)), true
}

// path stands for the ways to fill some columns of the first row that have one sum and one probability.
type path struct {
	sum          int
	weight, ways float64 // logarithms
}

// partialTables fills the first row in the given columns, in every way that leaves its sum within reach.
func partialTables(columns []int, first, remaining int) ([]path, bool) {
	paths, steps := []path{{}}, 0
	for _, n := range columns {
		remaining -= n
		if steps += len(paths) * n; steps > maxSteps {
			return nil, false
		}
		weights, merged := logChooseUpTo(n, first), map[[2]int64]path{}
		for _, from := range paths {
			for k := max(0, first-from.sum-remaining); k <= min(n, first-from.sum); k++ {
				to := path{from.sum + k, from.weight + weights[k], from.ways}
				key := [2]int64{int64(to.sum), int64(math.Round(to.weight * 1e9))}
				if twin, ok := merged[key]; ok {
					to.ways = max(to.ways, twin.ways) + math.Log1p(math.Exp(-math.Abs(to.ways-twin.ways)))
				}
				merged[key] = to
			}
			if len(merged) > maxPaths {
				return nil, false
			}
		}
		paths = nil
		for _, key := range slices.SortedFunc(maps.Keys(merged), func(a, b [2]int64) int { return slices.Compare(a[:], b[:]) }) {
			paths = append(paths, merged[key])
		}
	}
	return paths, true
}

func logChoose(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }

// logChooseUpTo returns logChoose(n, k) for each k up to most, so that a small first row costs little however large the second.
func logChooseUpTo(n, most int) []float64 {
	row := make([]float64, min(n, most)+1)
	for k := range row {
		row[k] = logChoose(n, k)
	}
	return row
}
