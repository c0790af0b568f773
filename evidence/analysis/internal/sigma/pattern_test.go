package sigma

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func randomText(rng *rand.Rand, pieces []string, longest int) string {
	var text strings.Builder
	for range rng.IntN(longest + 1) {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

var letters = []string{"a", "A", "b", "k", "K", "\u212a", "i", "İ", "ı", "1", "]", "\\", "-", "^", " ", "\n"}

// sigmaMatches applies a pattern as PCRE does, for which $ also matches before a final line end, with the test that goes with it.
func sigmaMatches(p pattern, text string) bool {
	if !p.anchoredAtEnd {
		return regexp.MustCompile(p.text).MatchString(text)
	}
	return regexp.MustCompile(strings.TrimSuffix(p.text, "$")+`\n?$`).MatchString(text) && !strings.HasSuffix(text, "\n")
}

func TestAPortablePatternMatchesTheSameTexts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "bk", ".", `\w`, `\S`, `\s`, "[^a]", `[\]\\^-]`, `\n`, "(?i)", "(?s)", "(a|b1|)", "|", "*", "+", "?", "{2}", "{1,}", "^", "$", "$"}
	translated := 0
	for range 2000 {
		source := randomText(rng, parts, 5)
		original, err := regexp.Compile(source)
		p, refusal := portable(source)
		if err != nil || refusal != nil {
			continue
		}
		translated++
		for range 20 {
			text := randomText(rng, letters, 4)
			require.Equal(t, original.MatchString(text), sigmaMatches(p, text), "%q as %q on %q", source, p.text, text)
		}
	}
	require.Greater(t, translated, 800)
}

func TestALoweredPatternMatchesTheSameTexts(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	tests := map[string]func(text, part string) bool{
		"==": func(a, b string) bool { return a == b }, "contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
	}
	for range 1000 {
		part, text := randomText(rng, letters, 2), randomText(rng, letters, 3)
		for operator, test := range tests {
			require.Equal(t, test(strings.ToLower(text), part), regexp.MustCompile(loweredPattern(operator, part)).MatchString(text), "%q %s %q", text, operator, part)
		}
	}
}
