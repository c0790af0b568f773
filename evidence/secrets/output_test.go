package secrets_test

import (
	"html"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/secrets"
)

func TestOutput(t *testing.T) {
	const odd = `a"b<c>&d'e`
	t.Setenv("TOKEN", odd)
	policy, err := secrets.Of(analysistest.New(t, strings.Replace(plan, "TOKEN", "TOKEN, {value: '204871'}", 1), nil).Campaign)
	require.NoError(t, err)
	for text, want := range map[string]string{
		`{"low": 0.204871, "pin": "204871"}`: `{"low": 0.204871, "pin": "999999"}`,
		`run,"a""b<c>&d'e"`:                  `run,"X""XXXXXXXX"`,
		html.EscapeString(odd):               strings.Repeat("X", len(html.EscapeString(odd))),
	} {
		assert.Equal(t, want, policy.Output(text))
	}
}
