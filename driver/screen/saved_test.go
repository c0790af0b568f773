package screen

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSavedFrameReadsTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"a", "two words", " ", "日本", "e\u0301", "1-2 bold, 3", "\r\n"}
	styles := []string{"", "1", "2", "3;4", "7", "31", "48;5;215", "38;2;1;2;3", "38;2;0;0;0"}
	for range 200 {
		s := New(4, 30)
		for range 20 {
			fmt.Fprintf(s, "\x1b[%sm%s", styles[random.IntN(len(styles))], words[random.IntN(len(words))])
		}
		require.Equal(t, s.Frame().Rows, Parse(s.Frame().Save()).Rows, s.Frame().Save())
	}
}

func TestBrokenStyleNotesAreIgnored(t *testing.T) {
	const text = "one\n"
	for _, note := range []string{"9: 1-2 bold", "0: 1-2 bold", "x", "1: bold", "1: 5-2 bold", "1: 1-2 fg=#zz", "1: 2000-99999999 bold"} {
		require.Equal(t, Parse(text).Rows, Parse(text+styleNote+note).Rows, note)
	}
}
