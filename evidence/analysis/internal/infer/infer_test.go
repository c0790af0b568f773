package infer_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"termarium/evidence/analysis/internal/infer"
)

// The reference values are from R 4.5.3 with PropCIs 0.3.0 and survey 4.5. PropCIs finds its limits to about 1e-7.

func sample(values ...float64) (s infer.Sample) {
	for _, x := range values {
		s.Add(x)
	}
	return s
}

func shares(levelCount, levelRuns, baselineCount, baselineRuns int) infer.Pair {
	return infer.Pair{Level: infer.Share(levelCount, levelRuns), Baseline: infer.Share(baselineCount, baselineRuns)}
}

// singles returns pairs of one run on each side.
func singles(gains, losses, ties int) []infer.Pair {
	return slices.Concat(slices.Repeat([]infer.Pair{shares(1, 1, 0, 1)}, gains), slices.Repeat([]infer.Pair{shares(0, 1, 1, 1)}, losses),
		slices.Repeat([]infer.Pair{shares(1, 1, 1, 1)}, ties))
}

func means(level, baseline [][]float64) (pairs []infer.Pair) {
	for i := range level {
		pairs = append(pairs, infer.Pair{Level: sample(level[i]...), Baseline: sample(baseline[i]...)})
	}
	return pairs
}

var (
	x = [][]float64{{12, 15, 11}, {20, 26}, {7, 9, 8, 12}, {30, 24}}
	y = [][]float64{{10, 9}, {21, 18, 17}, {8, 5}, {22, 25, 20}}

	paired         = infer.Design{Paired: true}
	unpairedMeans  = infer.Design{Numeric: true}
	pairedMeans    = infer.Design{Numeric: true, Paired: true}
	unpairedShares = infer.Design{}
)

