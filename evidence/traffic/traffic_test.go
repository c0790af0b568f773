package traffic

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"termarium/evidence/event"
)

// converse logs lines that start with > (to the server) or < (to the client), and replays the log.
func converse(t require.TestingT, lines ...string) (records []Record, events []event.Body) {
	var log bytes.Buffer
	reader := Reader{Connection: "c", Emit: func(r Record) {
		line, err := r.Line()
		require.NoError(t, err)
		require.True(t, utf8.Valid(line))
		log.Write(line)
	}}
	framers := map[byte]*Framer{'>': {Direction: ToServer, Limit: 4096}, '<': {Direction: ToClient, Limit: 4096}}
	for _, line := range lines {
		for _, frame := range framers[line[0]].Cut([]byte(line[1:] + "\n")) {
			reader.Read(frame)
		}
	}
	reader.Abandon(-1, "the end")
	replay := Replay{Emit: func(e event.Event) { events = append(events, e.Body) }}
	require.NoError(t, Scan(&log, func(r Record) { records = append(records, r); replay.Take(r) }, func(int) { t.FailNow() }))
	replay.End()
	return records, events
}

func only[T event.Body](events []event.Body) (found []T) {
	for _, body := range events {
		if b, ok := body.(T); ok {
			found = append(found, b)
		}
	}
	return found
}

func callOf(id, tool string) string {
	return `>{"id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `","arguments":{"n":1}}}`
}

func TestRepliesFindTheirRequests(t *testing.T) {
	_, events := converse(t,
		callOf(`1`, "number"), callOf(`"1"`, "string"), callOf(`2`, "hung"), callOf(`3`, "cancelled"), callOf(`4`, "refused"),
		`<{"id":2,"method":"roots/list"}`, `>{"id":2,"result":{}}`,
		`>{"method":"notifications/cancelled","params":{"requestId":3}}`,
		`<[{"id":"1","result":{"isError":true,"content":[{"text":"no"}]}},{"id":1.0,"result":{"content":[{"text":"yes"}]}}]`,
		`<{"id":4,"error":{"code":1,"message":"unknown"}}`, `<{"id":3,"result":{}}`)
	var got []string
	for _, c := range only[event.MCPCall](events) {
		got = append(got, fmt.Sprintf("%s %v %v %s", c.Tool, c.Answered, c.OK, c.Result))
		assert.JSONEq(t, `{"n":1}`, string(c.Arguments))
	}
	assert.Equal(t, []string{
		"cancelled false false cancelled", "string true false no", "number true true yes", "refused true false unknown",
		"hung false false the end",
	}, got)
}

// calls describes each call, and checks that each had one request.
func calls(t *testing.T, events []event.Body) (got []string) {
	t.Helper()
	for _, c := range only[event.MCPCall](events) {
		got = append(got, fmt.Sprintf("%s %s %v %v %s", c.Tool, c.Arguments, c.Answered, c.OK, c.Result))
	}
	assert.Len(t, only[event.MCPRequest](events), len(got))
	return got
}

func TestReplyWithItsNumberAsAString(t *testing.T) {
	for id, answers := range map[string]bool{`"2"`: true, `"02"`: true, `" 2.0"`: true, `"3"`: false, `"2x"`: false, `"NaN"`: false, `null`: false} {
		records, events := converse(t, callOf("2", "a"), `<{"id":`+id+`,"result":{}}`)
		assert.Equal(t, answers, only[event.MCPCall](events)[0].OK, id)
		assert.Equal(t, id, string(records[1].ID), "the log keeps the id as it was written")
	}
	records, events := converse(t,
		`>{"id":0,"method":"initialize"}`, `<{"id":"0","result":{"protocolVersion":"v","serverInfo":{"name":"s"}}}`,
		`>{"id":1,"method":"tools/list"}`, `<{"id":"1","result":{"tools":[{"name":"a"}]}}`)
	assert.Len(t, records, 4)
	assert.Equal(t, "v", only[event.MCPProtocol](events)[0].Version)
	assert.Equal(t, "s", only[event.MCPList](events)[0].Server)
}

