package vm

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// collectAfter runs a script in a new sandbox, and collects.
func collectAfter(t *testing.T, script string, maxBytes int64, patterns ...string) Collection {
	privateCache(t)
	g := restore(t, openSandbox(t, ""))
	sh(t, g, "set -e; cd; "+script)
	c, err := g.Collect(t.Context(), patterns, maxBytes, func(_ string, r io.Reader) error {
		_, err := io.Copy(io.Discard, r)
		return err
	})
	require.NoError(t, err)
	return c
}

func TestFilesPastTheLimitAreNamed(t *testing.T) {
	c := collectAfter(t, `echo x >log; cd work; seq -w 50010 | xargs touch`, 1<<20, "~/work/**/*", "~/log")
	assert.Len(t, c.Files, 50_000)
	assert.Equal(t, []PatternResult{
		{
			Pattern: "~/work/**/*", Status: Truncated, Files: 49_999, Dropped: 11,
			Detail: "11 of its files had to be left out, starting with /home/lab/work/50000: one attempt keeps at most 50000 files, with 16 MiB of paths",
		},
		{Pattern: "~/log", Status: Collected, Files: 1},
	}, c.Patterns)
}

func TestSmallFilesDoNotCrowdOutALog(t *testing.T) {
	c := collectAfter(t, `truncate -s 700 log; cd work; truncate -s 100 a b c d e f`, 1050, "~/log", "~/work")
	assert.Equal(t, Collected, c.Patterns[0].Status)
	assert.Equal(t, Truncated, c.Patterns[1].Status)
	assert.Equal(t, "3 of its files could not be kept whole, starting with /home/lab/work/d: "+
		"50 of its 100 bytes are kept, since the cap of 1050 collected bytes was reached", c.Patterns[1].Detail)
}

func TestPathsPastTheLimitAreNamed(t *testing.T) {
	name := strings.Repeat("d", 200)
	// One file is too deep for the host, and the other for the guest's kernel too.
	c := collectAfter(t, `cd work; echo x >top; bash -ec 'for i in $(seq 25); do mkdir `+name+`; cd `+name+`; [ $i != 12 ] || echo x >f; done; echo x >f'`, 1<<20, "~/work")
	var statuses []Status
	for _, file := range c.Files {
		statuses = append(statuses, file.Status)
	}
	assert.ElementsMatch(t, []Status{Collected, Truncated, Truncated}, statuses)
	assert.Equal(t, Truncated, c.Patterns[0].Status)
	assert.Contains(t, c.Patterns[0].Detail, "a path may have at most 2048 bytes")
}
