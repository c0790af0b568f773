package formula

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const manualsExample = `any(events, let call = #; .type == "mcp.call" && any(events, .type == "dialog" && .seq < call.seq))`

// callsThenDialogs returns n calls, and then as many dialogs.
func callsThenDialogs(n int) Vars {
	var events []Object
	for i := range 2 * n {
		events = append(events, Object{"seq": i, "elapsed": float64(i) / 8, "id": fmt.Sprint(i % n), "type": []string{"mcp.call", "dialog"}[i/n]})
	}
	return Vars{"events": events}
}

func TestNestedLoopsDoLinearWork(t *testing.T) {
	const n = 10_000
	vars := callsThenDialogs(n)
	for source, want := range map[string]any{
		manualsExample: false,
		`count(events, let c = #; any(events, c.seq < .seq and .type in ["dialog", "notice"]))`:              2*n - 1,
		`count(events, let c = #; one(events, let d = #; .type == "dialog" && d.id == c.id))`:                2 * n,
		`count(events, let c = #; count(events, .elapsed > c.elapsed && .elapsed <= c.elapsed + 0.25) == 2)`: 2*n - 2,
		`count(events, let c = #; all(events, .type != "dialog" || .seq > c.seq))`:                           n,
		`count(events, .seq >= find(events, .type == "dialog").seq)`:                                         n,
		`let ds = filter(events, .type == "dialog"); count(events, let c = #; none(ds, .seq < c.seq))`:       n + 1,
		`count(events, let c = #; filter(events, .type == "dialog") | any(.seq < c.seq))`:                    n - 1,
		`sum(events, let c = #; c.seq - findLast(events, .seq < c.seq).seq)`:                                 2*n - 1,
	} {
		f, err := Compile(at(source), vars, Anything)
		require.NoError(t, err, source)
		r := &run{}
		answer, err := f.eval(f.hoisted, r, vars)
		require.NoError(t, err, source)
		assert.Equal(t, want, answer.Value, source)
		assert.LessOrEqual(t, r.visits, 10*n, source)
	}
}

func TestHoistingChangesNoAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	choose := func(options ...any) any { return options[random.IntN(len(options))] }
	test := func() any {
		operator := choose("==", "!=", "<", ">", "<=", ">=")
		return choose(
			fmt.Sprint(".n ", operator, " c.n"), fmt.Sprint("c.seq + 1 ", operator, " d.seq"), fmt.Sprint(".type ", operator, " c.type"),
			fmt.Sprint(".n ", operator, " d.seq"), fmt.Sprint(".n ", operator, " len(events) / 4"), ".ok", "!c.ok", `.type == "a"`, ".ok == c.ok",
			"any(events, .n > d.n && .seq != c.seq)", "(.ok || .n == 1)", "any(events, .n == 2)",
		)
	}
	for range 400 {
		var events []Object
		for seq := range random.IntN(12) {
			events = append(events, Object{"seq": seq, "type": choose("a", "b"), "n": choose(nil, 0, 1, 1.0, 2, -1, 2.5, 1<<60), "ok": choose(nil, true, false)})
		}
		join := choose("&&", "&&", "||")
		source := fmt.Sprintf("map(events, let c = #; %s(events, let d = #; %s %s %s %s %s))",
			choose("all", "any", "none", "one", "count", "filter", "find", "findLast", "findIndex"), test(), join, test(), join, test())
		vars := Vars{"events": events}
		f, err := Compile(at(source), vars, Anything)
		require.NoError(t, err, source)
		want, err := f.eval(f.program, &run{}, vars)
		require.NoError(t, err, source)
		got, err := f.eval(f.hoisted, &run{}, vars)
		require.NoError(t, err, source)
		require.Equal(t, want.Value, got.Value, "%s on %v", source, events)
	}
}

func TestHoistingAddsNoFault(t *testing.T) {
	vars := Vars{"events": []Object{{"seq": 1, "text": "7"}, {"seq": 2, "text": "no number"}}}
	f, err := Compile(at(`any(events, let c = #; any(events, .seq < c.seq && int(.text) == 7))`), vars, Truth)
	require.NoError(t, err)
	holds, answer, err := f.Test(vars)
	require.NoError(t, err)
	assert.True(t, holds)
	assert.Len(t, answer.Matched, 2)
}

// BenchmarkNestedCondition sets the manual's nested condition beside a single pass over the same 40,000 events.
func BenchmarkNestedCondition(b *testing.B) {
	vars := callsThenDialogs(20_000)
	for name, source := range map[string]string{"baseline": `any(events, .type == "notice")`, "nested": manualsExample} {
		f, err := Compile(at(source), vars, Truth)
		require.NoError(b, err)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := f.Holds(vars)
				require.NoError(b, err)
			}
		})
	}
}