func TestReplyAfterAByteOrderMark(t *testing.T) {
	for _, reply := range []string{`{"id":1,"result":{}}`, `[{"id":1,"result":{}}]`, `{"id":1,"result":{"a":"` + strings.Repeat("a", 9000) + `"}}`} {
		_, events := converse(t, callOf("1", "a"), "<\ufeff"+reply+"\r")
		assert.Equal(t, []string{`a {"n":1} true true `}, calls(t, events))
	}
}

func TestInterimAnswers(t *testing.T) {
	call := func(id, n int, more string) string {
		return fmt.Sprintf(`>{"id":%d,"method":"tools/call","params":{"name":"a","arguments":%d%s}}`, id, n, more)
	}
	asks := func(id int, what string) string {
		return fmt.Sprintf(`<{"id":%d,"result":{"resultType":"input_required"%s}}`, id, what)
	}
	says := func(id int, text string) string {
		return fmt.Sprintf(`<{"id":%d,"result":{"resultType":"complete","content":[{"text":%q}]}}`, id, text)
	}
	const question, answer = `,"inputRequests":{"q":{"method":"roots/list"}}`, `,"inputResponses":{"q":{"roots":[]}}`
	const s, u = `,"requestState":"s"`, `,"requestState":"u"`
	const notGiven = "a 1 false false the server asked for input, and the client did not give it"
	long := `,"requestState":"` + strings.Repeat("s", 9000) + `"`
	for name, c := range map[string]struct{ lines, want []string }{
		"two rounds": {
			[]string{call(1, 1, ""), asks(1, question+s), call(2, 1, answer+s), asks(2, u), call(3, 1, u), says(3, "done")},
			[]string{"a 1 true true done"},
		},
		"told apart by their arguments": {
			[]string{call(1, 1, ""), call(2, 2, ""), asks(1, question), asks(2, question), call(3, 1, answer), says(3, "done")},
			[]string{"a 1 true true done", strings.Replace(notGiven, "1", "2", 1)},
		},
		"another state is another call": {
			[]string{call(1, 1, ""), asks(1, s), call(2, 1, u), says(2, "done")},
			[]string{"a 1 true true done", notGiven},
		},
		"a new call is not the old one": {
			[]string{call(1, 1, ""), asks(1, question), call(2, 1, ""), says(2, "done")},
			[]string{"a 1 true true done", notGiven},
		},
		"it fails in the end": {
			[]string{call(1, 1, ""), asks(1, s), call(2, 1, s), `<{"id":2,"error":{"message":"no"}}`},
			[]string{"a 1 true false no"},
		},
		"the last round is cut off": {[]string{call(1, 1, ""), asks(1, s), call(2, 1, s)}, []string{"a 1 false false the end"}},
		"a state too long to log": {
			[]string{call(1, 1, ""), asks(1, long), call(2, 1, long), says(2, "done")},
			[]string{"a 1 true true done"},
		},
	} {
		_, events := converse(t, c.lines...)
		assert.Equal(t, c.want, calls(t, events), name)
	}
}

func TestLatencySpansAllRounds(t *testing.T) {
	var events []event.Body
	narrator := Narrator{Emit: func(body event.Body) { events = append(events, body) }}
	reader := Reader{Emit: narrator.Tell}
	for second, line := range []string{
		callOf("1", "a"), `<{"id":1,"result":{"resultType":"input_required","requestState":"s"}}`,
		`>{"id":2,"method":"tools/call","params":{"name":"a","requestState":"s"}}`, `<{"id":2,"result":{}}`,
	} {
		reader.Read(Frame{Time: time.Unix(int64(second), 0), Direction: []string{ToServer, ToClient}[second%2], Data: []byte(line[1:])})
	}
	assert.InDelta(t, 3, only[event.MCPCall](events)[0].Latency, 1e-6)
}

