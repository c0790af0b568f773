package runner

import (
	"fmt"
	"path/filepath"
	"strings"

	"termarium/evidence"
	"termarium/evidence/chain"
)

// machineKey names the machines of a campaign in one folder. A copy of the campaign has another key, and so has a new
// campaign in the same folder. The journal keeps it with each attempt, so that the guest is found after a move.
func machineKey(c *evidence.Campaign, dir string) string {
	first := c.Locks[0]
	return chain.Hash(fmt.Appendln(nil, first.Lock, first.Time.UnixNano(), dir))[:16]
}

// label says whose files a guest holds.
type label struct {
	attemptDir string // when the attempt began
	key        string // empty if the attempt's start has none in the journal
}

func (c *campaign) label(run string, attempt int) label {
	return label{filepath.Join(c.dir, evidence.AttemptPath(run, attempt)), c.key}
}

// keyMark stands between the two parts of a label. No path holds it.
const keyMark = "\x00"

func (l label) String() string { return l.attemptDir + keyMark + l.key }

func parseLabel(text string) label {
	attemptDir, key, _ := strings.Cut(text, keyMark)
	return label{attemptDir, key}
}

// isOf reports whether the label is that of an attempt, whose campaign is now in dir.
func (l label) isOf(try evidence.Try, run, dir string) bool {
	attempt := evidence.AttemptPath(run, try.Number)
	if l.key == "" {
		return try.Machine == "" && l.attemptDir == filepath.Join(dir, attempt)
	}
	return try.Machine == l.key && strings.HasSuffix(l.attemptDir, "/"+attempt)
}
