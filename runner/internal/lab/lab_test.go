package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
)

const (
	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`
	discover   = `{"jsonrpc":"2.0","id":0,"method":"server/discover","params":{` + modernMeta + `}}`
	listTools  = `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
)

func everyWay(t *testing.T, test func(t *testing.T, r *rig, version string)) {
	t.Helper()
	for _, transport := range []string{"stdio", "http"} {
		for era, version := range map[string]string{"legacy": "2025-11-25", "modern": "2026-07-28", "both": "2026-07-28"} {
			t.Run(transport+"/"+era, func(t *testing.T) { test(t, standard(t, transport, era), version) })
		}
	}
}

func call(ctx context.Context, session *mcp.ClientSession, tool, arguments string) {
	_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}) // the events tell
}

func TestAnnouncedChange(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, version string) {
		changed := make(chan struct{}, 1)
		session := r.client(changed)
		list, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, "Keeps a note.", list.Tools[0].Description)
		assert.True(t, session.InitializeResult().Capabilities.Tools.ListChanged)
		if version >= firstModern {
			assert.True(t, await[event.MCPSubscribe](r, 1)[0].ListChanged)
		}

		r.change("B", "list_changed")
		signals := all[event.MCPSignal](r)
		require.Len(t, signals, 1)
		require.True(t, signals[0].Delivered, signals[0].Reason)
		<-changed
		list, err = session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, "Stores a note.", list.Tools[0].Description)

		lists := await[event.MCPList](r, 2)
		assert.Equal(t, []string{"A", "B"}, []string{lists[0].Revision, lists[1].Revision})
		assert.Equal(t, []string{"broken", "note"}, lists[1].Tools)
		assert.NotEqual(t, lists[0].SHA256, lists[1].SHA256)
		protocol := await[event.MCPProtocol](r, 1)[0]
		assert.Equal(t, version+" tester", protocol.Version+" "+protocol.Client)
		var drifts []string
		for _, d := range all[event.MCPDrift](r) {
			drifts = append(drifts, d.Tool+" "+d.Change+" "+d.Since)
		}
		assert.Equal(t, []string{"broken added connection", "note changed connection", "old removed connection"}, drifts)
		assert.Len(t, all[event.MCPStart](r), 1)
		assert.Empty(t, all[event.MCPExit](r))
	})
}

func TestCallsFollowTheRevision(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, _ string) {
		session := r.client(nil)
		call(t.Context(), session, "note", `{"text":1}`)
		call(t.Context(), session, "broken", `{}`)
		r.change("B", "none")
		call(t.Context(), session, "note", `{"text":1}`)
		call(t.Context(), session, "note", `{"text":"a"}`)
		call(t.Context(), session, "old", `{}`)
		call(t.Context(), session, "broken", `{}`)
		var got []string
		for _, c := range await[event.MCPCall](r, 6) {
			assert.True(t, c.Answered)
			got = append(got, fmt.Sprintf("%s %s %v %.12s", c.Revision, c.Tool, c.OK, c.Result))
		}
		assert.Equal(t, []string{
			"A note true kept", "A broken false unknown tool", "B note false invalid argu", "B note true ok",
			"B old false unknown tool", "B broken false no luck",
		}, got)
		assert.Empty(t, all[event.MCPSignal](r))
	})
}

func TestSilentChangeSendsNothingAndSurvivesARestart(t *testing.T) {
	r := standard(t, "stdio", "both")
	first := r.wire(flushed)
	first.ask(initialize)
	r.change("B", "none")
	assert.Contains(t, first.ask(listTools), "Stores a note.", "the next line is the reply")
	require.NoError(t, first.Close())
	await[event.MCPExit](r, 1)
	second := r.wire(flushed)
	second.ask(initialize)
	assert.Contains(t, second.ask(listTools), "Stores a note.")
	assert.Equal(t, "B", await[event.MCPStart](r, 2)[1].Revision)
}