func TestWhatIsNotAMessageIsText(t *testing.T) {
	records, _ := converse(t, "<starting…", "<\xff\xfe", `<{"METHOD":"ping"}`, `<[]`, `<[1]`, "<"+strings.Repeat("[", 20000), "< ")
	require.Len(t, records, 6)
	for _, r := range records {
		assert.Equal(t, Text, r.Kind)
	}
	assert.Equal(t, "starting…", records[0].Text)
	assert.Equal(t, []byte("\xff\xfe"), records[1].Base64)
}

func TestLongMessageKeepsItsIdentity(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.SampledFrom([]string{"a", `,"id":9}`, `"},"id":9}`, `\`, `}}`, `","isError":false}`, "é"})
		text, err := json.Marshal(strings.Repeat(strings.Join(rapid.SliceOfN(piece, 1, 5).Draw(t, "text"), ""), 5000))
		require.NoError(t, err)
		join := func(members ...string) string {
			return "{" + strings.Join(rapid.Permutation(members).Draw(t, "order"), rapid.SampledFrom([]string{",", ", "}).Draw(t, "comma")) + "}"
		}
		records, events := converse(t,
			">"+join(`"id":7`, `"method":"tools/call"`, `"params":`+join(`"name":"big"`, `"arguments":{"id":8,"a":`+string(text)+`,"name":"x"}`)),
			"<"+join(`"id":7`, `"jsonrpc":"2.0"`, `"result":`+join(`"isError":true`, `"content":[{"text":`+string(text)+`,"id":8}]`)))
		require.Len(t, records, 2)
		require.Greater(t, records[1].Bytes, int64(5000))
		call := only[event.MCPCall](events)[0]
		require.Equal(t, []any{"big", true, false, true}, []any{call.Tool, call.Answered, call.OK, call.Truncated})
	})
}

func TestFramesDoNotDependOnReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.SampledFrom([]string{"\n", "a", "\r", "xyz" + strings.Repeat("b", 700)})
		reads := rapid.SliceOf(piece).Draw(t, "reads")
		cut := func(reads ...string) (lines []string) {
			f := Framer{Limit: 1500}
			var frames []Frame
			for _, read := range reads {
				frames = append(frames, f.Cut([]byte(read))...)
			}
			for _, frame := range append(frames, f.End()...) {
				lines = append(lines, fmt.Sprint(string(frame.Data), "|", string(frame.Tail), frame.Size, frame.Unfinished))
			}
			return lines
		}
		require.Equal(t, cut(strings.Join(reads, "")), cut(reads...))
	})
}

func listing(id int, cursor, result string) []string {
	return []string{
		fmt.Sprintf(`>{"id":%d,"method":"tools/list","params":{"cursor":%q}}`, id, cursor),
		fmt.Sprintf(`<{"id":%d,"result":%s}`, id, result),
	}
}

func TestDrift(t *testing.T) {
	const first = `{"tools":[{"name":"a","description":"é<","inputSchema":{"maximum":10}},{"name":"b","n":9007199254740992}]}`
	for second, want := range map[string]string{
		`{"tools":[{"n":9007199254740992,"name":"b"}, {"inputSchema":{"maximum":1e1},"description":"\u00e9\u003c","name":"a"}]}`: "",
		strings.Replace(first, "é", "é\u200b", 1):                          "a changed",
		strings.Replace(first, "992", "993", 1):                            "b changed",
		strings.Replace(first, `"b"`, `"c"`, 1):                            "b removed,c added",
		strings.Replace(first, `[`, `[{"name":"b"},`, 1):                   "b changed",
		strings.Replace(first, `"a",`, `"a","annotations":{"x":true},`, 1): "a changed",
		strings.Replace(first, "é", strings.Repeat("long ", 9000), 1):      "a changed",
	} {
		_, events := converse(t, append(listing(1, "", first), listing(2, "", second)...)...)
		var got []string
		for _, d := range only[event.MCPDrift](events) {
			got = append(got, d.Tool+" "+d.Change)
			assert.Contains(t, d.Diff, "@@")
		}
		assert.Equal(t, want, strings.Join(got, ","))
		lists := only[event.MCPList](events)
		assert.Equal(t, want == "", lists[0].SHA256 == lists[1].SHA256)
	}
}

