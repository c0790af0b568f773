package plans

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAPassedResultStaysTextInAShell(t *testing.T) {
	places := []string{`RESULT`, `'RESULT'`, `"RESULT"`, `"$(printf %s RESULT)"`, `"$(printf %s "RESULT")"`, `''""RESULT`, `"$(true ')' "(")RESULT"`, `"$(: \" \')RESULT"`}
	action := Action{Shell: `printf '%s|' ` + strings.Join(places, " "), Pass: &Pass{As: "RESULT"}}
	pieces := rapid.SampledFrom([]string{"'", `"`, `\`, "$x", "$(echo no)", "`echo no`", " ", "\n", ";", "*", ")", "#", "a", "é", "RESULT"})
	rapid.Check(t, func(t *rapid.T) {
		result := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "result"), "") + "."
		filled, err := action.Passing(result)
		require.NoError(t, err)
		out, err := exec.Command("sh", "-c", filled.Shell).Output()
		require.NoError(t, err, filled.Shell)
		require.Equal(t, strings.Repeat(result+"|", len(places)), string(out), filled.Shell)
	})
}
