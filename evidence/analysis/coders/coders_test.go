package coders

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
)

const plan = `version: 1
name: study
seed: 7
repetitions: 4
factors: {client: [one]}
machine: sandbox
steps: [phase: first]
measures:
  size: {number: len(events)}
  result:
    outcomes:
      - silent-accept: any(events, .type == "mcp.list")
      - stale: true
`

// packets writes the packets of two runs of each outcome.
func packets(t *testing.T) (*analysis.Results, string, *key) {
	c := analysistest.New(t, plan, nil)
	b := event.MCP{Server: "lab", Revision: "B"}
	for i := range 4 {
		events := []any{"first", event.MCPChange{MCP: b}, event.MCPList{MCP: b}}
		c.Seal(fmt.Sprint("one__r", i+1), analysistest.Attempt{
			Events: events[:2+i%2], Files: map[string]string{"screens/001-turn.txt": fmt.Sprintf("in one__r%d\x1b[2J\n", i+1)},
		})
	}
	r, err := analysis.Load(c.Dir)
	require.NoError(t, err)
	dest := t.TempDir()
	n, err := Write(r, dest, nil, 0)
	require.NoError(t, err)
	require.Equal(t, 4, n)
	k, err := readKey(dest)
	require.NoError(t, err)
	return r, dest, k
}

func TestPacketsAreBlind(t *testing.T) {
	r, dest, k := packets(t)
	for _, p := range k.Packets {
		data, err := os.ReadFile(filepath.Join(dest, CodersDir, packetsDir, p.ID+".txt"))
		require.NoError(t, err)
		text := string(data)
		assert.NotRegexp(t, `stale|silent-accept|one__|2026|\x1b`, text)
		assert.Contains(t, text, `server_holds="B"`)
		assert.Contains(t, text, `| in [run]\x1b[2J`)
		assert.Equal(t, p.Measures["result"] == "silent-accept", strings.Contains(text, `served="B"`))
	}
	_, err := Write(r, dest, nil, 0)
	require.ErrorContains(t, err, "not empty")
	_, err = Write(r, filepath.Join(r.Campaign.Dir, "packets"), nil, 0)
	require.ErrorContains(t, err, "inside the campaign")
	_, err = Write(r, t.TempDir(), []string{"size"}, 0)
	require.ErrorContains(t, err, `unknown measure with outcomes "size"`)
}

// fill writes a sheet with a label for each of the runs, in order.
func fill(t *testing.T, k *key, labels ...string) string {
	text := "id,result\n"
	for i, label := range labels {
		for _, p := range k.Packets {
			if p.Run == fmt.Sprint("one__r", i+1) {
				text += strings.ToLower(p.ID) + "," + label + "\n"
			}
		}
	}
	path := filepath.Join(t.TempDir(), "sheet.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestAgree(t *testing.T) {
	_, dest, k := packets(t)
	first, second := fill(t, k, "Stale", "silent accept", " stale\u00a0", "stale"), fill(t, k, "stale", "stale", "stale", "stale")
	all, err := Agree(dest, []string{first}, true)
	require.NoError(t, err)
	a := all[0]
	assert.Equal(t, "Cohen", a.Statistic)
	assert.InDelta(t, 0.5, *a.Kappa, 1e-12)
	assert.Equal(t, [][]int{{1, 1}, {0, 2}}, a.Pairs[0].Confusion)
	require.Len(t, a.Disagreements, 1)
	assert.Equal(t, "one__r4", a.Disagreements[0].Run)

	all, err = Agree(dest, []string{first, second}, true)
	require.NoError(t, err)
	assert.Equal(t, "Fleiss", all[0].Statistic)
	assert.InDelta(t, 1.0/9, *all[0].Kappa, 1e-9)

	all, err = Agree(dest, []string{second, fill(t, k, "stale", "stale", "stale", "stale")}, false)
	require.NoError(t, err)
	assert.Nil(t, all[0].Kappa)

	_, err = Agree(dest, []string{first, first}, true)
	require.ErrorContains(t, err, "given twice")
}

func TestAgreeNamesEveryFault(t *testing.T) {
	_, dest, k := packets(t)
	_, err := Agree(dest, []string{fill(t, k, "stael", "", "stale\nPX,stale")}, true)
	for _, want := range []string{`sheet.csv:2: `, `"stael" (did you mean "stale"?)`, "has no label for result", `sheet.csv:5: unknown id "PX"`, "is missing"} {
		require.ErrorContains(t, err, want)
	}
}
