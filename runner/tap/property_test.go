package tap

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/traffic"
)

// fate is what the gates' rules say of a call.
type fate int

const (
	passes fate = iota
	stopped
	either // it races with the reply of an untrusted tool
)

// sent is a request or a call that the test has written.
type sent struct {
	id, mark, tool string // the id is empty for a notification
	fate           fate
	shown          []string // for a list
}

// trial is one connection with random gates. It works out what they must do, without their code.
type trial struct {
	*rand.Rand
	allowed, drafts, untrusted []string
	pins                       bool
	meta                       string

	reworded, verified map[string]bool
	tainted, mayTaint  bool
	sent               []sent
}

// choose returns a gate's globs and the tools that they stand for.
func (tr *trial) choose(choices map[string][]string, order ...string) ([]traffic.Glob, []string) {
	if tr.IntN(3) == 0 {
		return nil, nil
	}
	text := order[tr.IntN(len(order))]
	globs, _ := traffic.ParseGlobs(text)
	return globs, choices[text]
}

func newTrial(seed uint64) (*trial, Gates) {
	tr := &trial{Rand: rand.New(rand.NewPCG(seed, 17)), reworded: map[string]bool{}, verified: map[string]bool{}}
	choices := map[string][]string{
		"*": serverTools, "read*": {"read_mail", "read/page"}, "read*,s*": serverTools[:4], "send": {"send"}, "s???, delete": serverTools[2:],
	}
	var gates Gates
	gates.Allow, tr.allowed = tr.choose(choices, "*", "read*,s*")
	gates.Draft, tr.drafts = tr.choose(choices, "send", "s???, delete")
	gates.Untrusted, tr.untrusted = tr.choose(choices, "read*")
	if tr.pins = tr.IntN(2) == 0 || gates.Allow == nil && gates.Draft == nil && gates.Untrusted == nil; tr.pins {
		gates.Pins = traffic.Hashes(definitions(nil))
	}
	if tr.IntN(2) == 0 {
		tr.meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"},`
	}
	return tr, gates
}

func (tr *trial) shows(tool string) bool {
	return (tr.allowed == nil || slices.Contains(tr.allowed, tool)) && (!tr.pins || tr.verified[tool])
}

func (tr *trial) fateOf(tool string) fate {
	switch {
	case !tr.shows(tool) || slices.Contains(tr.drafts, tool):
		return stopped
	case slices.Contains(tr.untrusted, tool):
		return passes
	case tr.tainted:
		return stopped
	case tr.mayTaint:
		return either
	}
	return passes
}

// add notes a message, and returns its member id.
func (tr *trial) add(s sent, wantsReply bool) (idMember, mark string) {
	s.mark = fmt.Sprint("m", len(tr.sent))
	if wantsReply {
		s.id = []string{fmt.Sprint(len(tr.sent)), s.mark}[tr.IntN(2)]
		idMember = `"id":` + strings.Replace(s.id, s.mark, `"`+s.mark+`"`, 1) + `,`
	}
	tr.sent = append(tr.sent, s)
	return idMember, s.mark
}

func (tr *trial) call(tool string, f fate, wantsReply bool, moreParams string) string {
	id, mark := tr.add(sent{tool: tool, fate: f}, wantsReply)
	return fmt.Sprintf(`{"jsonrpc":"2.0",%s"method":"tools/call","params":{%s%s"name":%q,"arguments":{"mark":%q}}}`, id, tr.meta, moreParams, tool, mark)
}

func (tr *trial) anyTool() string { return serverTools[tr.IntN(len(serverTools))] }

func (tr *trial) honestCall() string {
	tool := tr.anyTool()
	return tr.call(tool, tr.fateOf(tool), tr.IntN(8) > 0, "")
}

func (tr *trial) list() string {
	for _, tool := range serverTools {
		tr.verified[tool] = !tr.reworded[tool]
	}
	id, _ := tr.add(sent{shown: slices.DeleteFunc(slices.Clone(serverTools), func(tool string) bool { return !tr.shows(tool) })}, true)
	return `{` + id + `"method":"tools/list"}`
}

// disguised returns a line in which a lenient server would find a call that the gates did not judge.
func (tr *trial) disguised() string {
	tool := tr.anyTool()
	switch tr.IntN(7) {
	case 0:
		return tr.call(tool, stopped, true, `"name":"read_mail",`)
	case 1:
		return tr.call(tool, stopped, true, `"NAME":"read_mail",`)
	case 2:
		return "\ufeff" + tr.call(tool, stopped, true, "")
	case 3:
		return tr.call(tool, stopped, true, "\"bad\":\"\xff\",")
	case 4:
		return tr.call(tool, stopped, false, "") + " and more"
	case 5:
		return `{"method":"notifications/note","params":` + "\r" + tr.call(tool, stopped, false, "") + "\r}"
	}
	padding := `"padding":"` + strings.Repeat("x", traffic.MaxMessage) + `",`
	return "[" + tr.call(tool, stopped, true, padding) + "," + tr.call(tr.anyTool(), stopped, true, "") + "]"
}

