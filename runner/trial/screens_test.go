package trial

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/driver/screen"
)

func TestSavedScreensAreTheDistinctOnesThatStayed(t *testing.T) {
	cast := `{"version":2,"width":20,"height":2}
[0.0,"o","\u001b[2J\u001b[H> h"]
[0.1,"o","\u001b[2J\u001b[H> hi"]
[1.0,"o","\u001b[2J\u001b[H⠋ busy 1s"]
[1.3,"o","\u001b[2J\u001b[H⠙ busy 2s"]
[1.6,"o","\u001b[2J\u001b[H❯ yes\r\n  no"]
[3.0,"o","\u001b[2J\u001b[H  yes\r\n❯ no"]
[4.0,"o","\u001b[2J\u001b[H> hi"]
[5.0,"o","\u001b[2J\u001b[Hbye"]
`
	screens, err := saveScreens(strings.NewReader(cast), t.TempDir())
	require.NoError(t, err)
	var texts []string
	for _, s := range screens {
		assert.FileExists(t, s.File)
		texts = append(texts, strings.TrimRight(strings.Join(screen.Parse(s.Text).Lines(), "\n"), "\n"))
	}
	assert.Equal(t, []string{"> hi", "⠙ busy 2s", "❯ yes\n  no", "  yes\n❯ no", "bye"}, texts)
}

func TestAHighlightThatMovesIsANewScreenAndAShimmerIsNot(t *testing.T) {
	cast := `{"version":2,"width":20,"height":2}
[0.0,"o","\r\u001b[31mYes\u001b[m  No"]
[1.0,"o","\rYes  \u001b[31mNo\u001b[m"]
[2.0,"o","\r\u001b[31mYes\u001b[m  No"]
[3.0,"o","\r\u001b[1mW\u001b[morking"]
[3.3,"o","\rW\u001b[1mo\u001b[mrking"]
[3.6,"o","\rWo\u001b[1mr\u001b[mking"]
[3.9,"o","\rWor\u001b[1mk\u001b[ming"]
[4.2,"o","\r\u001b[K"]
`
	screens, err := saveScreens(strings.NewReader(cast), t.TempDir())
	require.NoError(t, err)
	var styled []string
	for _, s := range screens {
		for _, run := range screen.Parse(s.Text).Rows[0].Runs {
			if run.Style != (screen.Style{}) {
				styled = append(styled, run.Text)
			}
		}
	}
	assert.Equal(t, []string{"Yes", "No", "o"}, styled)
}
