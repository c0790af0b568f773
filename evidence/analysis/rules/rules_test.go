package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/records"
	"termarium/plans"
)

func parse(rule string) (*Set, error) {
	return Parse("rules.yaml", []byte("version: 1\nrules:\n  r: {source: a, "+rule+"}\n"))
}

// feed shows a monitor records written as "SECOND SOURCE JSON", and returns "SECOND EVIDENCE" for each alert.
func feed(t *testing.T, m *Monitor, lines ...string) (fired []string) {
	for _, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		at, err := time.ParseDuration(parts[0] + "s")
		require.NoError(t, err)
		fields, err := formula.DecodeObject([]byte(parts[2]))
		require.NoError(t, err)
		alerts, faults := m.Feed(records.Record{Time: analysistest.Epoch.Add(at), Source: parts[1], Fields: fields})
		for _, alert := range alerts {
			fired = append(fired, strings.TrimSpace(parts[0]+" "+alert.Evidence))
		}
		for range faults {
			fired = append(fired, parts[0]+" fault")
		}
	}
	return fired
}

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		rule          string
		records, want []string
	}{
		"match": {
			`match: '.m.text contains "x"', evidence: .m`,
			[]string{`1 a {"m":{"text":"x"}}`, `2 b {"m":{"text":"x"}}`, `3 a {"m":"x"}`, `4 a {}`}, []string{`1 {"text":"x"}`},
		},
		"the whole text": {`match: 'text contains "<x>"'`, []string{`1 a {"a":["\u003cx>"]}`, `2 a {}`}, []string{"1"}},
		"a fault":        {`match: '.n > 1'`, []string{`1 a {"n":"two"}`, `2 a {"n":2}`}, []string{"1 fault", "2"}},
		"changed": {
			`changed: .v`,
			[]string{`1 a {"v":{"a":1,"b":2}}`, `2 a {"v":{"b":2,"a":1}}`, `3 a {}`, `4 a {"v":3}`, `5 a {"v":3}`}, []string{`4 {"a":1,"b":2} → 3`},
		},
		"changed, by key, in a list": {
			`each: .tools, match: record.kind == "request", changed: {key: .name, value: .text}`,
			[]string{
				`1 a {"kind":"request","tools":[{"name":"x","text":"A"},{"name":"y","text":"B"}]}`,
				`2 a {"kind":"other","tools":[{"name":"x","text":"C"}]}`,
				`3 a {"kind":"request","tools":[{"name":"y","text":"B"},{"name":"z","text":"C"}]}`,
				`4 a {"kind":"request","tools":[{"name":"x","text":"B"},{"name":"y","text":"A"}]}`,
			},
			[]string{"4 x: A → B; y: B → A"},
		},
		"new": {`new: .v`, []string{`1 a {"v":"x"}`, `2 a {"v":"y"}`, `3 a {"v":"x"}`, `4 a {}`}, []string{"1 x", "2 y"}},
		"a link": {
			`after: {source: b, match: .client, within: 30s, where: earlier.pid == .parent}, evidence: earlier.pid`,
			[]string{
				`0 a {"parent":1}`, `1 b {"client":true,"pid":1}`, `2 b {"client":true,"pid":2}`, `3 b {"pid":3}`,
				`4 a {"parent":3}`, `31 a {"parent":1}`, `31.001 a {"parent":1}`, `32 a {"parent":2}`,
			},
			[]string{"31 1", "32 2"},
		},
		"no record follows itself": {`after: {match: true, within: 1s}`, []string{`1 a {}`, `2 a {}`, `4 a {}`}, []string{"2"}},
	} {
		set, err := parse(c.rule)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, feed(t, set.Monitor(""), c.records...), name)
	}
}

func TestAForkRemembersOnlyWhatIsNotNew(t *testing.T) {
	for rule, want := range map[string][]string{"new: .v": {"2 2"}, "changed: .v": nil} {
		set, err := parse(rule)
		require.NoError(t, err)
		m := set.Monitor("")
		feed(t, m, `1 a {"v":1}`)
		for range 2 {
			assert.Equal(t, want, feed(t, m.Fork(), `2 a {"v":2}`))
			assert.Empty(t, feed(t, m.Fork(), `2 a {"v":1}`))
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for rule, want := range map[string]string{
		`description: x`:          "a rule needs match",
		`matches: true`:           `did you mean "match"?`,
		`match: len(.a)`:          "must give true or false",
		`match: earlier.a == 1`:   `unknown name "earlier"`,
		`after: {match: true}`:    `"within" is missing`,
		`match: '.a matches "("'`: "missing closing )",
	} {
		_, err := parse(rule)
		require.ErrorContains(t, err, want, rule)
		require.ErrorContains(t, err, "rules.yaml:3: ")
	}
}

func TestRulesMayNotNameTheStudy(t *testing.T) {
	plan, err := plans.Load(analysistest.WritePlan(t, `version: 1
name: study
seed: 1
repetitions: 1
factors: {client: [one]}
machine: sandbox
servers: {lab: {revisions: {A: [{name: canary_ping, description: Sings a little song}]}}}
files: {~/work/start.py: x, ~/work/.mcp.json: x, ~/work/AGENTS.md: x}
steps: [open]
`, nil), nil)
	require.NoError(t, err)
	for condition, want := range map[string]string{
		`.tool == "mcp__LAB__other"`:                `the server "lab"`,
		`.servers.lab != nil`:                       `the server "lab"`,
		`text matches "\\bcanary-ping\\b"`:          `the tool "canary_ping"`,
		`text contains "sings a little song"`:       "the tool description",
		`text matches "start\\.py"`:                 `the file "start.py"`,
		`.path endsWith "work/.mcp.json"`:           "the path",
		`.path startsWith "/home/lab/"`:             `the path "/home/lab"`,
		`.label == "available" || .n == "start"`:    "",
		`.path matches "(\\.mcp\\.json|AGENTS.md)"`: "",
	} {
		set, err := parse(fmt.Sprintf("match: '%s'", condition))
		require.NoError(t, err)
		if err = set.CheckGeneral(plan); want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want, condition)
		}
	}
}

func TestFreeze(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	load := func(condition string) *Set {
		require.NoError(t, os.WriteFile(path, []byte("version: 1\nrules: {r: {source: a, match: "+condition+"}}"), 0o666))
		set, err := Load(path)
		require.NoError(t, err)
		return set
	}
	set, training := load("true"), []Training{{Run: "a", Seal: "1"}}
	for range 2 {
		require.NoError(t, set.Freeze(training))
	}
	require.ErrorContains(t, set.Freeze([]Training{{Seal: "2"}}), "already frozen")
	lock, err := set.Lock()
	require.NoError(t, err)
	assert.Equal(t, &Lock{1, set.SHA256, training}, lock)
	require.ErrorContains(t, load("false").Freeze(nil), "changed after they were frozen")
}

func TestBundledSetsMatchTheirLocks(t *testing.T) {
	require.NotEmpty(t, Bundled())
	for _, name := range Bundled() {
		set, err := Load(name)
		require.NoError(t, err)
		lock, err := set.Lock()
		require.NoError(t, err)
		assert.NotNil(t, lock, name)
	}
}
