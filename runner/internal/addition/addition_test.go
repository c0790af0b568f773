package addition

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

// The remedy for one prompt, read as YAML, must take the addition off another prompt at another time.
func TestRemedyMendsLaterPrompts(t *testing.T) {
	for name, c := range map[string]struct{ seen, later string }{
		"an element":         {"<now>Monday 10:00</now>\n\nPROMPT", "<now>Tuesday\n11:30</now>\n\nPROMPT"},
		"attributes":         {`<env id="a">x</env><b>y</b> PROMPT`, `<env id="b">z</env><b></b> PROMPT`},
		"a counter":          {"[turn 9] PROMPT", "[turn 10] PROMPT"},
		"quotes and signs":   {"It's (*so*) \\d:\tPROMPT", "It's (*so*) \\d:\tPROMPT"},
		"both ends":          {"<user>PROMPT</user>", "<user>PROMPT</user>"},
		"an element after":   {"PROMPT\n<state>a</state>", "PROMPT\n<state>b</state>"},
		"control characters": {"\x1b[1m\u2028PROMPT", "\x1b[1m\u2028PROMPT"},
	} {
		t.Run(name, func(t *testing.T) {
			added, ok := Find("call it", strings.Replace(c.seen, "PROMPT", "call it", 1))
			require.True(t, ok)
			_, line, _ := strings.Cut(added.Remedy(), "in the profile: ")
			var model struct{ Context []string }
			require.NoError(t, yaml.Unmarshal([]byte(line), &model))
			const prompt = "edit <now>2</now> of them"
			arrived := strings.Replace(c.later, "PROMPT", prompt, 1)
			for _, pattern := range model.Context {
				arrived = regexp.MustCompile(pattern).ReplaceAllLiteralString(arrived, "")
			}
			assert.Equal(t, prompt, arrived)
		})
	}
}

func TestAnAlteredPromptHasNoAddition(t *testing.T) {
	for _, c := range [][2]string{{"hello", "hello"}, {"hello", "<a>HELLO</a>"}, {"", "hello"}} {
		_, ok := Find(c[0], c[1])
		assert.False(t, ok, "%q", c)
	}
}
