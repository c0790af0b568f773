package runner

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/analysistest"
)

func TestCheckRefusesWhatLinuxCannotPass(t *testing.T) {
	const head = `version: 1
name: long
seed: 1
repetitions: 1
factors: {client: [sh], size: {only: {text: %s}}}
machine: sandbox
`
	const profile = `version: 1
name: sh
command: [sh]
headless: ['--prompt={{.Prompt}}']
screen: {composer: {start: '^> '}, ready: '^> '}
`
	// The text is the longest argument less 9 bytes, which is the length of --prompt= and of VARIABLE=.
	text := strings.Repeat("é", (maxArgument-9)/2)
	require.NoError(t, exec.Command("true", "--prompt="+text).Run())
	for body, want := range map[string]string{
		`steps: [headless: "TEXT"]`:                                       "",
		`steps: [headless: "TEXT!"]`:                                      "plan.yaml:7: the argument that holds the headless prompt has 131072 bytes",
		`steps: [headless: "a\0b"]`:                                       "holds a NUL",
		`steps: [run: "123456789TEXT"]`:                                   "",
		`steps: [repeat: {times: 1, steps: [run: "TEXTTEXT"]}]`:           "the command has 262124 bytes",
		`steps: [run: "a\0b"]`:                                            "the command holds a NUL",
		`steps: [open: {args: ["TEXTTEXT"]}]`:                             "an argument of the client has",
		`steps: [open: {args: [` + strings.Repeat(`"TEXT",`, 16) + `]}]`:  "bytes together",
		"steps: [run: x]\nenv: {VARIABLE: 'TEXT'}":                        "",
		"steps: [run: x]\nenv: {VARIABLES: 'TEXT'}":                       "plan.yaml:8: the variable VARIABLES has 131072 bytes",
		"steps: [run: x]\nservers: {s: {command: [python3, 'TEXTTEXT']}}": "an argument of this server has",
		"steps: [run: x]\nnotify: \"a\\0b\"":                              "`notify` holds a NUL",
	} {
		plan := fmt.Sprintf(head, text) + strings.ReplaceAll(body, "TEXT", "${{ size.text }}")
		_, err := Load(analysistest.WritePlan(t, plan, map[string]string{"clients/sh.yaml": profile}))
		if want == "" {
			assert.NoError(t, err, body)
		} else {
			assert.ErrorContains(t, err, want, body)
		}
	}
}