func TestPagesAreOneList(t *testing.T) {
	lines := append(listing(1, "", `{"tools":[{"name":"a"}],"nextCursor":"2"}`), listing(2, "2", `{"tools":[{"name":"b"}]}`)...)
	_, events := converse(t, append(append(lines, lines...), listing(3, "", `{"tools":[{"name":"b"},{"name":"a"}]}`)...)...)
	assert.Empty(t, only[event.MCPDrift](events))
	lists := only[event.MCPList](events)
	assert.False(t, lists[0].Complete)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(`{"name":"a"}`))), lists[1].Hashes["a"])
	assert.Equal(t, lists[1].SHA256, lists[4].SHA256)
}

func drifts(events []event.Body) (got []string) {
	for _, d := range only[event.MCPDrift](events) {
		got = append(got, d.Tool+" "+d.Change)
	}
	return got
}

func firstPage(result string) []string {
	return []string{`>{"id":1,"method":"tools/list"}`, `<{"id":1,"result":` + result + `}`}
}

func TestEmptyCursorThatTheClientFollows(t *testing.T) {
	pages := append(firstPage(`{"tools":[{"name":"a"}],"nextCursor":""}`), listing(2, "", `{"tools":[{"name":"b"}],"nextCursor":null}`)...)
	_, events := converse(t, append(pages, pages...)...)
	assert.Empty(t, drifts(events))
	var got []string
	for _, list := range only[event.MCPList](events) {
		got = append(got, fmt.Sprint(list.Tools, list.Complete))
	}
	assert.Equal(t, []string{"[a] false", "[a b] true", "[a] false", "[a b] true"}, got)
}

func TestEmptyCursorThatTheClientTakesForTheEnd(t *testing.T) {
	_, events := converse(t, append(
		firstPage(`{"tools":[{"name":"a"},{"name":"b"},{"name":"c"}],"nextCursor":""}`),
		firstPage(`{"tools":[{"name":"a","title":"A"},{"name":"c"},{"name":"d"}],"nextCursor":""}`)...)...)
	assert.Equal(t, []string{"a changed", "d added", "b removed"}, drifts(events))
	assert.Len(t, only[event.MCPList](events), 2)
}

func TestListThatEndsLateUndoesNoLaterOne(t *testing.T) {
	var events []event.Body
	replay := Replay{Emit: func(e event.Event) { events = append(events, e.Body) }}
	for _, c := range []struct{ connection, title string }{{"2", "old"}, {"1", "new"}} {
		records, _ := converse(t, firstPage(`{"tools":[{"name":"a","title":"`+c.title+`"}],"nextCursor":""}`)...)
		for _, r := range records {
			r.Connection = c.connection
			replay.Take(r)
		}
	}
	replay.End()
	assert.Equal(t, []string{"a changed"}, drifts(events))
	assert.Equal(t, map[string]int{"": 2}, replay.Catalog.Lists())
}

func TestUnreadListIsALoss(t *testing.T) {
	_, events := converse(t, listing(1, "", `{"tools":[{"name":"`+strings.Repeat("a", MaxList)+`"}]}`)...)
	assert.Empty(t, only[event.MCPList](events))
	assert.Len(t, only[event.MCPLoss](events), 1)
}

func FuzzConversation(f *testing.F) {
	f.Add(callOf("1", "a")[1:], `{"id":1,"result":{}}`)
	f.Add(`[{"id":1,"method":"tools/list"}]`, `{"id":1,"result":{"tools":[{"name":1},null]}}`)
	f.Fuzz(func(t *testing.T, request, reply string) {
		_, events := converse(t, ">"+request, "<"+reply)
		require.Len(t, only[event.MCPCall](events), len(only[event.MCPRequest](events)))
	})
}
