package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"termarium/vm/internal/wire"
)

func filesIn(dir string, n int) matches {
	var m matches
	for i := range n {
		m.entries = append(m.entries, &wire.Entry{Path: fmt.Appendf(nil, "%s/%06d", dir, i)})
	}
	return m
}

func TestLargePatternsShareWhatSmallOnesLeave(t *testing.T) {
	a := filesIn("/a", 60_000)
	patterns := []matches{a, filesIn("/b", 70_000), filesIn("/logs", 1000), {entries: a.entries[59_000:]}}
	patterns[1].stopped = true
	end := lastEntry(patterns, keep(patterns))
	assert.Equal(t, []int{0, 1}, end.Overflow)
	assert.Equal(t, map[int]wire.Dropped{
		0: {Count: 35_000, First: []byte("/a/024000")},
		1: {Count: 46_000, First: []byte("/b/024000"), AtLeast: true},
	}, end.Dropped)
}

func TestLongPathsAreDroppedBeforeTheHostRefusesThem(t *testing.T) {
	const pathBytes = 1024
	patterns := []matches{filesIn("/"+strings.Repeat("a", pathBytes-8), 20_000)}
	assert.Equal(t, 20_000-wire.MaxNames/pathBytes, lastEntry(patterns, keep(patterns)).Dropped[0].Count)
}
