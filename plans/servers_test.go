package plans

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients/yamlfile"
)

func TestServerFaults(t *testing.T) {
	for server, want := range map[string]string{
		`{}`:                                                                 "either `revisions` or `command`",
		`{command: [a], revisions: {A: [t]}}`:                                "either `revisions` or `command`",
		`{command: [a], transport: http}`:                                    "runs over stdio",
		`{revisions: {A: [t, t]}}`:                                           `two tools named "t"`,
		`{revisions: {A: [t]}, transport: sse}`:                              `unknown transport "sse"`,
		`{command: [a], install: {npm: a, version: latest}}`:                 "exact version",
		`{revisions: {A: [t]}, transport: http, through: [sh]}`:              "needs the stdio transport",
		`{revisions: {A: [{name: t, schema: {type: string}}]}}`:              "type: object",
		`{revisions: {A: [{name: t, schema: {type: object, $ref: '#/x'}}]}}`: `the schema of "t"`,
	} {
		err := yamlfile.Unmarshal("plan.yaml", []byte("servers:\n  lab: "+server), new(Serving))
		require.ErrorContains(t, err, "plan.yaml:2: ", server)
		require.ErrorContains(t, err, want)
	}
}

func TestChangeAgainstServers(t *testing.T) {
	var s Serving
	require.NoError(t, yamlfile.Unmarshal("plan.yaml", []byte(`
servers:
  lab: {revisions: {A: [t], B: []}, through: [sh, start.sh]}
  own: {command: [serve, here]}
  "a b": {command: [serve]}
`), &s))
	require.ErrorContains(t, s.CheckServers(), "plan.yaml:5: a server's name")
	assert.Equal(t, []string{"sh", "start.sh", "/t", "relay", "lab"}, s.Servers[0].Value.Argv("lab", "/t"))
	assert.Equal(t, []string{"/t", "tap", "--mirror", "own", "--", "serve", "here"}, s.Servers[1].Value.Argv("own", "/t"))
	at := yamlfile.Pos{File: "plan.yaml", Line: 9}
	require.NoError(t, Change{Pos: at, To: "B"}.Check(s))
	require.EqualError(t, Change{Pos: at, To: "C"}.Check(s), `plan.yaml:9: unknown revision "C" (known: A, B)`)
	require.ErrorContains(t, Change{Pos: at, Server: "lap", To: "B"}.Check(s), `did you mean "lab"`)
	require.ErrorContains(t, Change{Pos: at, Server: "own", To: "B"}.Check(s), "is a command")
}

func TestDestinationsThatAreNotHosts(t *testing.T) {
	for _, text := range []string{"https://a.test", "a.test/path", "*", "a.*.test", "*a.test", "a.test:0", "a.test:65536", "", "10.0.0.0/8"} {
		require.ErrorContains(t, new(Destination).UnmarshalText([]byte(text)), "expected host", text)
	}
}
