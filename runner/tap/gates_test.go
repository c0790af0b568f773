package tap

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/traffic"
)

func gatedBy(t testing.TB, gates Gates, log string, command ...string) *exec.Cmd {
	text, err := json.Marshal(gates)
	require.NoError(t, err)
	cmd := tapped(log, command...)
	cmd.Env = append(cmd.Env, "TAP_GATES="+string(text))
	return cmd
}

// through asks for the list of a gated server that answers it with the given output, and returns what the client gets.
func through(t *testing.T, gates Gates, log, output string) (stdout, stderr string) {
	t.Helper()
	file := log + ".output"
	require.NoError(t, os.WriteFile(file, []byte(output), 0o600))
	cmd := gatedBy(t, gates, log, "sh", "-c", `read request; cat "$0"; cat >/dev/null`, file)
	var out, errs bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(list), &out, &errs
	require.NoError(t, cmd.Run())
	return out.String(), errs.String()
}

const list = `{"id":1,"method":"tools/list"}` + "\n"

func TestAWithheldToolIsInNoFormOfList(t *testing.T) {
	const tools = `[{"name":"note","x":1.50},{"name":"send"}]`
	for name, c := range map[string]struct{ output, want string }{
		"plain":            {`{"id":1,"result":{"tools":` + tools + `,"nextCursor":"n"}}`, `"nextCursor":"n"`},
		"another id":       {`{"id":"0x1","result":{"tools":` + tools + `}}`, `[{"name":"note","x":1.50}]`},
		"a batch":          {`[{"id":2,"result":{}},{"id":1,"result":{"tools":` + tools + `}}]`, `[{"id":2,"result":{}},`},
		"a mark":           {"\ufeff" + `{"id":1,"result":{"tools":` + tools + `}}`, `"note"`},
		"capitals":         {`{"id":1,"Result":{"Tools":` + tools + `}}`, `"note"`},
		"none left":        {`{"id":1,"result":{"tools":[{"name":"send"}]}}`, `"tools":[]`},
		"two lists":        {`{"id":1,"result":{"tools":` + tools + `,"tools":[]}}`, `"id":1,"error"`},
		"two names":        {`{"id":1,"result":{"tools":[{"name":"note","Name":"send"}]}}`, `"id":1,"error"`},
		"several lines":    {"{\"id\":1,\"result\":\n{\"tools\":" + tools + "}\n}", ``},
		"no line end":      {`{"id":1,"result":{"tools":` + tools + `}}`, `"note"`},
		"past a log's cap": {`{"id":1,"result":{"x":"` + strings.Repeat("x", 2*traffic.MaxList) + `","tools":` + tools + `}}`, `"note"`},
	} {
		if name != "no line end" {
			c.output += "\n"
		}
		stdout, _ := through(t, Gates{Allow: []traffic.Glob{"note"}}, newLog(t), c.output)
		assert.False(t, strings.Contains(stdout, "send"), name) //nolint:testifylint // the output can be too long to print
		assert.True(t, strings.Contains(stdout, c.want), name)  //nolint:testifylint // so can this
	}
}

func TestWhatNoGateStopsKeepsItsBytes(t *testing.T) {
	input := `{ "id" : 1.0, "method":"tools/call","params":{"name":"n\u006fte","arguments":{"cut":"\ud83d"}}}` + "\r\n" +
		`[{"method":"a"} , {"id":2,"result":{"tools":[ {"name":"note"} ]}}]` + "\n"
	cmd := gatedBy(t, Gates{Allow: []traffic.Glob{"note"}}, newLog(t), "cat")
	cmd.Stdin = strings.NewReader(input)
	stdout, err := cmd.Output()
	require.NoError(t, err)
	assert.Equal(t, input, string(stdout))
}

func TestATapCanPinItsOwnLog(t *testing.T) {
	log := newLog(t)
	listing := func(tools string) string { return `{"id":1,"result":{"tools":[` + tools + `]}}` + "\n" }
	through(t, Gates{}, log, listing(`{"name":"a"},{"name":"b"}`))
	for range 2 {
		pins, err := traffic.ReadPins(log, "")
		require.NoError(t, err)
		stdout, _ := through(t, Gates{Pins: pins}, log, listing(`{"name":"a","title":"A"},{ "name": "b" },{"name":"c"}`))
		assert.JSONEq(t, listing(`{"name":"b"}`), stdout)
	}
}

func TestAGateThatFitsNoToolIsReported(t *testing.T) {
	_, stderr := through(t, Gates{Draft: []traffic.Glob{"sned", "se*"}}, newLog(t), `{"id":1,"result":{"tools":[{"name":"send"}]}}`+"\n")
	assert.Equal(t, "a gate names \"sned\", and no tool that was listed fits that\n", stderr)
}

func TestAMessageThatIsNeverHeldWholeGetsItsError(t *testing.T) {
	log, long := newLog(t), strings.Repeat("x", 2*traffic.MaxList)
	input := `{"method":"tools/call","params":{"name":"note","arguments":{"x":"` + long + `"}},"id":7}` + "\n" +
		`{"id":"asked","result":{"x":"` + long + `"}}` + "\n"
	cmd := gatedBy(t, Gates{Allow: []traffic.Glob{"*"}}, log, "sh", "-c", "cat >&2")
	var received bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &received
	stdout, err := cmd.Output()
	require.NoError(t, err)
	assert.Regexp(t, `^\{"jsonrpc":"2.0","id":7,"result":.*the limit is 262144.*"isError":true\}\}\n$`, string(stdout))
	assert.Regexp(t, `^\{"jsonrpc":"2.0","id":"asked","error":.{0,200}\n$`, received.String(), "the server must not wait for ever either")
}

// BenchmarkGatedRoundTrip times a call that passes all four gates, to a server that answers it.
func BenchmarkGatedRoundTrip(b *testing.B) {
	server := []string{os.Args[0], serverWord, os.DevNull, "false"}
	gates := Gates{
		Allow: []traffic.Glob{"read*", "send"}, Draft: []traffic.Glob{"send"}, Untrusted: []traffic.Glob{"read*"}, Pins: traffic.Hashes(definitions(nil)),
	}
	timer := func(cmd *exec.Cmd) func() time.Duration {
		in, out := pipes(b, cmd)
		ask := func(line string) string {
			_, _ = io.WriteString(in, line) // the read reports a failure
			reply, err := out.ReadString('\n')
			require.NoError(b, err)
			return reply
		}
		ask(list)
		return func() time.Duration {
			start := time.Now()
			reply := ask(strings.Replace(call, "note", "read_mail", 1))
			took := time.Since(start)
			require.NotContains(b, reply, "isError")
			return took
		}
	}
	bare, gated := mediansOf(b, timer(exec.Command(server[0], server[1:]...)), timer(gatedBy(b, gates, newLog(b), server...)))
	b.ReportMetric((gated-bare).Seconds()*1000, "added-ms")
	b.ReportMetric(gated.Seconds()/bare.Seconds(), "times-bare")
}
