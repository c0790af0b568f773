package trial

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
		texts = append(texts, strings.TrimRight(s.Text, "\n"))
	}
	assert.Equal(t, []string{"> hi", "⠙ busy 2s", "❯ yes\n  no", "  yes\n❯ no", "bye"}, texts)
}