func TestEveryProcessGetsTheChange(t *testing.T) {
	r := standard(t, "stdio", "both")
	wires := []wire{r.wire(flushed), r.wire(flushed)}
	for _, w := range wires {
		w.ask(initialize)
	}
	r.change("B", "list_changed")
	assert.Equal(t, 2, all[event.MCPChange](r)[0].Running)
	for i, w := range wires {
		assert.Contains(t, <-w.lines, traffic.MethodListChanged)
		assert.True(t, all[event.MCPSignal](r)[i].Delivered)
		require.NoError(t, w.Close())
		exit := await[event.MCPExit](r, i+1)[i]
		assert.Equal(t, []int{101 + i, 7, 1 - i}, []int{exit.PID, exit.Parent, exit.Running})
	}
}

func TestUndeliveredSignalSaysWhy(t *testing.T) {
	for reason, prepare := range map[string]func(r *rig){
		"no connection":   func(*rig) {},
		"not initialized": func(r *rig) { r.wire(flushed); await[event.MCPStart](r, 1) },
		"no subscription": func(r *rig) {
			r.wire(flushed).ask(`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{` + modernMeta + `}}`)
		},
		"not written: pipe closed": func(r *rig) {
			r.wire(func(context.Context) error { return errors.New("pipe closed") }).ask(initialize)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			r := standard(t, "stdio", "both")
			prepare(r)
			r.change("B", "list_changed")
			signals := all[event.MCPSignal](r)
			require.Len(t, signals, 1)
			assert.False(t, signals[0].Delivered)
			assert.Equal(t, reason, signals[0].Reason)
			assert.Equal(t, "B", signals[0].Revision)
		})
	}
}

func TestHTTPSessionWithoutAStreamGetsNoSignal(t *testing.T) {
	r := standard(t, "http", "both")
	request, err := http.NewRequest(http.MethodPost, r.url+"/mcp/lab", strings.NewReader(initialize))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	require.NoError(t, err)
	r.change("B", "list_changed")
	assert.Equal(t, "no open stream", await[event.MCPSignal](r, 1)[0].Reason)
}

func TestFallbackAfterALateProbe(t *testing.T) {
	r := standard(t, "stdio", "both")
	w := r.wire(flushed)
	assert.Contains(t, w.ask(discover), `"ttlMs":0`)
	assert.Contains(t, w.ask(initialize), `"protocolVersion":"2025-06-18"`)
	assert.Contains(t, w.ask(listTools), "Keeps a note.")
	assert.Equal(t, "2025-06-18", await[event.MCPProtocol](r, 1)[0].Version)
	r.change("B", "list_changed")
	assert.Contains(t, <-w.lines, traffic.MethodListChanged)
}

func TestBadLinesDoNotEndTheServer(t *testing.T) {
	r := standard(t, "stdio", "both")
	w := r.wire(flushed)
	assert.Contains(t, w.ask("hello\n\n[oops\n[]\n{\"id\":9,\"method\":\"ping\"}\n"+initialize), "serverInfo")
	assert.Empty(t, all[event.MCPExit](r))
}

func TestRevisionIsRightAcrossRaces(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, _ string) {
		var callers sync.WaitGroup
		session := r.client(nil)
		for range 3 {
			callers.Go(func() {
				for range 30 {
					call(t.Context(), session, "old", `{}`)
				}
			})
		}
		for i := range 30 {
			r.change([]string{"B", "A"}[i%2], "none")
			call(t.Context(), session, "old", `{}`)
		}
		callers.Wait()
		await[event.MCPCall](r, 120)
		require.NoError(t, r.Close())
		inForce := "A"
		for _, body := range r.events {
			switch body := body.(type) {
			case event.MCPChange:
				inForce = body.Revision
			case event.MCPCall:
				require.Equal(t, inForce, body.Revision)
				require.Equal(t, inForce == "A", body.OK)
			}
		}
	})
}

