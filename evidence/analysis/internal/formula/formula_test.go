package formula

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients/yamlfile"
)

func at(source string) yamlfile.At[string] {
	return yamlfile.At[string]{Value: source, Pos: yamlfile.Pos{File: "plan.yaml", Line: 7}}
}

func sample(t *testing.T) Vars {
	var events []Object
	for line := range strings.Lines(`{"seq":1,"type":"phase","elapsed":0.5}
{"seq":2,"type":"mcp.start","pid":9007199254740993,"elapsed":1}
{"seq":3,"type":"mcp.call","ok":true,"tool":"Ping","elapsed":2.25,"args":{"b":2,"a":1}}
{"seq":4,"type":"model.request","tools":[{"revision":"A"},{"revision":"B"}],"tokens":5}`) {
		event, err := DecodeObject([]byte(line))
		require.NoError(t, err)
		events = append(events, event)
	}
	return Vars{"events": events}
}

func TestMissingFieldsAreNil(t *testing.T) {
	vars := sample(t)
	for source, want := range map[string]any{
		`count(events, .pid > 0)`:                                    1,
		`count(events, .pid <= 0)`:                                   0,
		`count(events, 0 < .elapsed < 2)`:                            2,
		`count(events, .ok)`:                                         1,
		`count(events, !.ok)`:                                        3,
		`count(events, .ok && true)`:                                 1,
		`count(events, .ok or .pid % 2 == 1)`:                        2,
		`count(events, .ok ? true : false)`:                          1,
		`count(events, -.pid < 0)`:                                   1,
		`count(events, .tool contains "in")`:                         1,
		`count(events, .tool matches "^P")`:                          1,
		`count(events, lower(.tool) == "ping")`:                      1,
		`count(events, .tool[0:1] == "P")`:                           1,
		`count(events, .tool in ["Ping"])`:                           1,
		`count(events, .tool not in ["Ping"])`:                       3,
		`count(events, .args.a == 1)`:                                1,
		`count(events, .args?.a == 1)`:                               1,
		`count(events, len(.tools) > 0)`:                             1,
		`count(events, any(.tools, .revision=="B"))`:                 1,
		`count(events, .tools[1].revision == "B")`:                   1,
		`sum(events, .tokens)`:                                       5,
		`sum(map(events, .tokens))`:                                  5,
		`max(map(events, .elapsed))`:                                 2.25,
		`max(1, events[0].n, 3)`:                                     3,
		`mean(map(events, .absent))`:                                 nil,
		`TRUE`:                                                       true,
		`False`:                                                      false,
		`mean([])`:                                                   nil,
		`find(events, .pid > 0).pid`:                                 9007199254740993,
		`find(events, .ok).elapsed - events[0].elapsed`:              1.75,
		`find(events, false).elapsed - 1`:                            nil,
		`findIndex(events, false) == 0`:                              false,
		`find(events, false).tool ?? "nothing"`:                      "nothing",
		`last(filter(events, false)).type`:                           nil,
		`keys(events[2].args)`:                                       []any{"a", "b"},
		`values(events[2].args)`:                                     []any{1, 2},
		`events | filter(.ok) | map(.tool) | join()`:                 "Ping",
		`count(events, let e = #; any(events, .seq > e.seq && .ok))`: 2,
	} {
		f, err := Compile(at(source), vars, Anything)
		require.NoError(t, err, source)
		answer, err := f.Eval(vars)
		require.NoError(t, err, source)
		assert.Equal(t, want, answer.Value, source)
	}
}

func TestRefusedWhenCompiled(t *testing.T) {
	for source, want := range map[string]string{
		``:                          "is empty",
		`any(event, .ok)`:           `did you mean "events"?`,
		`any(events, .type = "x")`:  "compare with ==",
		`any(events, .type == “x”)`: "straight quotes",
		`count(events, .ok)`:        "must give true or false, but gives a number",
		`filter(events, .ok)`:       "gives a list",
		`find(events, .ok)`:         "gives an object",
		`"yes"`:                     "gives text",
		`now() != nil`:              "now is not available",
		`any(events, .ok`:           "unexpected token",
	} {
		_, err := Compile(at(source), sample(t), Truth)
		require.ErrorContains(t, err, want, source)
		require.ErrorContains(t, err, "plan.yaml:7: ")
	}
}

func TestAnErrorIsNeverFalse(t *testing.T) {
	for source, want := range map[string]string{
		`any(events, .type > 1)`:    "invalid operation",
		`any(events, .tool)`:        "expected true or false, found text",
		`any(events[2].tool, true)`: "expected a list",
		`events[2].tool`:            "gave text",
		`events[9].ok`:              "out of range",
		`let l = 1..900; any(l, any(l, let x = #; l[0] == 0 || len(map(l, 1)) == 0))`: "budget",
	} {
		vars := sample(t)
		f, err := Compile(at(source), vars, Truth)
		require.NoError(t, err, source)
		_, err = f.Holds(vars)
		require.ErrorContains(t, err, want, source)
	}
}

func TestWorkIsBounded(t *testing.T) {
	vars := sample(t)
	f, err := Compile(at(`let l = 1..100000; all(l, all(l, any(l, true)))`), vars, Truth)
	require.NoError(t, err)
	_, err = f.Holds(vars)
	require.ErrorContains(t, err, "more than the limit")
}

func TestMatchedEventsAreKept(t *testing.T) {
	vars := sample(t)
	f, err := Compile(at(`any(events, .ok) && none(events, .type == "dialog")`), vars, Truth)
	require.NoError(t, err)
	holds, answer, err := f.Test(vars)
	require.NoError(t, err)
	assert.True(t, holds)
	require.Len(t, answer.Matched, 1)
	assert.Equal(t, 3, answer.Matched[0]["seq"])
}

func TestLeadingDotOutsideAPredicate(t *testing.T) {
	f, err := Compile(at(`.n.deeper == nil && .n > 1 && any(.list, # == 2) // why`), Vars{It: Object{}}, Truth)
	require.NoError(t, err)
	for want, object := range map[bool]Object{true: {"n": 2, "list": []any{2}}, false: {}} {
		holds, err := f.Holds(Vars{It: object})
		require.NoError(t, err)
		assert.Equal(t, want, holds)
	}
	for _, source := range []string{`len(.list)`, `true}) + map($it, {1`} {
		_, err = Compile(at(source), Vars{It: Object{}}, Truth)
		require.Error(t, err, source)
	}
}