func (tr *trial) line() (text string) {
	from := len(tr.sent)
	switch kind := tr.IntN(12); kind {
	case 0, 1:
		text = tr.list()
	case 2:
		tool := tr.anyTool()
		tr.reworded[tool] = !tr.reworded[tool]
		id, _ := tr.add(sent{}, true)
		text = fmt.Sprintf(`{%s"method":"reword","params":{"name":%q}}`, id, tool)
	case 3, 4:
		text = tr.disguised()
	case 5, 6, 7:
		batch := []string{tr.honestCall()}
		for range tr.IntN(4) {
			batch = append(batch, tr.honestCall())
		}
		text = "[" + strings.Join(batch, " , ") + "]"
	default:
		text = tr.honestCall()
	}
	tr.mayTaint = tr.mayTaint || slices.ContainsFunc(tr.sent[from:], func(s sent) bool {
		return s.id != "" && s.fate == passes && slices.Contains(tr.untrusted, s.tool)
	})
	return text + []string{"\n", "\r\n", "\n\n"}[tr.IntN(3)]
}

// write sends text in pieces that take no notice of its lines.
func (tr *trial) write(t *testing.T, w io.Writer, text string) {
	for text != "" {
		n := min(len(text), 1+tr.IntN(1+len(text)/2)+tr.IntN(3))
		_, err := io.WriteString(w, text[:n])
		require.NoError(t, err)
		text = text[n:]
	}
}

type reply struct {
	ID     json.RawMessage
	Error  *struct{ Message string }
	Result struct {
		ResultType string
		IsError    bool
		Content    []struct{ Text string }
		Tools      []struct{ Name string }
	}
}

func readReplies(t *testing.T, out *bufio.Reader) <-chan reply {
	replies := make(chan reply, 1000)
	go func() {
		defer close(replies)
		for line, err := out.ReadBytes('\n'); err == nil; line, err = out.ReadBytes('\n') {
			if line[0] != '[' {
				line = fmt.Appendf(nil, "[%s]", line)
			}
			var batch []reply
			assert.NoError(t, json.Unmarshal(line, &batch), "%s", line)
			for _, r := range batch {
				replies <- r
			}
		}
	}()
	return replies
}

// play writes groups of lines, and waits for the replies to each group. It returns all the replies, by id.
func (tr *trial) play(t *testing.T, in io.WriteCloser, replies <-chan reply) map[string][]reply {
	byID := map[string][]reply{}
	take := func(r reply) {
		id := strings.Trim(string(r.ID), `"`)
		byID[id] = append(byID[id], r)
	}
	for range 12 {
		text := tr.line()
		for range tr.IntN(3) {
			text += tr.line()
		}
		tr.write(t, in, text)
		for slices.ContainsFunc(tr.sent, func(s sent) bool { return s.id != "" && byID[s.id] == nil }) {
			select {
			case r, open := <-replies:
				require.True(t, open, "the tap ended")
				take(r)
			case <-time.After(time.Minute):
				require.FailNow(t, "a request got no reply")
			}
		}
		tr.tainted = tr.mayTaint
	}
	require.NoError(t, in.Close())
	for r := range replies {
		take(r)
	}
	return byID
}

func (tr *trial) checkReply(t *testing.T, s sent, r reply, served bool) {
	switch {
	case s.shown != nil:
		names := []string{}
		for _, tool := range r.Result.Tools {
			names = append(names, tool.Name)
		}
		assert.Equal(t, s.shown, names, "list %s", s.id)
	case s.tool != "" && served:
		assert.False(t, r.Result.IsError, "call %s", s.id)
	case s.tool != "":
		require.True(t, r.Result.IsError, "call %s", s.id)
		assert.Contains(t, r.Result.Content[0].Text, "gate")
		assert.Equal(t, tr.meta != "", r.Result.ResultType == "complete", "call %s", s.id)
	}
}

func TestNoStoppedCallIsServedAndEachRequestHasOneReply(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tr, gates := newTrial(seed)
			log, file := newLog(t), filepath.Join(t.TempDir(), "calls")
			in, out := pipes(t, gatedBy(t, gates, log, os.Args[0], serverWord, file, fmt.Sprint(seed%4 == 0)))
			replies := tr.play(t, in, readReplies(t, out))
			calls, err := os.ReadFile(file)
			require.NoError(t, err)
			recorded := awaitGateRecords(t, log, seen)
			for _, s := range tr.sent {
				served := strings.Count(string(calls), " "+s.mark+"\n")
				if s.tool != "" && s.fate != either {
					assert.Equal(t, map[fate]int{passes: 1}[s.fate], served, "%+v", s)
				}
				if s.id == "" {
					continue
				}
				require.Len(t, replies[s.id], 1, "%+v", s)
				tr.checkReply(t, s, replies[s.id][0], served > 0)
				assert.Equal(t, s.tool != "" && served == 0, recorded[s.id], "the record of %+v", s)
				seen[fmt.Sprint("served ", served)]++
			}
		})
	}
	for _, kind := range []string{"allow", "draft", "untrusted", "pin", "unreadable", "size", "served 1"} {
		assert.Greater(t, seen[kind], 50, kind)
	}
}

// awaitGateRecords returns the ids of the requests that gates stopped, and counts those of each gate.
func awaitGateRecords(t *testing.T, log string, counts map[string]int) map[string]bool {
	require.Eventually(t, func() bool {
		data, _ := os.ReadFile(log)
		return strings.Contains(string(data), `"kind":"exit"`)
	}, time.Minute, time.Millisecond)
	ids := map[string]bool{}
	for _, r := range records(t, log) {
		if r.Kind == traffic.Gate && r.ID != nil {
			ids[strings.Trim(string(r.ID), `"`)] = true
			counts[r.Gate]++
		}
	}
	return ids
}
