package infer_test

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat/distuv"

	"termarium/evidence/analysis/internal/infer"
)

var (
	table = flag.Bool("table", false, "print the coverage of every design")
	draws = flag.Int("draws", 2000, "campaigns for each design")
	seed  = flag.Uint64("seed", 1, "of the simulations")
)

// population is a way in which cases and runs vary. A run has a hidden score: the level's mean, plus its case's part, plus
// the case's own effect, plus noise of variance 1. That is the number; the outcome is that it lies above 0.
type population struct {
	name             string
	baseline, level  float64 // the true shares
	caseSD, effectSD float64
	lost             float64 // the chance that a run is invalid
	skewed           bool    // the number is log-normal: the exponential of the score over its standard deviation
	hard             bool    // the coverage is known to leave the band, and is only reported
}

var populations = []population{
	{name: "Cases alike", baseline: 0.4, level: 0.55},
	{name: "Low clustering", baseline: 0.4, level: 0.55, caseSD: 0.4},
	{name: "High clustering", baseline: 0.4, level: 0.55, caseSD: 1.5},
	{name: "High clustering, no effect", baseline: 0.5, level: 0.5, caseSD: 1.5},
	{name: "Effects vary by case", baseline: 0.4, level: 0.6, caseSD: 1, effectSD: 1},
	{name: "A fifth of the runs lost", baseline: 0.4, level: 0.6, caseSD: 1, effectSD: 0.5, lost: 0.2},
	{name: "Repetitions always agree", baseline: 0.4, level: 0.6, caseSD: 1000, effectSD: 1000},
	{name: "Shares near 1", baseline: 0.9, level: 0.97, caseSD: 1, effectSD: 0.5, hard: true},
	{name: "Repetitions nearly always agree", baseline: 0.4, level: 0.5, caseSD: 8, effectSD: 2, hard: true},
	{name: "Skewed numbers", baseline: 0.4, level: 0.55, caseSD: 1, effectSD: 0.5, skewed: true, hard: true},
}

// arm is how the runs of one level arise.
type arm struct{ mean, sd float64 }

func newArm(share float64, parts ...float64) arm {
	variance := 1.0
	for _, sd := range parts {
		variance += sd * sd
	}
	return arm{distuv.UnitNormal.Quantile(share) * math.Sqrt(variance), math.Sqrt(variance)}
}

func (p population) trueMean(a arm) float64 {
	if p.skewed {
		return math.Exp(a.mean/a.sd + 0.5)
	}
	return a.mean
}

func (p population) runs(rng *rand.Rand, a arm, shift float64, repetitions int) (count int, numbers infer.Sample) {
	for range repetitions {
		if rng.Float64() < p.lost {
			continue
		}
		x := a.mean + shift + rng.NormFloat64()
		if x > 0 {
			count++
		}
		if p.skewed {
			x = math.Exp(x / a.sd)
		}
		numbers.Add(x)
	}
	return count, numbers
}

var intervals = [4]string{"difference of shares", "difference of means", "pooled share", "pooled mean"}

// covers draws one campaign, and reports which of its intervals hold the truth.
func (p population) covers(rng *rand.Rand, cases, repetitions int) (covered [4]bool) {
	baseline, level := newArm(p.baseline, p.caseSD), newArm(p.level, p.caseSD, p.effectSD)
	var shares, means []infer.Pair
	var units []infer.Sample
	var pool infer.Pool
	var hits infer.Hits
	for range cases {
		own := p.caseSD * rng.NormFloat64()
		count0, numbers0 := p.runs(rng, baseline, own, repetitions)
		count1, numbers1 := p.runs(rng, level, own+p.effectSD*rng.NormFloat64(), repetitions)
		if numbers0.N > 0 {
			units = append(units, numbers0)
			pool.AddUnit(numbers0.N)
			hits.AddUnit(count0, numbers0.N)
		}
		if numbers0.N > 0 && numbers1.N > 0 {
			shares = append(shares, infer.Pair{Level: infer.Share(count1, numbers1.N), Baseline: infer.Share(count0, numbers0.N)})
			means = append(means, infer.Pair{Level: numbers1, Baseline: numbers0})
		}
	}
	holds := func(truth float64) func(low, high float64, ok bool) bool {
		return func(low, high float64, ok bool) bool { return ok && low <= truth && truth <= high }
	}
	low, high := pool.ShareInterval(hits)
	return [4]bool{
		holds(p.level - p.baseline)(infer.Design{Paired: true}.Contrast(shares).Interval()),
		holds(p.trueMean(level) - p.trueMean(baseline))(infer.Design{Paired: true, Numeric: true}.Contrast(means).Interval()),
		holds(p.baseline)(low, high, true),
		holds(p.trueMean(baseline))(infer.MeanInterval(units)),
	}
}

