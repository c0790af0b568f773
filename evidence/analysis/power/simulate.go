package power

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"termarium/evidence/analysis/internal/infer"
	"termarium/evidence/analysis/stats"
)

// level draws the runs of one case under one level. The case's ease has the standard normal distribution.
type level func(rng *rand.Rand, ease float64, runs int) infer.Sample

// simulation draws campaigns of any size under the assumptions of one design.
type simulation struct{ baseline, treated level }

func newSimulation(d Design) simulation {
	if d.Numeric {
		return simulation{numbers(0, d.ICC), numbers(d.Effect/d.SD, d.ICC)}
	}
	return simulation{outcomes(d.Baseline, d.ICC), outcomes(min(max(d.Baseline+d.Effect, 0), 1), d.ICC)}
}

func (s simulation) run(d Design) Answer {
	rng := rand.New(rand.NewPCG(d.Seed, 0))
	test := infer.Design{Numeric: d.Numeric, Paired: d.Paired}
	pairs := make([]infer.Pair, max(d.Cases, 1))
	own := math.Sqrt(1 - d.Correlation*d.Correlation)
	answer := Answer{Design: d, Runs: d.runs()}
	found, methods := 0, map[string]int{}
	for range d.Draws {
		for i := range pairs {
			ease := rng.NormFloat64()
			pairs[i].Baseline = s.baseline(rng, ease, d.Repetitions)
			pairs[i].Level = s.treated(rng, d.Correlation*ease+own*rng.NormFloat64(), d.Repetitions)
		}
		contrast := test.Contrast(pairs)
		if p, ok := contrast.P(); ok && p < d.Alpha {
			found++
		}
		methods[contrast.Method]++
		if methods[contrast.Method] > methods[answer.Method] {
			answer.Method = contrast.Method
		}
	}
	share := stats.Wilson(found, d.Draws)
	answer.Power = share.Share()
	answer.Margin = math.Round(max(share.High-answer.Power, answer.Power-share.Low)*1e4) / 1e4
	return answer
}

// numbers are normal with a variance of 1. The mean and the squares of a sample are drawn at once, whatever its size.
func numbers(mean, icc float64) level {
	between := math.Sqrt(icc)
	return func(rng *rand.Rand, ease float64, runs int) infer.Sample {
		s := infer.Sample{N: runs, Mean: mean + between*ease + math.Sqrt((1-icc)/float64(runs))*rng.NormFloat64()}
		if runs > 1 {
			s.Squares = (1 - icc) * distuv.ChiSquared{K: float64(runs - 1), Src: rng}.Rand()
		}
		return s
	}
}

// outcomes are beta-binomial: each case has a chance of its own.
func outcomes(share, icc float64) level {
	chances := caseChances(share, icc)
	return func(rng *rand.Rand, ease float64, runs int) infer.Sample {
		rank := int(distuv.UnitNormal.CDF(ease) * float64(len(chances)))
		return infer.Share(binomial(rng, runs, chances[min(rank, len(chances)-1)]), runs)
	}
}

// caseChances returns evenly spaced quantiles of the beta distribution that has a mean and an intraclass correlation.
func caseChances(share, icc float64) []float64 {
	const (
		quantiles = 4000
		edge      = 1e-4 // closer to 0 or 1 than this, an ICC is as good as there, and the quantiles lose their precision
	)
	if icc < edge || share == 0 || share == 1 {
		return []float64{share}
	}
	chances := make([]float64, quantiles)
	concentration := 1/icc - 1
	for i := range chances {
		rank := (float64(i) + 0.5) / quantiles
		if icc <= 1-edge {
			chances[i] = distuv.Beta{Alpha: share * concentration, Beta: (1 - share) * concentration}.Quantile(rank)
		} else if rank > 1-share {
			chances[i] = 1
		}
	}
	return chances
}

func binomial(rng *rand.Rand, trials int, chance float64) (count int) {
	const few = 32
	if trials <= few {
		for range trials {
			if rng.Float64() < chance {
				count++
			}
		}
		return count
	}
	// The middle one of the trials' uniform numbers has a beta distribution, and settles the half on one side of it.
	rank := trials/2 + 1
	middle := distuv.Beta{Alpha: float64(rank), Beta: float64(trials + 1 - rank), Src: rng}.Rand()
	if middle >= chance {
		return binomial(rng, rank-1, chance/middle)
	}
	return rank + binomial(rng, trials-rank, (chance-middle)/(1-middle))
}
