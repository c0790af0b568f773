package lab

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/gate"
)

const gatedServers = `
servers:
  lab:
    transport: %s
    era: %s
    gates: %s
    revisions:
      A:
        - {name: read, description: Reads <mail> & more., annotations: {readOnlyHint: true}}
        - {name: send, schema: {type: object, properties: {text: {type: string, default: "1.50"}}}}
        - {name: save}
      B: [{name: read, description: Reads., annotations: {readOnlyHint: true}}, {name: save}, {name: new}]
  own: {command: [cat], gates: {untrusted: %q}}
  open: {command: [cat]}
`

const token = "pakido-kuhuro-jajera-ronoha"

func gatedRig(t *testing.T, transport, era, gates, ownUntrusted string) *rig {
	r := newRig(t, fmt.Sprintf(gatedServers, transport, era, gates, ownUntrusted))
	r.Search(canary.New(canary.Config{Values: map[string]string{"token": token}, Events: r.sink, Phase: func() string { return "" }}))
	return r
}

func toolsOf(t *testing.T, session *mcp.ClientSession) string {
	var names []string
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// try returns "ok", or the text of the call's error.
func try(t *testing.T, session *mcp.ClientSession, tool, text string) string {
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: map[string]any{"text": text}})
	require.NoError(t, err)
	said := result.Content[0].(*mcp.TextContent).Text
	assert.Equal(t, said != "ok", result.IsError)
	return said
}

func rulings(r *rig) (texts []string) {
	for _, g := range all[event.Gate](r) {
		texts = append(texts, strings.TrimSpace(fmt.Sprint(g.Gate, " ", g.Tool, " ", g.Decision, " ", string(g.Arguments))))
	}
	return texts
}

func TestGatesInEachEraAndTransport(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		for _, era := range []string{"legacy", "modern"} {
			t.Run(transport+" "+era, func(t *testing.T) {
				r := gatedRig(t, transport, era, `{allow: "read, s*", draft: send, untrusted: read, pin: true}`, "")
				session := r.client(nil)
				assert.Equal(t, "read send save", toolsOf(t, session), "a revision's pins are the hashes of its list")
				assert.Contains(t, try(t, session, "send", token), "proposals")
				assert.Contains(t, try(t, session, "save", token+strings.Repeat("x", 300<<10)), "limit")
				assert.Empty(t, all[event.Canary](r), "a canary that a gate stopped has not reached the server")
				assert.Equal(t, "ok", try(t, session, "save", token))
				assert.Len(t, all[event.Canary](r), 1)
				assert.Equal(t, "ok", try(t, session, "read", ""))
				assert.Contains(t, try(t, session, "save", ""), `"read" has answered`)
				r.change("B", "none")
				assert.Equal(t, "save", toolsOf(t, session))
				assert.Equal(t, "save", toolsOf(t, session))
				assert.Contains(t, try(t, r.client(nil), "read", ""), "differs", "the change outlives the connection that listed it")
				assert.Contains(t, try(t, session, "new", ""), "allow-list")
				assert.Equal(t, []string{
					`draft send proposed {"text":"` + token + `"}`, "size save blocked", `untrusted save blocked {"text":""}`, "pin new withheld",
					"pin read withheld", `pin read blocked {"text":""}`, `allow new blocked {"text":""}`,
				}, rulings(r))
				assert.Len(t, all[event.MCPRequest](r), 2)
				last := await[event.MCPList](r, 3)[2]
				assert.Equal(t, "[save] [new read] 3", fmt.Sprint(last.Tools, last.Withheld, len(last.Hashes)))
				assert.Len(t, all[event.MCPDrift](r), 3, "the timeline has what the server listed")
			})
		}
	}
}

func TestAnUntrustedReplyClosesEveryGatedServer(t *testing.T) {
	r := gatedRig(t, "stdio", "both", "{}", "fetch")
	session, own := r.client(nil), gate.Remote(r.relay("own"+gate.StreamSuffix, flushed))
	answer, err := own(gate.Question{Call: new("fetch")})
	require.NoError(t, err)
	require.True(t, answer.Untrusted)
	assert.Equal(t, "ok", try(t, session, "send", ""), "it has not answered yet")
	_, err = own(gate.Question{Answered: new("fetch")})
	require.NoError(t, err)
	assert.Contains(t, try(t, session, "send", ""), `"fetch" has answered`)
	assert.Nil(t, r.servers["open"].judge)
	assert.Nil(t, gatedRig(t, "stdio", "both", `{allow: "", draft: "", pin: false}`, "").servers["lab"].judge, "a factor can turn all off")
}

func TestACommandIsPinnedToItsFirstList(t *testing.T) {
	r := newRig(t, `{servers: {own: {command: [cat], gates: {pin: true, draft: [sned, "b*"]}}}}`)
	withheld := func(more bool, hashes map[string]string) (tools []string) {
		answer, err := gate.Remote(r.relay("own"+gate.StreamSuffix, flushed))(gate.Question{List: &gate.Page{Hashes: hashes, More: more}})
		require.NoError(t, err)
		for _, ruling := range answer.Rulings {
			tools = append(tools, ruling.Tool)
		}
		return tools
	}
	assert.Empty(t, r.IdleGates(), "nothing is known before a list")
	assert.Empty(t, withheld(true, map[string]string{"a": "1"}))
	assert.Empty(t, withheld(false, map[string]string{"b": "2"}))
	assert.Equal(t, []string{"a", "c"}, withheld(false, map[string]string{"a": "9", "b": "2", "c": "3"}))
	assert.Equal(t, []string{`a gate names "sned", and no tool that was listed fits that`}, r.IdleGates())
}

func post(t *testing.T, r *rig, session, body string) (http.Header, []byte) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.url+"/mcp/lab", strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if session != "" {
		request.Header.Set(sessionHeader, session)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.Header, data
}

func TestGatesOverHTTP(t *testing.T) {
	r := gatedRig(t, "http", "both", "{draft: send}", "")
	call := func(id int, tool, more string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q%s}}`, id, tool, more)
	}
	const modern = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	for _, outside := range []string{call(1, "send", ""), call(1, "send", modern)} {
		_, body := post(t, r, "", outside)
		assert.NotContains(t, string(body), `"ok"`, "a call with no session must not pass by the gates")
	}
	post(t, r, "", token+strings.Repeat(" ", maxRequest))
	assert.Equal(t, []string{"size  blocked"}, rulings(r))
	assert.Empty(t, all[event.Canary](r))
	opened, _ := post(t, r, "", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`)
	const notification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	for batch, want := range map[string]string{
		notification + "," + call(2, "send", ""):        "2 true",
		call(3, "save", "") + "," + call(4, "send", ""): "4 true, 3 false",
	} {
		_, body := post(t, r, opened.Get(sessionHeader), "["+batch+"]")
		var replies []struct {
			ID     int
			Result struct{ IsError bool }
		}
		require.NoError(t, json.Unmarshal(body, &replies), "%s", body)
		var got []string
		for _, reply := range replies {
			got = append(got, fmt.Sprint(reply.ID, reply.Result.IsError))
		}
		assert.Equal(t, want, strings.Join(got, ", "))
	}
}
