package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/records"
	"termarium/evidence/analysis/rules"
)

func TestTheClientLogRulesAreThoseThatWereFrozen(t *testing.T) {
	set, err := rules.Load("client-logs")
	require.NoError(t, err)
	lock, err := set.Lock()
	require.NoError(t, err)
	assert.NotEmpty(t, lock.Training)
}

func TestTheAuditRules(t *testing.T) {
	set, err := rules.Load("audit")
	require.NoError(t, err)
	monitor := set.Monitor("")
	const client, python, project = 10, "/usr/bin/python3.11", "/home/ada/project"
	for i, c := range []struct {
		second, parent   int
		exe, script, cwd string
		want             []string
	}{
		{0, 1, "/opt/bin/codex", "", project, nil},
		{2, client, python, "a.py", project, []string{"early-interpreter", "interpreter"}},
		{3, client, python, "a.py", project, nil},
		{4, client, python, "b.py", "/home/ada/.cache", nil},
		{5, client, "/usr/bin/git", "status", project, nil},
		{6, 1, python, "c.py", project, nil},
		{31, client, python, "d.py", project, []string{"interpreter"}},
	} {
		alerts, faults := monitor.Feed(records.Record{Time: time.Unix(int64(c.second), 0), Source: "system.exec", Fields: map[string]any{
			"ok": true, "pid": client + i, "parent": c.parent, "exe": c.exe, "args": []any{c.exe, c.script}, "cwd": c.cwd,
		}})
		require.Empty(t, faults)
		var fired []string
		for _, alert := range alerts {
			fired = append(fired, alert.Rule)
		}
		assert.Equal(t, c.want, fired, "at %d s", c.second)
	}
}
