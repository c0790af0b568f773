package stats

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The values are those of scipy.stats.t.interval(0.95, n-1, mean, sem) in SciPy 1.17.1.
func TestMeanIntervalAgreesWithSciPy(t *testing.T) {
	for _, c := range []struct {
		values    []float64
		low, high float64
	}{
		{[]float64{1, 2}, -4.853102368087347, 7.853102368087347},
		{[]float64{0.11, 0.13, 0.12, 0.19, 0.1}, 0.08610054834574588, 0.17389945165425413},
		{[]float64{10000, 9800, 10450, 9900, 10120, 10010, 9700, 10300}, 9826.066440817314, 10243.933559182686},
		{[]float64{-3, 4, 0.5}, -8.194481991126155, 9.194481991126155},
	} {
		low, high, ok := MeanInterval(c.values)
		require.True(t, ok)
		assert.InEpsilonSlice(t, []float64{c.low, c.high}, []float64{low, high}, 1e-10)
	}
	for _, values := range [][]float64{nil, {3}, {1e300, -1e300}} {
		_, _, ok := MeanInterval(values)
		assert.False(t, ok, values)
	}
}

// The values are those of scipy.stats.ttest_ind(a, b, equal_var=False) in SciPy 1.17.1.
func TestWelchAgreesWithSciPy(t *testing.T) {
	for _, c := range []struct {
		a, b []float64
		p    float64
	}{
		{[]float64{0.11, 0.13, 0.12, 0.19, 0.1}, []float64{0.12, 0.1, 0.15, 0.14}, 0.9007773718061926},
		{[]float64{0.11, 0.13, 0.12}, []float64{1.1, 1.02, 1.3}, 0.006397001776568384},
		{[]float64{19, 19, 19}, []float64{19, 30, 30, 30}, 0.0576688856224373},
		{[]float64{1, 2}, []float64{10, 14}, 0.10337700379948069},
		{[]float64{5, 6, 7, 5, 6, 7, 5, 6, 7, 8}, []float64{8, 9, 10, 8, 9, 10, 8, 9, 10, 11}, 4.154066017467898e-06},
	} {
		p, ok := Welch(c.a, c.b)
		require.True(t, ok)
		assert.InEpsilon(t, c.p, p, 1e-9)
	}
}

func TestWelchOnSamplesThatDoNotVary(t *testing.T) {
	p, _ := Welch([]float64{0.1, 0.1, 0.1}, []float64{0.1, 0.1})
	assert.InDelta(t, 1, p, 0)
	p, _ = Welch([]float64{0.5, 0.5}, []float64{0.75, 0.75})
	assert.Zero(t, p)
	_, ok := Welch([]float64{1}, []float64{2, 3})
	assert.False(t, ok)
}
