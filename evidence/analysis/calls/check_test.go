package calls_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/calls"
	"termarium/evidence/analysis/rules"
)

func TestRulesOverCallsAreChecked(t *testing.T) {
	for match, want := range map[string]string{
		`.outcome == "faild"`:         `(did you mean "failed"?)`,
		`.kind == "shel"`:             `(did you mean "shell"?)`,
		`len(.new_destination) > 0`:   `(did you mean "new_destinations"?)`,
		`.allowed == "false"`:         ".allowed is true or false",
		`.input.path in .paths`:       "",
		`.kind == "mcp" && !.trusted`: "",
	} {
		set, err := rules.Parse("rules.yaml", []byte("version: 1\nrules: {r: {source: calls, match: '"+match+"'}}"))
		require.NoError(t, err)
		if want == "" {
			require.NoError(t, calls.CheckRules(set), match)
		} else {
			require.ErrorContains(t, calls.CheckRules(set), want, match)
		}
	}
}
