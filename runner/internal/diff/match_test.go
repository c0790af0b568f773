package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/stretchr/testify/require"
)

func apply(before, after []string, edits []lcs.Diff) (result []string, removed int) {
	at := 0
	for _, e := range edits {
		result = slices.Concat(result, before[at:e.Start], after[e.ReplStart:e.ReplEnd])
		removed += e.End - e.Start
		at = e.End
	}
	return append(result, before[at:]...), removed
}

// longestCommon is the textbook's table.
func longestCommon(a, b []string) int {
	row := make([]int, len(b)+1)
	for _, line := range a {
		above := slices.Clone(row)
		for j := range b {
			row[j+1] = max(row[j], above[j+1])
			if line == b[j] {
				row[j+1] = above[j] + 1
			}
		}
	}
	return row[len(b)]
}

func randomLines(r *rand.Rand, count, kinds int) (lines []string) {
	for range count {
		lines = append(lines, fmt.Sprintln(r.IntN(kinds)))
	}
	return lines
}

func TestEditsAreTheFewestWhileWorkIsLeft(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		size, kinds := 1<<r.IntN(10), 1+r.IntN(40)
		before, after := randomLines(r, r.IntN(size), kinds), randomLines(r, r.IntN(size), kinds)
		result, removed := apply(before, after, (&matcher{work: workPerPatch}).edits(before, after))
		require.True(t, slices.Equal(after, result))
		require.Equal(t, len(before)-longestCommon(before, after), removed)

		result, _ = apply(before, after, (&matcher{work: r.IntN(50)}).edits(before, after))
		require.True(t, slices.Equal(after, result))
	}
}

func TestAPathologicalFileTakesBoundedWork(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	before, after := randomLines(r, 100_000, 2), randomLines(r, 100_000, 2)
	m := &matcher{work: workPerPatch}
	result, _ := apply(before, after, m.edits(before, after))
	require.True(t, slices.Equal(after, result))
	require.Less(t, workPerPatch-m.work, 2*mostEdits*mostEdits)
}
