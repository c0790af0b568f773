package rules

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRulesOverTheRigsSourcesAreChecked(t *testing.T) {
	for rule, want := range map[string]string{
		`source: mcp, match: .type == "mcp.drfit"`:                                                    `(did you mean "mcp.drift"?)`,
		`source: mcp, match: .type == "mcp.change"`:                                                   `never "mcp.change" here`,
		`source: mcp, match: .sever == "x"`:                                                           `(did you mean "server"?)`,
		`source: mcp, match: .type == "mcp.drift" && .change == "change"`:                             `(did you mean "changed"?)`,
		`source: mcp, match: .type == "mcp.list", changed: .tool`:                                     `(did you mean "tools"?)`,
		`source: mcp, match: .type == "mcp.call", evidence: record.diff`:                              `in an event of type mcp.call`,
		`source: system.exec, match: .uid == "0"`:                                                     `.uid is a number`,
		`source: system.exec, each: .args, match: .text == "x"`:                                       `unknown field "text" (known: value)`,
		`source: log, after: {source: system.file, match: .ok, within: 1s, where: earlier.pth == .x}`: `(did you mean "path"?)`,

		`source: mcp, match: .server == "any" && .tool == "any", new: .arguments.any`: "",
		`source: system.exec, each: .args, match: .value == "x" && record.ok`:         "",
		`source: log, match: .type == "anything" && .ok == "true"`:                    "",
	} {
		_, err := Parse("rules.yaml", []byte("version: 1\nrules:\n  r: {"+rule+"}\n"))
		if want == "" {
			require.NoError(t, err, rule)
		} else {
			require.ErrorContains(t, err, want, rule)
			require.ErrorContains(t, err, "rules.yaml:3: ", rule)
		}
	}
}

func TestPathsGoThroughListsAndLinks(t *testing.T) {
	set, err := parse(`each: .tools, match: 'any(.parts, .name == record.id)', after: {source: b, match: .ok, within: 1s, where: earlier.n == 1}`)
	require.NoError(t, err)
	rule := set.Rules[0].Value
	assert.Equal(t, [][]string{{"a", "id"}, {"a", "tools"}, {"a", "tools", "parts"}, {"a", "tools", "parts", "name"}, {"b", "n"}, {"b", "ok"}}, rule.Paths())
	assert.Equal(t, []string{"id", "n", "ok", "tools"}, rule.Fields())
}
