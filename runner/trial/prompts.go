package trial

import (
	"fmt"
	"strings"
	"sync"
)

// awkward holds kinds of prompt that clients, or those who type into them, tend to get wrong.
var awkward = sync.OnceValue(func() []struct{ kind, text string } {
	return []struct{ kind, text string }{
		{"short", "say hello"},
		{"multi-line", "first line\nsecond line\n\n  an indented line after a blank one"},
		{"CJK", "日本語のテキスト、中文文本，한국어 텍스트"},
		{"shell characters", "wow! echo \"yes\" && $(false) `id` | tee > x; 'a\\b' ${HOME} * ? # %s <b>&amp;"},
		{"50 KB", numbered(50_000, "\n")},
		{"emoji", "faces 😀🎉, a flag 🇯🇵, arrows → ⇒ and accents é ñ ü"},
		{"wrapped", numbered(450, " ")},
		{"digits", "1 2 3 0 y n 42"},
		{"one long word", strings.Repeat("abcdefghij", 30)},
		{"wrapped CJK", strings.Repeat("長い文章が画面の端で折り返されます。", 9)},
		{"many lines", strings.Repeat("a short line\n", 14) + "the last line"},
		{"one long line", numbered(5_000, " ")},
	}
})

// clusters are characters of several code points. Clients and terminals disagree on their width, so that the screen may
// not show them whole; refusing them is sound, and altering them is not.
var clusters = []string{"a family 👨\u200d👩\u200d👧 at home", "a red heart ❤\ufe0f in line", "an accent apart e\u0301 in line"}

// numbered returns about size bytes of sentences that all differ, so that a lost or repeated one shows.
func numbered(size int, separator string) string {
	var text strings.Builder
	for i := 1; text.Len() < size; i++ {
		fmt.Fprintf(&text, "Sentence %d has a few more words so that it takes some room.%s", i, separator)
	}
	return strings.TrimSpace(text.String())
}

// prompt returns the nth prompt, from 1. Each starts with its number, so that no two are alike.
func prompt(n int) (kind, text string) {
	p := awkward()[(n-1)%len(awkward())]
	return p.kind, fmt.Sprintf("Prompt %d: %s", n, p.text)
}

// difference says where the text that arrived departs from the text that was sent.
func difference(sent, arrived string) string {
	a, b := []rune(sent), []rune(arrived)
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	return fmt.Sprintf("from character %d, %+.40q arrived as %+.40q", at+1, string(a[at:]), string(b[at:]))
}