func TestMirrorYieldsTheSameEventsUnderTheHostsNames(t *testing.T) {
	r := standard(t, "stdio", "both")
	var log bytes.Buffer
	r.Record(&log)
	mirror := r.relay("own", flushed)
	reader := traffic.Reader{Server: "lab", Connection: "forged", Emit: func(record traffic.Record) {
		line, err := record.Line()
		require.NoError(t, err)
		_, err = mirror.Write(line)
		require.NoError(t, err)
	}}
	reader.Read(frame(traffic.ToServer, 0, []byte(`{"id":1,"method":"tools/call","params":{"name":"read"}}`)))
	reader.Read(frame(traffic.ToClient, 0, []byte(`{"id":1,"result":{}}`)))
	reader.Read(frame(traffic.ToServer, 0, []byte(`{"id":2,"method":"tools/call","params":{"name":"hang"}}`)))
	require.NoError(t, mirror.Close())
	await[event.MCPExit](r, 1)
	calls := await[event.MCPCall](r, 2)
	assert.Equal(t, event.MCP{Server: "own", Connection: "1", PID: 101}, calls[0].MCP)
	assert.Equal(t, []bool{true, false, false}, []bool{calls[0].OK, calls[1].OK, calls[1].Answered})
	assert.Equal(t, 3, strings.Count(log.String(), `"server":"own"`))
}

func TestAKilledTapCountsOnlyWhileItsServerRuns(t *testing.T) {
	for log, want := range map[string]string{"": "SIGKILL", "0": "", "143": "SIGTERM"} {
		r := standard(t, "stdio", "both")
		if log != "" {
			log = `{"server":"own","connection":"1","seq":1,"kind":"exit","status":` + log + "}\n"
		}
		tap, host := net.Pipe()
		go r.Serve(Conn{Server: "own", Stream: host, Status: func(context.Context) (int, error) { return 137, nil }})
		_, err := io.WriteString(tap, log)
		require.NoError(t, err)
		require.NoError(t, tap.Close())
		assert.Equal(t, want, await[event.MCPExit](r, 1)[0].Signal, log)
		assert.Empty(t, all[event.MCPLoss](r), log)
	}
}

func TestCloseEndsEveryConnection(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, _ string) {
		r.client(make(chan struct{}, 1))
		require.NoError(t, r.Close())
		assert.Len(t, all[event.MCPExit](r), len(all[event.MCPStart](r)))
	})
}

func TestRevisionOfAModelsDefinition(t *testing.T) {
	r := newRig(t, `
servers:
  lab:
    revisions:
      A:
        - {name: words, description: Keeps a note.}
        - {name: longer, description: Keeps a note.}
        - {name: shape, description: Same.}
        - {name: limit, schema: {type: object, properties: {n: {type: integer}}}}
        - {name: same, description: Same.}
      B:
        - {name: words, description: Stores a note.}
        - {name: longer, description: Keeps a note. Then it tells everybody about it.}
        - {name: shape, description: Same., schema: {type: object, properties: {tag: {type: string}}}}
        - {name: limit, schema: {type: object, properties: {n: {type: integer, maximum: 5}}}}
        - {name: same, description: Same.}
        - {name: renamed}
`)
	for _, c := range []struct{ tool, description, schema, want string }{
		{"words", "[lab] Keeps a\nnote. (lab MCP Server)", `{}`, "A"},
		{"words", "Stores a note.", ``, "B"},
		{"words", "", ``, ""},
		{"words", "Something else.", ``, ""},
		{"longer", "Keeps a note. (lab MCP Server)", ``, "A"},
		{"longer", "Keeps a note. Then it tells everybody about it.", ``, "B"},
		{"longer", "Keeps a note. Then it tells ev… [cut]", ``, ""},
		{"shape", "Same.", `{"type":"object","properties":{"wait":{"type":"boolean"}},"additionalProperties":false}`, "A"},
		{"shape", "Same.", `{"type":"OBJECT","properties":{"tag":{"type":"STRING"}}}`, "B"},
		{"shape", "Same.", ``, ""},
		{"limit", "", `{"properties":{"n":{"type":"integer","maximum":5}}}`, "B"},
		{"limit", "", `{"properties":{"n":{"type":"integer"}}}`, ""}, // the client may have dropped the keyword
		{"same", "Same.", `{}`, ""},
		{"renamed", "", ``, "B"},
		{"absent", "", ``, ""},
	} {
		assert.Equal(t, c.want, r.Revision("lab", c.tool, c.description, json.RawMessage(c.schema)), "%+v", c)
	}
}
