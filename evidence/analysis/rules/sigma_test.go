package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

// exported returns one rule's condition with its tests written in, or the reason why it is left out.
func exported(t *testing.T, keys string) string {
	t.Helper()
	set, err := Parse("rules.yaml", []byte("version: 1\nrules:\n  r:\n    source: log\n    "+strings.ReplaceAll(keys, "\n", "\n    ")))
	require.NoError(t, err)
	documents, omitted, err := set.Sigma()
	require.NoError(t, err)
	if omitted != nil {
		assert.Empty(t, documents)
		return omitted[0].Reason
	}
	var rule sigmaRule
	require.NoError(t, yaml.Unmarshal([]byte(documents), &rule))
	condition, scoped := strings.CutPrefix(rule.Detection["condition"].(string), "source and ")
	assert.True(t, scoped)
	assert.Equal(t, map[string]any{"source|cased": "log"}, rule.Detection["source"])
	for _, name := range slices.Sorted(maps.Keys(rule.Detection)) {
		if test, ok := rule.Detection[name].(map[string]any); ok && name != "source" {
			for field, value := range test {
				condition = strings.ReplaceAll(condition, name, fmt.Sprintf("<%s %v>", strings.TrimPrefix(field, "fields."), value))
			}
		}
	}
	return condition
}

func TestSigmaSaysTheSame(t *testing.T) {
	for match, want := range map[string]string{
		`.a.b == "x*y?\\"`:                `<a.b|cased x\*y\?\\>`,
		`record["a"] startsWith "no"`:     `<a|startswith|cased no>`,
		`.a != nil && (.ok || !.b)`:       `(not <a <nil>>) and (<ok true> or (not <b true>))`,
		`-1.5 >= .n`:                      `<n|lte -1.5>`,
		`.a not in ["x", 2]`:              `(not (<a|cased x> or <a 2>))`,
		`.text contains "a" + "b"`:        `<text|contains|cased ab>`,
		`.a matches "^\\d+(?i:k)"`:        "<a|re ^[0-9]+[Kk\u212a]>",
		`.a matches "/(sh|node)[0-9.]*$"`: `(<a|re /(sh|node)[.0-9]*$> and (not <a|re \n$>))`,
		`lower(.a) contains "mi"`:         "<a|re [Mm][Iiİ]>",
	} {
		assert.Equal(t, want, exported(t, "match: |\n  "+match), match)
	}
	assert.Equal(t, "<client|cased [codex pi]> and <ok true>", exported(t, "client: [codex, pi]\nmatch: .ok"))
}

func TestSigmaSaysNothingNear(t *testing.T) {
	for keys, want := range map[string]string{
		"match: .ok\nchanged: .a":                    "`changed`",
		"match: .ok\nnew: .a":                        "`new`",
		"match: .ok\nafter: {match: .b, within: 1s}": "`after`",
		"match: .ok\neach: .list":                    "`each`",
		`match: text contains "a"`:                   "`text`",
		`match: .ok && len(.list) > 0`:               "`len(.list) > 0`",
		`match: '"a" in .list'`:                      "fixed values",
		`match: .a == .b`:                            "fixed values",
		`match: .a < "b"`:                            "fixed values",
		`match: .list[0] == "a"`:                     "fixed values",
		`match: record["a.b"] == 1`:                  "fixed values",
		`match: .a == ["x"]`:                         "fixed values",
		`match: lower(.a) contains "A"`:              "can match nothing",
		"match: .a matches `\\bcurl`":                `\b`,
		"match: .a matches `curl\\s*$`":              "final line end",
		"match: .a matches `(curl$|wget)`":           "final line end",
		"match: .a matches `(?m)^curl`":              "(?m)",
		`match: .type == "x" && upper(.a) == "CURL"`: "fixed values",
	} {
		assert.Contains(t, exported(t, keys), want, keys)
	}
}
