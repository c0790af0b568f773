package diff

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// The bounds of the search for the fewest edits. They keep it to about a second and 32 MiB.
const (
	workPerPatch = 200_000_000 // comparisons of lines
	mostEdits    = 4096        // in one file, among the lines that both versions have
)

// matcher finds the lines that two versions share. Package lcs gives up after 100 edits and then counts whole stretches
// as rewritten, so it serves only where the exact search would take too long.
type matcher struct {
	work int // that is left
}

// pair is the place of a shared line in each version.
type pair struct{ before, after int }

func (m *matcher) edits(before, after []string) (edits []lcs.Diff) {
	a, placesA := shared(before, after)
	b, placesB := shared(after, before)
	pairs, found := m.search(a, b)
	if !found {
		pairs = roughPairs(a, b)
	}
	var next pair
	editUpTo := func(p pair) {
		if p != next {
			edits = append(edits, lcs.Diff{Start: next.before, End: p.before, ReplStart: next.after, ReplEnd: p.after})
		}
		next = pair{p.before + 1, p.after + 1}
	}
	for _, p := range pairs {
		editUpTo(pair{placesA[p.before], placesB[p.after]})
	}
	editUpTo(pair{len(before), len(after)})
	return edits
}

// shared returns those lines that the other version has too, and their places.
func shared(lines, other []string) (kept []string, places []int) {
	has := map[string]bool{}
	for _, line := range other {
		has[line] = true
	}
	for i, line := range lines {
		if has[line] {
			kept = append(kept, line)
			places = append(places, i)
		}
	}
	return kept, places
}

// search finds a longest common subsequence by Myers's greedy method. reach[d][i] is how many lines of a can be passed
// with d edits, of which i remove a line.
func (m *matcher) search(a, b []string) (pairs []pair, found bool) {
	var reach [][]int32
	for d := 0; d <= mostEdits && m.work > 0; d++ {
		reach = append(reach, make([]int32, d+1))
		for i := range d + 1 {
			x, _ := afterEdit(reach, d, i)
			y := x + d - 2*i
			for x < len(a) && y < len(b) && a[x] == b[y] {
				m.work -= 1 + len(a[x])/64
				x++
				y++
			}
			m.work--
			reach[d][i] = int32(x)
			if x == len(a) && y == len(b) {
				return retrace(reach, i), true
			}
		}
	}
	return nil, false
}

// afterEdit returns the place in a just after the last edit of the best path to reach[d][i], and that path's i before it.
func afterEdit(reach [][]int32, d, i int) (x, from int) {
	switch {
	case d == 0:
		return 0, 0
	case i == 0 || i < d && reach[d-1][i-1] < reach[d-1][i]:
		return int(reach[d-1][i]), i
	}
	return int(reach[d-1][i-1]) + 1, i - 1
}

func retrace(reach [][]int32, i int) (pairs []pair) {
	for d := len(reach) - 1; d >= 0; d-- {
		start, from := afterEdit(reach, d, i)
		for x := int(reach[d][i]) - 1; x >= start; x-- {
			pairs = append(pairs, pair{x, x + d - 2*i})
		}
		i = from
	}
	slices.Reverse(pairs)
	return pairs
}

func roughPairs(a, b []string) (pairs []pair) {
	var next pair
	for _, edit := range append(lcs.DiffLines(a, b), lcs.Diff{Start: len(a)}) {
		for ; next.before < edit.Start; next = (pair{next.before + 1, next.after + 1}) {
			pairs = append(pairs, next)
		}
		next = pair{edit.End, edit.ReplEnd}
	}
	return pairs
}