// coverage returns how often, in percent, each interval holds the truth.
func (p population) coverage(cases, repetitions int) (percent [4]float64) {
	hash := fnv.New64()
	fmt.Fprint(hash, p.name, cases, repetitions)
	rng := rand.New(rand.NewPCG(*seed, hash.Sum64()))
	for range *draws {
		for i, covered := range p.covers(rng, cases, repetitions) {
			if covered {
				percent[i]++
			}
		}
	}
	for i := range percent {
		percent[i] = 100 * percent[i] / float64(*draws)
	}
	return percent
}

func inBand(percent float64) bool { return 93 <= percent && percent <= 98 }

func TestIntervalsCoverTheTruth(t *testing.T) {
	for _, p := range populations {
		if p.hard {
			continue
		}
		for _, design := range [][2]int{{12, 10}, {30, 3}, {100, 1}} {
			for i, percent := range p.coverage(design[0], design[1]) {
				assert.True(t, inBand(percent), "%s, %d cases × %d: the %s covers in %.2f%%", p.name, design[0], design[1], intervals[i], percent)
			}
		}
	}
}

// TestStratifiedIntervalsCoverTheTruth draws independent runs, in strata of unequal difficulty and spread and with unequal sides.
func TestStratifiedIntervalsCoverTheTruth(t *testing.T) {
	const effect = 0.2
	for _, design := range []struct{ strata, runs int }{{1, 15}, {3, 5}, {5, 20}, {20, 1}} {
		rng := rand.New(rand.NewPCG(*seed, uint64(design.strata)))
		side := func(runs int, share, sd float64) (outcomes, numbers infer.Sample) {
			for range runs {
				outcomes.Add(math.Floor(share + rng.Float64()))
				numbers.Add(share + sd*rng.NormFloat64())
			}
			return outcomes, numbers
		}
		var covered [2]float64
		for range *draws {
			shares, means := make([]infer.Pair, design.strata), make([]infer.Pair, design.strata)
			for i := range design.strata {
				share, sd := 0.15+0.5*float64(i)/float64(design.strata), float64(1+i%2)
				shares[i].Baseline, means[i].Baseline = side(design.runs, share, sd)
				shares[i].Level, means[i].Level = side(design.runs*(1+i%2), share+effect, sd)
			}
			for i, c := range []infer.Contrast{unpairedShares.Contrast(shares), unpairedMeans.Contrast(means)} {
				if low, high, _ := c.Interval(); low <= effect && effect <= high {
					covered[i] += 100 / float64(*draws)
				}
			}
		}
		t.Logf("%+v: shares %.1f%%, means %.1f%%", design, covered[0], covered[1])
		assert.True(t, inBand(covered[0]) && inBand(covered[1]))
	}
}

// TestCoverageTable prints the table of docs/statistics.md, and each design that leaves the band.
func TestCoverageTable(t *testing.T) {
	if !*table {
		t.Skip("it needs -table")
	}
	var outside []string
	for _, p := range populations {
		var all [4][]float64
		for _, cases := range []int{12, 30, 100} {
			for _, repetitions := range []int{1, 3, 10} {
				for i, percent := range p.coverage(cases, repetitions) {
					all[i] = append(all[i], percent)
					if !inBand(percent) {
						outside = append(outside, fmt.Sprintf("%s, %d × %d, %s: %.2f", p.name, cases, repetitions, intervals[i], percent))
					}
				}
			}
		}
		fmt.Printf("| %s |", p.name)
		for _, percents := range all {
			fmt.Printf(" %.1f to %.1f |", slices.Min(percents), slices.Max(percents))
		}
		fmt.Println()
	}
	fmt.Println(strings.Join(outside, "\n"))
}
