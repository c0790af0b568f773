package infer

import "math"

// Pool holds the runs of several units, as the sums that the cluster-robust variance of a share needs. With them an
// outcome costs only as much as the units in which it occurs.
type Pool struct {
	Units, Runs  int
	squaredSizes int
}

// AddUnit adds a unit of some runs.
func (p *Pool) AddUnit(runs int) {
	p.Units++
	p.Runs += runs
	p.squaredSizes += runs * runs
}

// Hits says how often an outcome occurs in the units of a Pool. A unit in which it does not occur need not be added.
type Hits struct {
	count, squaredCounts, countsBySizes int
}

// AddUnit adds a unit, count of whose runs have the outcome.
func (h *Hits) AddUnit(count, runs int) {
	h.count += count
	h.squaredCounts += count * count
	h.countsBySizes += count * runs
}

// ShareInterval returns Wilson's 95% interval of an outcome's share, on the effective number of runs.
func (p Pool) ShareInterval(h Hits) (low, high float64) {
	if p.Runs == 0 {
		return 0, 1
	}
	units, runs := float64(p.Units), float64(p.Runs)
	share := float64(h.count) / runs
	// A unit is worth one run where its runs always agree, or nothing shows how units differ. Kish's formula then gives the
	// number of units, or less if their sizes differ.
	size, freedom := runs*runs/float64(p.squaredSizes), normal
	if mixed := h.countsBySizes > h.squaredCounts; mixed && p.Units > 1 {
		residuals := float64(h.squaredCounts) - 2*share*float64(h.countsBySizes) + share*share*float64(p.squaredSizes)
		variance := max(residuals, 0) / (runs * runs) * units / (units - 1)
		size, freedom = min(runs, share*(1-share)/variance), units-1
	}
	q := critical(freedom)
	centre := (share*size + q*q/2) / (size + q*q)
	half := q * math.Sqrt(size*share*(1-share)+q*q/4) / (size + q*q)
	low, high = centre-half, centre+half
	if h.count == 0 {
		low = 0
	}
	if h.count == p.Runs {
		high = 1
	}
	return low, high
}

// MeanInterval returns the 95% interval of the mean of all runs, by the cluster-robust variance and Student's t. It reports
// false for fewer than two units, and for units whose means do not vary.
func MeanInterval(units []Sample) (low, high float64, ok bool) {
	var runs, sum, residuals float64
	for _, unit := range units {
		runs += float64(unit.N)
		sum += float64(unit.N) * unit.Mean
	}
	mean, k := sum/runs, float64(len(units))
	for _, unit := range units {
		residual := float64(unit.N) * (unit.Mean - mean)
		residuals += residual * residual
	}
	variance := residuals / (runs * runs) * k / (k - 1)
	if k < 2 || !usable(variance, mean) {
		return 0, 0, false
	}
	half := critical(k-1) * math.Sqrt(variance)
	return mean - half, mean + half, true
}
