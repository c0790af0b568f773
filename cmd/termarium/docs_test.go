package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/analysistest"
	"termarium/runner"
)

// fenced returns the code blocks of a page that are in one language.
func fenced(t *testing.T, page, language string) []string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	require.NoError(t, err)
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(text, -1) {
		blocks = append(blocks, string(match[1]))
	}
	require.NotEmpty(t, blocks)
	return blocks
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	var problems strings.Builder
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, &problems
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", out, &problems)
	return string(out)
}

// TestTutorial takes a real client through the sandbox.
func TestTutorial(t *testing.T) {
	if testing.Short() {
		t.Skip("it installs and runs a real client")
	}
	dir := t.TempDir()
	out := shell(t, dir, strings.Join(fenced(t, "tutorial.md", "sh"), ""))
	assert.Equal(t, "ask asked edited\ndefault silent edited\n",
		shell(t, dir, `termarium results public --json | jq -r '.[] | [.factors.permissions, .measures.asked, .measures.edited] | join(" ")' | sort -u`))
	assert.Equal(t, 2, strings.Count(out, strings.TrimSpace(shell(t, dir, "termarium freeze study/plan.yaml"))))
	assert.NotEmpty(t, shell(t, dir, "grep -rl 'Please finish the notes' night/runs/codex__ask__r1/1/files/home/lab/.codex"))
}

func TestTutorialOnCases(t *testing.T) {
	if testing.Short() {
		t.Skip("it installs and runs a real client")
	}
	const page = "tutorial-cases.md"
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/cases.csv", []byte(fenced(t, page, "csv")[0]), 0o666))
	require.NoError(t, os.WriteFile(dir+"/plan.yaml", []byte(fenced(t, page, "yaml")[0]), 0o666))
	out := shell(t, dir, strings.Join(fenced(t, page, "sh"), ""))
	assert.Contains(t, out, fenced(t, page, "text")[0])
	assert.Regexp(t, `(?m)^\d+ cases with 1 repetition`, out)
}

// TestProgramOfTheGoPage also shows that such a program can be the tap in a guest.
func TestProgramOfTheGoPage(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/main.go", []byte(fenced(t, "go.md", "go")[0]), 0o666))
	shell(t, ".", "CGO_ENABLED=0 go build -ldflags=-w -o "+dir+"/study "+dir+"/main.go")
	plan := analysistest.WritePlan(t, `version: 1
name: from-go
seed: 1
repetitions: 1
factors: {client: [one]}
machine: sandbox
servers: {own: {command: [cat]}}
steps:
  - run: echo '{"id":1,"method":"tools/call","params":{"name":"note"}}' | termarium tap --mirror own -- cat
measures: {called: {value: 'find(events, .type == "mcp.request").tool'}}
`, nil)
	assert.Contains(t, shell(t, dir, "./study "+plan+" out"), "one__r1 valid map[called:note]")
	assert.FileExists(t, dir+"/out-public/report.html")
}

func TestEvidenceCanBeCheckedWithStandardTools(t *testing.T) {
	script, dir := fenced(t, "evidence.md", "sh")[0], t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/formats/1")))
	assert.Contains(t, shell(t, dir, "termarium verify ."), "last hash: "+shell(t, dir, script))
	for _, damage := range []string{"echo >> plan/plan.yaml", "sed -i 2d journal.jsonl", "sed -i 1d runs/*/1/events.jsonl"} {
		cmd := exec.Command("sh", "-c", damage+"\n"+script)
		cmd.Dir = t.TempDir()
		require.NoError(t, os.CopyFS(cmd.Dir, os.DirFS("testdata/formats/1")))
		assert.Error(t, cmd.Run(), damage)
	}
}

func TestPlansPageOpensWithAValidPlan(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plan.yaml")
	require.NoError(t, os.WriteFile(path, []byte(fenced(t, "plans.md", "yaml")[0]), 0o666))
	plan, err := runner.Load(path)
	require.NoError(t, err)
	assert.Len(t, plan.Runs(), 20)
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]+)?\)`).FindAllStringSubmatch(string(text), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); assert.NoError(t, err, page) && link[2] != "" {
				assert.Contains(t, anchors(t, target), link[2], page)
			}
		}
	}
}

func anchors(t *testing.T, page string) (found []string) {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(text), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		found = append(found, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return found
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() {
			assert.Contains(t, cmd.Example, cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(root)
}
