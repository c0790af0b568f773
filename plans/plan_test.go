package plans

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const clean = `version: 1
name: greeting
seed: 7
repetitions: 2
factors:
  client: [one, two]
  tone: [plain, polite]
machine: sandbox
timeouts: {ready: 9s}
files:
  ~/work/notes.txt: "tone ${{ tone }} in ${HOME}"
  ~/work/tool.py: {from: tool.py}
answers: {trust: accept, tool: [always, session]}
steps:
  - phase: first
  - open:
  - prompt: |
      Say hello
      in a ${{ tone }} way.
  - wait: 2s
  - close:
`

// folder writes a plan with the profiles one and two and a file to copy, and returns the plan's path.
func folder(t *testing.T, plan string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "étude no 1")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "clients"), 0o777))
	files := map[string]string{"plan.yaml": plan, "tool.py": "print(1)\n"}
	for _, name := range []string{"one", "two"} {
		files["clients/"+name+".yaml"] = "version: 1\nname: " + name + "\ncommand: [x]\nscreen: {composer: {start: '^> '}, ready: help}\n"
	}
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return filepath.Join(dir, "plan.yaml")
}

func load(t *testing.T, plan string) *Plan {
	t.Helper()
	p, err := Load(folder(t, plan), nil)
	require.NoError(t, err)
	return p
}

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func ids(p *Plan) (ids []string) {
	for _, run := range p.Runs() {
		ids = append(ids, run.ID)
	}
	return ids
}

// The orders in cpython.json were printed by CPython 3.11, from the recipe in docs/plans.md.
func TestOrderIsCPythons(t *testing.T) {
	data, err := os.ReadFile("testdata/cpython.json")
	require.NoError(t, err)
	var cases []struct {
		Seed        string
		Repetitions int
		Factors     json.RawMessage
		Order       []string
	}
	require.NoError(t, json.Unmarshal(data, &cases))
	require.NotEmpty(t, cases)
	for _, c := range cases {
		plan := fmt.Sprintf("version: 1\nname: x\nmachine: sandbox\nsteps: [open]\nseed: %s\nrepetitions: %d\nfactors: %s\n", c.Seed, c.Repetitions, c.Factors)
		assert.Equal(t, c.Order, ids(load(t, plan)), "seed %s", c.Seed)
	}
}

func TestPlansAsPeopleTypeThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	order := ids(load(t, clean))
	for name, text := range map[string]string{
		"clean":          clean,
		"CRLF":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":            "\ufeff" + clean,
		"UTF-16LE":       utf16(unicode.LittleEndian),
		"UTF-16BE":       utf16(unicode.BigEndian),
		"markers":        "%YAML 1.2\n---\n" + clean + "...\n",
		"empty document": "---\n" + clean + "---\n# the end\n",
		"comments":       "# a study\n" + edit("seed: 7", "seed: 7 #1 of 3", "- open:", "- open:  # start"),
		"anchors":        "x-times: &times {ready: 9s}\n" + edit("timeouts: {ready: 9s}", "timeouts: {<<: *times}"),
		"quoted numbers": edit("seed: 7", `seed: "7"`, "repetitions: 2", "repetitions: '2'", "version: 1", `version: "1"`),
		"leading zeros":  edit("seed: 7", "seed: 007"),
		"bare steps":     edit("- open:", "- open", "- close:", "- close"),
		"null steps":     edit("- open:", "- open: ~", "- close:", "- close: {}"),
		"spaced unit":    edit("2s", "2 s"),
	} {
		t.Run(name, func(t *testing.T) {
			p := load(t, text)
			assert.Equal(t, order, ids(p))
			spec, err := p.Spec(p.Cells()[1])
			require.NoError(t, err)
			require.Len(t, spec.Steps, 5)
			assert.NotNil(t, spec.Steps[1].Open)
			assert.Equal(t, "Say hello\nin a polite way.", spec.Steps[2].Prompt.Text)
			assert.Equal(t, 2*time.Second, *spec.Steps[3].Wait)
			assert.Equal(t, "tone polite in ${HOME}", *spec.Files[0].Value.Text)
			assert.Equal(t, Timeouts{9 * time.Second, 150 * time.Second, 5 * time.Minute, 10 * time.Minute}, spec.Timeouts)
		})
	}
}

