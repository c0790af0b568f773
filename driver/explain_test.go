package driver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/event"
)

const idleScreen = "> typed\n──────────\n? for help\n"

func TestExplainSaysWhichPartOfARuleFails(t *testing.T) {
	ready := func(cue string) []string { return []string{`'\? for help'`, "{match: for help, " + cue + "}"} }
	for _, c := range []struct {
		edits        []string
		screen, miss string
	}{
		{nil, "> typed\n? for help\n", "screen.composer.start matches row 1, but screen.composer.end matches no row below it"},
		{nil, askTool + "\n* 1. Yes, once\n", "dialogs[0].match matches row 1, but dialogs[0].selected matches no row below it"},
		{ready("within: 1"), idleScreen + "status\n", "screen.ready matches the text of row 3, but not within the last 1 rows with text"},
		{ready("columns: 5-"), idleScreen, "screen.ready matches the text of row 3, but not in its columns"},
		{ready("style: bold"), idleScreen, "screen.ready matches the text of row 3, but not in the style bold"},
		{ready("style: bold, columns: 3-10"), idleScreen + "\fStyles of row 3: 3-10 bold fg=#010203\n", ""},
	} {
		e := Explain(profile(t, c.edits...), c.screen)
		assert.Equal(t, c.miss, strings.Join(e.Misses, "\n"))
		assert.Equal(t, c.miss == "", e.State == "ready", c.miss)
	}
}

func TestExplainGivesTheComposerAndTheKeys(t *testing.T) {
	p := profile(t)
	assert.Equal(t, new("typed"), Explain(p, idleScreen).Composer)
	assert.Equal(t, new(""), Explain(p, idleScreen+"\fStyles of row 1: 3-7 dim\n").Composer)
	assert.Equal(t, map[string]string{"once": "up, enter", "always": "enter", "deny": "down, enter"},
		Explain(p, askTool+"\n  1. Yes, once\n❯ 2. Yes, always\n  3. No\n").Keys)
}

func TestMangledPromptSaysWhatTheComposerHeld(t *testing.T) {
	long := strings.Repeat("abcdefghi ", 30)
	for name, c := range map[string]struct {
		frame        func(row string) string
		prompt, want string
	}{
		"altered": {strings.ToUpper, "hi there", `the composer held "HI THERE"`},
		"grey":    {func(row string) string { return "\x1b[90m" + row + "\x1b[m" }, "hi", `hihihi", which reads as a hint`},
		"far in":  {func(row string) string { return strings.Replace(row, "end", "END", 1) }, long + "end", `abcdefghi END"`},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, &fake{frame: c.frame}, nil, func(r *rig) {
				err := r.prompt(c.prompt)
				r.failed(err, event.PromptMangled)
				require.ErrorContains(r, err, c.want)
				assert.Less(r, len(err.Error()), 300)
			})
		})
	}
}

func TestGreyInput(t *testing.T) {
	f := &fake{hint: "Ask me", frame: func(row string) string { return "\x1b[90m" + row + "\x1b[m" }}
	onFakeClock(t, f, []string{"composer: {", "composer: {grey_input: true, strip: Ask me, "}, func(r *rig) {
		require.NoError(r, r.prompt("hi"))
		assert.Equal(r, []string{"hi"}, f.submitted)
	})
}

func TestSidebar(t *testing.T) {
	for _, columns := range []string{"last 14", "47-60", "47-"} {
		f := &fake{frame: func(row string) string { return row + "\x1b[47GContext 12%" }}
		edits := []string{"dialogs:", fmt.Sprintf("  sidebar: {when: 'Context \\d', columns: %s}\ndialogs:", columns)}
		onFakeClock(t, f, edits, func(r *rig) {
			const prompt = "日本語 and a second row that is long enough to wrap"
			require.NoError(r, r.prompt(prompt))
			assert.Equal(r, []string{prompt}, f.submitted)

			var inSidebar clients.Pattern
			require.NoError(r, yamlfile.Unmarshal("expect", []byte("Context 12%"), &inSidebar))
			require.NoError(r, r.Expect(r.Context(), inSidebar, second))
			assert.Contains(r, r.Snapshot(), "Context 12%")
			assert.Equal(r, new(""), Explain(r.cfg.Profile, r.Snapshot()).Composer)
		})
	}
}

func TestKeysForLooksAndAnswersAreChecked(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`'\? for help'`, "{match: x, style: blod}", `did you mean "bold"`},
		{`'\? for help'`, "{match: x, style: fg=red}", `unknown style "fg=red"`},
		{`'\? for help'`, "{match: x, columns: 80}", "expected columns such as"},
		{`'\? for help'`, "{match: x, columns: 9-3}", "holds no column"},
		{`'\? for help'`, "{match: x, columns: 0-3}", "holds no column"},
		{toolRule, "options: {deny: No}", `"selected" is missing`},
		{toolRule, "options: {once: {label: Y, type: y}, deny: No}", "each need type"},
		{toolRule, `options: {once: {label: Y, type: "y\r"}}`, "type must be one line"},
		{toolRule, "options: {once: {label: Y, type: y, keys: [enter]}}", "type or keys, not both"},
		{"deny: '^No'}", "deny: {label: No, type: n}}", "type is for a dialog with no highlight"},
	} {
		err := yamlfile.Unmarshal("fake.yaml", []byte(strings.Replace(plainProfile, c.from, c.to, 1)), new(clients.Profile))
		require.ErrorContains(t, err, c.want)
		assert.Regexp(t, `^fake.yaml:\d+`, err)
	}
}