func TestContrastsAgreeWithR(t *testing.T) {
	for name, c := range map[string]struct {
		design  infer.Design
		pairs   []infer.Pair
		method  string
		figures []float64 // difference, low, high, p
	}{
		// diffscoreci(14, 20, 7, 18, 0.95); pchisq(chisq.test(matrix(c(14, 7, 6, 11), 2), correct=FALSE)$statistic * 37/38, 1, lower=FALSE)
		"two shares": {unpairedShares, []infer.Pair{shares(14, 20, 7, 18)}, infer.Score, []float64{0.3111111111, -0.0097318636, 0.5751547946, 0.0573872434}},
		// diffscoreci(0, 5, 0, 5, 0.95)
		"an outcome that never occurs": {unpairedShares, []infer.Pair{shares(0, 5, 0, 5)}, infer.Score, []float64{0, -0.4605259895, 0.4605259895, 1}},
		// diffscoreci(5, 5, 0, 5, 0.95); pchisq(9, 1, lower=FALSE)
		"all against none": {unpairedShares, []infer.Pair{shares(5, 5, 0, 5)}, infer.Score, []float64{1, 0.401709795, 1, 0.0026997961}},
		// mantelhaen.test(array(c(8, 4, 2, 5, 3, 1, 9, 3, 5, 6, 0, 6), c(2, 2, 3)), correct=FALSE). The limits are from uniroot
		// on the score, with each stratum's likelihood maximised by optimize.
		"strata": {
			unpairedShares,
			[]infer.Pair{shares(8, 10, 4, 9), shares(3, 12, 1, 4), shares(5, 5, 6, 12)},
			infer.StratifiedScore,
			[]float64{0.3061280572, 0.0267991219, 0.5173967373, 0.0331044482},
		},
		// scoreci.mp(2, 9, 30, 0.95); mcnemar.test(matrix(c(10, 2, 9, 9), 2), correct=FALSE)
		"pairs": {paired, singles(9, 2, 19), infer.Tango, []float64{0.2333333333, 0.0189053218, 0.4342796683, 0.0348084788}},
		// scoreci.mp(0, 0, 12, 0.95)
		"no case differs, however often it is run": {
			paired, slices.Repeat([]infer.Pair{shares(10, 10, 10, 10), shares(3, 10, 3, 10)}, 6), infer.Tango, []float64{0, -0.2424940, 0.2424940, 1},
		},
		// scoreci.mp(0, 12, 12, 0.95); mcnemar.test(matrix(c(0, 0, 12, 0), 2), correct=FALSE)
		"every case flips": {paired, slices.Repeat([]infer.Pair{shares(5, 5, 0, 5)}, 12), infer.Tango, []float64{1, 0.5150117874, 1, 0.0005320055}},
		// scoreci.mp(0, 6, 12, 0.95); mcnemar.test(matrix(c(3, 0, 6, 3), 2), correct=FALSE)
		"every case gains a half": {
			paired, slices.Repeat([]infer.Pair{shares(7, 10, 2, 10), shares(6, 10, 1, 10)}, 6), infer.Tango, []float64{0.5, 0.1362588406, 0.7462183833, 0.0143058784},
		},
		// d = (c(4, 2, 3, 0, 4, 1, 3, 4) - c(2, 2, 0, 1, 4, 0, 1, 3))/4; n = (mean(abs(d)) - mean(d)^2) / (var(d)/8)
		// scoreci.mp(n*mean(pmax(-d, 0)), n*mean(pmax(d, 0)), n, 2*pnorm(qt(0.975, 7)) - 1); 2*pt(-mean(d)*sqrt(n/mean(abs(d))), 7)
		"cases with repetitions": {paired, []infer.Pair{
			shares(4, 4, 2, 4), shares(2, 4, 2, 4), shares(3, 4, 0, 4), shares(0, 4, 1, 4), shares(4, 4, 4, 4), shares(1, 4, 0, 4), shares(3, 4, 1, 4), shares(4, 4, 3, 4),
		}, infer.ClusteredTango, []float64{0.25, -0.0743142366, 0.5357894599, 0.0946176874}},
		// t.test(sapply(x, mean), sapply(y, mean), paired=TRUE)
		"paired means": {pairedMeans, means(x, y), infer.PairedT, []float64{3.6666666667, 2.0607775528, 5.2725557805, 0.0053786589}},
		// t.test(unlist(x), unlist(y))
		"two means": {
			unpairedMeans, means([][]float64{slices.Concat(x...)}, [][]float64{slices.Concat(y...)}), infer.Welch,
			[]float64{0.3181818182, -6.4610497785, 7.0974134149, 0.9227689060},
		},
		// w = prop.table(1/(1/lengths(x) + 1/lengths(y))); n = c(lengths(x), lengths(y)); v = w^2 * sapply(c(x, y), var) / n
		// sum(w * (sapply(x, mean) - sapply(y, mean))) + c(-1, 1) * qt(0.975, sum(v)^2 / sum(v^2/(n-1))) * sqrt(sum(v))
		"means in strata": {unpairedMeans, means(x, y), infer.StratifiedWelch, []float64{3.6351351351, 0.1957192492, 7.0745510211, 0.0423793763}},
		// m = lm(value ~ level + factor(stratum)); confint(m); summary(m)
		"strata with single runs": {
			unpairedMeans, means([][]float64{{12}, x[1], x[2], {30}}, y), infer.BlockedT, []float64{4.0379746835, 1.4613520298, 6.6145973373, 0.0048750147},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := c.design.Contrast(c.pairs)
			low, high, _ := got.Interval()
			p, _ := got.P()
			figures := []float64{got.Difference(), low, high, p}
			assert.InDeltaSlice(t, c.figures, figures, 3e-7)
			assert.Equal(t, c.method, got.Method)
		})
	}
}

func TestNumbersThatShowNoSpreadGetNoInterval(t *testing.T) {
	const noTest = -1
	for name, c := range map[string]struct {
		design infer.Design
		pairs  []infer.Pair
		p      float64
	}{
		"one unit":                  {pairedMeans, means(x[:1], y), noTest},
		"one run on a side":         {unpairedMeans, means([][]float64{{3}}, y), noTest},
		"two constants":             {unpairedMeans, means([][]float64{{0.3, 0.3, 0.3}}, [][]float64{{0.1, 0.1, 0.1}}), noTest},
		"a variance that overflows": {pairedMeans, means([][]float64{{1e200}, {-1e200}}, y), noTest},
		"no difference":             {pairedMeans, means(x, x), 1},
		// binom.test(3, 3)
		"one difference, but for rounding": {pairedMeans, means([][]float64{{0.3}, {0.8}, {100.3}}, [][]float64{{0.1}, {0.6}, {100.1}}), 0.25},
	} {
		got := c.design.Contrast(c.pairs)
		_, _, hasInterval := got.Interval()
		assert.False(t, hasInterval, name)
		p, tested := got.P()
		if assert.Equal(t, c.p != noTest, tested, name) && tested {
			assert.InDelta(t, c.p, p, 1e-12, name)
		}
	}
}

func TestIntervalAndTestAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		design := infer.Design{Numeric: rapid.Bool().Draw(t, "numeric"), Paired: rapid.Bool().Draw(t, "paired")}
		var pairs, swapped []infer.Pair
		for range rapid.IntRange(1, 15).Draw(t, "pairs") {
			n1, n0 := rapid.IntRange(1, 40).Draw(t, "runs"), rapid.IntRange(1, 40).Draw(t, "runs")
			pair := shares(rapid.IntRange(0, n1).Draw(t, "count"), n1, rapid.IntRange(0, n0).Draw(t, "count"), n0)
			pairs = append(pairs, pair)
			swapped = append(swapped, infer.Pair{Level: pair.Baseline, Baseline: pair.Level})
		}
		c := design.Contrast(pairs)
		low, high, ok := c.Interval()
		if !ok {
			require.True(t, design.Numeric)
			return
		}
		p, _ := c.P()
		assert.Equal(t, p < 0.05, low > 0 || high < 0)
		assert.True(t, low <= c.Difference() && c.Difference() <= high && low < high)
		assert.True(t, design.Numeric || -1 <= low && high <= 1)
		otherLow, otherHigh, _ := design.Contrast(swapped).Interval()
		assert.InDeltaSlice(t, []float64{-high, -low}, []float64{otherLow, otherHigh}, 1e-6)
	})
}

func TestPooledIntervalsAgreeWithR(t *testing.T) {
	for name, c := range map[string]struct {
		counts, runs []int
		low, high    float64
	}{
		// confint(svyciprop(~outcome, svydesign(~case, data=runs), method="wilson"))
		"cases that differ": {[]int{4, 0, 3, 1, 5, 0, 2, 4}, []int{4, 4, 4, 3, 5, 4, 4, 4}, 0.2629191748, 0.8569064490},
		// prop.test(9, 12, correct=FALSE)
		"repetitions that always agree": {slices.Repeat([]int{5, 5, 5, 0}, 3), slices.Repeat([]int{5}, 12), 0.4676946651, 0.9110583316},
		// prop.test(0, 12, correct=FALSE)
		"an outcome that never occurs": {make([]int, 12), slices.Repeat([]int{5}, 12), 0, 0.2424940067},
		// prop.test(0.5, 1, correct=FALSE)
		"one case": {[]int{50}, []int{100}, 0.0546207555, 0.9453792445},
	} {
		var pool infer.Pool
		var hits infer.Hits
		for i, runs := range c.runs {
			pool.AddUnit(runs)
			hits.AddUnit(c.counts[i], runs)
		}
		low, high := pool.ShareInterval(hits)
		assert.InDeltaSlice(t, []float64{c.low, c.high}, []float64{low, high}, 1e-9, name)
	}

	// s = svydesign(~case, data=runs); confint(svymean(~value, s), df=degf(s))
	low, high, _ := infer.MeanInterval([]infer.Sample{sample(x[0]...), sample(x[1]...), sample(x[2]...), sample(x[3]...)})
	assert.InDeltaSlice(t, []float64{2.7098674578, 28.9264961785}, []float64{low, high}, 1e-9)
	for _, units := range [][]infer.Sample{nil, {sample(1, 2)}, {sample(0.1, 0.5), sample(0.2, 0.4)}, {sample(math.MaxFloat64), sample(0)}} {
		_, _, ok := infer.MeanInterval(units)
		assert.False(t, ok, units)
	}
}

func TestHolmAgreesWithR(t *testing.T) {
	// p.adjust(c(0.04, 0.001, 0.03, 0.5, 0.011), "holm")
	assert.InDeltaSlice(t, []float64{0.09, 0.005, 0.09, 0.5, 0.044}, infer.Holm([]float64{0.04, 0.001, 0.03, 0.5, 0.011}), 1e-12)
}