func TestLevelsAreStringsAsWritten(t *testing.T) {
	p := load(t, edit("[plain, polite]", "[no, 1.10, null, 010, 1e3, a_b]"))
	assert.Equal(t, []string{"no", "1.10", "null", "010", "1e3", "a_b"}, p.Factors.Map[1].Value.Names())
}

func TestLevelsCarryVariables(t *testing.T) {
	p := load(t, edit("[plain, polite]", "{plain: {word: '${'}, polite: {word: 'a: b'}}", "${{ tone }} way", "${{ tone.word }} ${{ '${{' }}"))
	spec, err := p.Spec(p.Cells()[1])
	require.NoError(t, err)
	assert.Equal(t, "Say hello\nin a a: b ${{.", spec.Steps[2].Prompt.Text)
}

func TestSecretsAreFilledInOnlyWhenGiven(t *testing.T) {
	p := load(t, edit("${HOME}", "${{ secrets.TOKEN }}")+"secrets: [TOKEN]\n")
	blank, err := p.Spec(p.Cells()[0])
	require.NoError(t, err)
	assert.Equal(t, "tone plain in [secret TOKEN]", *blank.Files[0].Value.Text)
	filled, err := p.SpecWith(p.Cells()[0], map[string]string{"TOKEN": "${{ tone }}"})
	require.NoError(t, err)
	assert.Equal(t, "tone plain in ${{ tone }}", *filled.Files[0].Value.Text)
}

