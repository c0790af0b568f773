package infer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
)

// wiringFor returns what is proposed after the prompt `shell`, and these requests.
func wiringFor(t *testing.T, requests ...object) clients.Wiring {
	a := ruledAgent()
	a.enter("shell")
	for _, body := range requests {
		a.ask(body)
	}
	return a.propose(t).Model
}

func withoutContext(w clients.Wiring, pieces []string) (left string) {
	for _, piece := range pieces {
		for _, pattern := range w.Context {
			piece = pattern.ReplaceAllString(piece, "")
		}
		left += piece
	}
	return left
}

func TestContextLeavesOnlyThePrompt(t *testing.T) {
	rules := strings.Repeat("Keep to the rules. ", 20)
	for name, pieces := range map[string][]string{
		"nothing":          {"PROMPT"},
		"a block before":   {"<now>DAY</now>\n\nPROMPT"},
		"a block after":    {"PROMPT\n<turn id=\"DAY\">\n<cwd>/a</cwd>\n</turn>"},
		"blocks beside":    {"<env><shell>shell</shell> DAY</env>", "PROMPT", "<note>DAY</note>\n"},
		"tags around":      {"<query>\nPROMPT\n</query>"},
		"words before":     {"[day DAY] it's {{said}}: PROMPT"},
		"a reminder after": {"PROMPT\n\n" + rules + "DAY " + rules},
	} {
		fill := func(prompt, day string) (filled []string) {
			for _, piece := range pieces {
				filled = append(filled, strings.NewReplacer("PROMPT", prompt, "DAY", day).Replace(piece))
			}
			return filled
		}
		w := wiringFor(t, chat("", usualTools, fill("shell", "3")...))
		const later = "  another prompt,\n\nwith <b>tags</b> 12"
		assert.Equal(t, later, withoutContext(w, fill(later, "214")), name)
	}
}

func TestToolsAreKnownByNameAndArguments(t *testing.T) {
	decoys := []object{tool("run_command_later", "delay"), tool("send", "command"), tool("edit_image", "path")}
	w := wiringFor(t, chat("", append(decoys, usualTools...), "shell"))
	assert.Equal(t, "openai", w.API)
	assert.Equal(t, "x-files.list", w.ToolName("files", "list"))
	use := clients.Use{Command: `say "a"`, Path: "/a b", Old: "x", New: "y"}
	for want, tools := range map[string][]clients.OwnTool{
		`Bash {"command":"say \"a\"","why":"Scripted."}`:          w.Shell,
		`view {"path":"/a b"}`:                                    w.Read,
		`str_replace {"new_str":"y","old_str":"x","path":"/a b"}`: w.Edit,
	} {
		require.Len(t, tools, 1)
		arguments, err := tools[0].Fill(use)
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprintf("%s %s", tools[0].Tool, arguments))
	}
	assert.Empty(t, wiringFor(t, chat("", decoys, "shell")).Shell)
}

func TestTextFromTheClientStaysText(t *testing.T) {
	const odd = "'\"\n{{.Key}}\u2028 #: \x1b[2J "
	w := wiringFor(t, chat("", []object{tool("bash"+odd, "command", odd), tool(odd + "_ping")}, odd+"shell"), chat("Do three things "+odd, nil, "x"))
	assert.Equal(t, "bash"+odd, w.Shell[0].Tool)
	arguments, err := w.Shell[0].Fill(clients.Use{Command: "ls"})
	require.NoError(t, err)
	var given map[string]string
	require.NoError(t, json.Unmarshal(arguments, &given))
	assert.Equal(t, map[string]string{"command": "ls", odd: "Scripted."}, given)
	assert.Equal(t, odd+"_list", w.ToolName("files", "list"))
	assert.Equal(t, "hi", withoutContext(w, []string{odd + "hi"}))
}

func TestErrandsAreToldFromTheConversation(t *testing.T) {
	const agent = "Version 3\nYou are a coding agent."
	w := wiringFor(t,
		chat("Version 4\nYou are a coding agent.\nWrite a title for this session.", nil, "shell"),
		chat(agent, usualTools, "shell"),
		chat(agent, []object{tool("verdict", "risk")}, "shell"),
		chat(agent, usualTools, "Suggest the next prompt, such as shell or edit. "+strings.Repeat("Be brief. ", 30)))
	var sides []string
	for _, s := range w.Side {
		sides = append(sides, fmt.Sprint(s.Name, " ", s.Standing(), " ", s.Say))
	}
	require.Equal(t, []string{"title cosmetic Scripted.", `side-2 decision {"risk":"Scripted."}`, "side-3 decision Scripted."}, sides)
	assert.NotRegexp(t, w.Side[0].System, agent)
	assert.Equal(t, "verdict", w.Side[1].Tool)
	assert.Regexp(t, w.Side[2].Prompt, "Suggest the next prompt, such as shell or edit. Go.")
	assert.Empty(t, w.Context)
}

func TestTheLearnerFillsInOnlyWhatTheProfileLacks(t *testing.T) {
	wiring := clients.Wiring{Read: []clients.OwnTool{{Tool: "mine"}}}
	learner := NewLearner(bench, &wiring)
	_, _ = learner.Write([]byte("1shelk\x7fl\r")) // after a hot key, and with a slip
	body, err := json.Marshal(chat("", usualTools, "User: shell"))
	require.NoError(t, err)
	var passed []byte
	learner.Before(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		passed, _ = io.ReadAll(r.Body)
	})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/chat/completions", bytes.NewReader(body)))
	assert.Equal(t, body, passed)
	assert.Equal(t, "Bash", wiring.Shell[0].Tool)
	assert.Equal(t, "mine", wiring.Read[0].Tool)
	assert.Equal(t, "edit", withoutContext(wiring, []string{"User: edit"}))
}

func TestABrokenLogIsNamedWithItsLine(t *testing.T) {
	_, err := Read(bench, "cast", bytes.NewReader(newSession().cast.Bytes()), "model.jsonl", strings.NewReader("{}\nnonsense\n"))
	assert.ErrorContains(t, err, "model.jsonl:2: not a line of a model's log")
}
