package stats

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The values are those of prop.test(count, n, correct = FALSE) in R 4.6.1.
func TestWilsonAgreesWithR(t *testing.T) {
	for _, want := range []Proportion{
		{0, 60, 0, 0.0601718521421},
		{3, 60, 0.0171495021644, 0.137005164763},
		{5, 5, 0.565517535217, 1},
		{1, 1, 0.206549314377, 1},
		{81, 263, 0.255288519878, 0.366209576983},
		{15, 148, 0.0623863995307, 0.160487241723},
		{0, 20, 0, 0.161125158053},
		{1, 29, 0.00611321429276, 0.171755218793},
		{499, 1000, 0.468073488751, 0.529934164766},
	} {
		assert.Equal(t, want, Wilson(want.Count, want.N))
	}
	assert.Equal(t, Proportion{High: 1}, Wilson(0, 0))
}

// The values are those of fisher.test in R 4.6.1.
func TestFisherAgreesWithR(t *testing.T) {
	for _, c := range []struct {
		a, b []int
		p    float64
	}{
		{[]int{3, 1}, []int{1, 3}, 0.485714285714},
		{[]int{5, 0}, []int{0, 5}, 0.00793650793651},
		{[]int{1, 9}, []int{11, 3}, 0.00275945618522},
		{[]int{1, 0}, []int{0, 1}, 1},
		{[]int{5, 0}, []int{7, 0}, 1},
		{[]int{5, 0, 0}, []int{1, 2, 2}, 0.047619047619},
		{[]int{10, 3, 7, 0}, []int{2, 9, 4, 5}, 0.00174126843856},
		{[]int{2, 2, 2, 2, 2, 0}, []int{0, 1, 5, 1, 0, 3}, 0.129110827253},
		{[]int{300, 150, 50}, []int{260, 170, 70}, 0.0248333737733},
		{[]int{40, 30, 20, 10, 5}, []int{25, 35, 30, 5, 10}, 0.0574625496504},
	} {
		p, ok := Fisher(c.a, c.b)
		require.True(t, ok)
		assert.InEpsilon(t, c.p, p, 1e-6, "%v", c)
	}
}

func TestFisherIgnoresTheOrderOfRowsAndColumns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row := rapid.SliceOfN(rapid.IntRange(0, 8), 4, 4)
		a, b := row.Draw(t, "a"), row.Draw(t, "b")
		p, _ := Fisher(a, b)
		slices.Reverse(a)
		slices.Reverse(b)
		q, _ := Fisher(b, a)
		assert.InEpsilon(t, p, q, 1e-9)
	})
}

func TestFisherRefusesWhatItCannotEnumerate(t *testing.T) {
	_, ok := Fisher(slices.Repeat([]int{5000}, 6), slices.Repeat([]int{5000}, 6))
	assert.False(t, ok)
	p, ok := Fisher(slices.Repeat([]int{1, 0}, 50), slices.Repeat([]int{0, 1}, 50))
	assert.True(t, ok, "every run has its own outcome")
	assert.InDelta(t, 1, p, 1e-9)
}

// The values are those of cohens_kappa in statsmodels 0.15.0.
func TestCohenAgreesWithStatsmodels(t *testing.T) {
	for want, table := range map[float64][][]int{
		0.4:                 {{20, 5}, {10, 15}},
		0.49152542372881347: {{88, 14, 18}, {10, 40, 10}, {2, 6, 12}},
		-0.923076923076923:  {{0, 4}, {6, 0}},
		0:                   {{9, 1}, {0, 0}},
	} {
		var a, b []string
		for i, row := range table {
			for j, n := range row {
				a, b = append(a, slices.Repeat([]string{strconv.Itoa(i)}, n)...), append(b, slices.Repeat([]string{strconv.Itoa(j)}, n)...)
			}
		}
		kappa, ok := Cohen(a, b)
		require.True(t, ok)
		assert.InDelta(t, want, kappa, 1e-11)
	}
}

// The values are those of fleiss_kappa in statsmodels 0.15.0.
func TestFleissAgreesWithStatsmodels(t *testing.T) {
	for want, table := range map[float64][][]int{
		0.4932432432432431: {{3, 0, 0}, {2, 1, 0}, {0, 3, 0}, {1, 1, 1}, {0, 0, 3}},
		0.20993070442195522: {
			{0, 0, 0, 0, 14}, {0, 2, 6, 4, 2}, {0, 0, 3, 5, 6}, {0, 3, 9, 2, 0}, {2, 2, 8, 1, 1},
			{7, 7, 0, 0, 0}, {3, 2, 6, 3, 0}, {2, 5, 3, 2, 2}, {6, 5, 2, 1, 0}, {0, 2, 2, 3, 7},
		},
	} {
		var coders [][]string
		for _, item := range table {
			coder := 0
			for label, n := range item {
				for range n {
					if coder == len(coders) {
						coders = append(coders, nil)
					}
					coders[coder] = append(coders[coder], strconv.Itoa(label))
					coder++
				}
			}
		}
		kappa, ok := Fleiss(coders)
		require.True(t, ok)
		assert.InDelta(t, want, kappa, 1e-11)
	}
}

func TestKappaOfOneLabelIsUndefined(t *testing.T) {
	same := []string{"a", "a"}
	_, ok := Cohen(same, same)
	assert.False(t, ok)
	_, ok = Fleiss([][]string{same, same, same})
	assert.False(t, ok)
}

func TestNumbers(t *testing.T) {
	assert.Equal(t, &Summary{4, 1, 2.5, 4, 10}, Summarize([]float64{10, 2, 1, 3}))
	assert.Nil(t, Summarize(nil))
	a, b := 0.3, 0.1
	assert.Equal(t, []string{"0.2", "1234567890123456", "0"}, []string{Format(a - b), Format(1234567890123456), Format(math.Copysign(0, -1))})
}