func TestRefusals(t *testing.T) {
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	wide := ""
	for i := range 30 {
		wide += fmt.Sprintf("  f%d: [a, b, c, d, e, f, g, h]\n", i)
	}
	for want, text := range map[string]string{
		`:17: unknown step "promt" (did you mean "prompt"?)`:                   edit("prompt:", "promt:"),
		`:16: unknown step "opne" (did you mean "open"?)`:                      edit("open:", "opne"),
		`:4: unknown key "repetition" (did you mean "repetitions`:              edit("repetitions", "repetition"),
		`:22: duplicate key "seed" (first on line 3)`:                          clean + "seed: 8\n",
		`:6: unknown client "tow" (did you mean "two"?)`:                       edit("two", "tow"),
		`:11: unknown variable "ton" (did you mean "tone"?)`:                   edit(`tone ${{ tone`, `tone ${{ ton`),
		`:11: ${{ has no closing }}`:                                           edit(`tone ${{ tone }}`, `${{ tone`),
		`:2: this key is the same for every cell`:                              edit("greeting", "${{ tone }}"),
		`:7: the level "../x" is a path`:                                       edit("plain", "../x"),
		`:7: the level "a__b" may hold only`:                                   edit("plain", "a__b"),
		`:7: the level "a_" may hold only`:                                     edit("plain", "a_"),
		`:7: the levels "Polite" and "polite" differ only in`:                  edit("plain", "Polite"),
		`:7: the level "plain, polite" holds a comma`:                          edit("[plain, polite]", "plain, polite"),
		`:7: a factor needs at least one level`:                                edit("[plain, polite]", "[]"),
		`:6: the factor "client" is missing`:                                   edit("client:", "agent:"),
		`:3: the seed must be a whole number`:                                  edit("seed: 7", "seed: -7"),
		`:4: repetitions must be between 1 and`:                                edit("repetitions: 2", "repetitions: 0"),
		`:4: expected a whole number, found "2.5"`:                             edit("repetitions: 2", "repetitions: 2.5"),
		`:1: this Termarium reads plans of version 1, not 2`:                   edit("version: 1", "version: 2"),
		`:1: the key "machine" is missing`:                                     edit("machine: sandbox\n", ""),
		`:8: give both a domain and its snapshot`:                              edit("sandbox", "{domain: lab}"),
		`:20: expected a duration with its unit`:                               edit("2s", "2"),
		`:12: cannot copy `:                                                    edit("from: tool.py", "from: gone.py"),
		`:12: the folder to copy holds the plan itself`:                        edit("from: tool.py", "from: ."),
		`:11: the guest path "notes.txt" must start with ~/`:                   edit("~/work/notes", "notes"),
		`:13: unknown answer "alwys" (did you mean "always"?)`:                 edit("always", "alwys"),
		`:13: unknown dialog kind "tools"`:                                     edit("tool: [", "tools: ["),
		`:16: prompt needs an open client`:                                     edit("  - open:\n", ""),
		`:20: the client is open already`:                                      edit("wait: 2s", "open:"),
		`:20: a step does one thing, but this has wait, close`:                 edit("- close:", "  close:"),
		`:20: YAML reads "#12" as a comment`:                                   edit("wait: 2s", "prompt: Fix issue #12"),
		`:20: YAML reads !ls as a tag`:                                         edit("wait: 2s", "prompt: !ls -l"),
		`:20: mapping values are not allowed`:                                  edit("wait: 2s", "prompt: Note: hello"),
		`:21: did not find expected key`:                                       edit("  - close:", " - close:"),
		`:7: found a tab character that violates`:                              edit("[one, two]", "one", "  tone", "\ttone"),
		`:2: invalid trailing UTF-8 octet (save the file as`:                   edit("greeting", "caf\xe9 noir"),
		`:23: a second YAML document starts here`:                              clean + "---\nseed: 8\n",
		`:1: found character that cannot start any token (remove`:              "```yaml\n" + clean + "```\n",
		`:2: mapping values are not allowed in this context (a no-break space`: edit("version: 1", "version:\u00a01"),
		`:1: the file is empty`:                                                "# nothing\n",
		`:1: expected keys and values`:                                         "- a\n",
		`: the file is larger than the limit of 1 MiB`:                         clean + strings.Repeat("# padding\n", 110_000),
		`:6: with its aliases expanded, the file is larger`:                    bomb + clean,
		`:22: the alias *a is inside its own anchor`:                           clean + "x-a: &a [*a]\n",
		`:22: values are nested deeper than the limit`:                         clean + "x-a: " + strings.Repeat("[", 99) + strings.Repeat("]", 99),
		`:6: the factors and repetitions make more runs than`:                  edit("machine:", wide+"machine:"),
	} {
		_, err := Load(folder(t, text), nil)
		assert.ErrorContains(t, err, "plan.yaml"+want)
	}
}

func TestAllFaultsComeAtOnce(t *testing.T) {
	path := folder(t, edit("two", "tow", "plain", "a/b", "timeouts", "timeout", "wait: 2s", "wiat: 2s", "tone ${{ tone", "${{ mood")+"name: again\n")
	_, err := Load(path, nil)
	require.Error(t, err)
	var lines []string
	for line := range strings.Lines(err.Error()) {
		number, _, _ := strings.Cut(strings.TrimPrefix(line, path+":"), ":")
		lines = append(lines, number)
	}
	assert.Equal(t, []string{"6", "7", "9", "11", "20", "22"}, lines, err.Error())
}

func TestAnswersByToolAndStep(t *testing.T) {
	p := load(t, edit("tool: [always, session]", "tool: {rm: deny, default: once}", "wait: 2s", "answers: {tool: {ls: always}}"))
	spec, err := p.Spec(p.Cells()[0])
	require.NoError(t, err)
	layers := []Answers{spec.Answers, *spec.Steps[3].Answers}
	assert.Equal(t, []string{"once"}, Meanings(layers[:1], "tool", "ls"))
	assert.Equal(t, []string{"always"}, Meanings(layers, "tool", "ls"))
	assert.Equal(t, []string{"deny"}, Meanings(layers, "tool", "rm"))
	assert.Equal(t, []string{"accept"}, Meanings(layers, "trust", ""))
	assert.Empty(t, Meanings(layers, "edit", ""))
}
