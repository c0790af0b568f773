package reading

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"termarium/driver/screen"
)

const (
	markers    = ">›❯" // what clients put before a prompt and its echo
	maxPrompts = 64    // how many prompts a transcript is taken to show at most
	// A cue repeats a prompt if this many more bytes around it do so too. Fewer could be the client's own words.
	quoteContext = 10
	bareContext  = 3 // the same, where a whole prompt has its rows to itself
)

// isBorder reports whether a character is a box-drawing or block one, as borders, scroll bars and cursors are.
func isBorder(r rune) bool { return 0x2500 <= r && r <= 0x259f || r == '▲' || r == '▼' }

func isFrame(r rune) bool { return unicode.IsSpace(r) || isBorder(r) }

// isLayout reports whether a character may come or go when a client lays text out.
func isLayout(r rune) bool {
	return isFrame(r) || screen.Width(r) == 0 || r == '>' || r == '›' || r == '❯'
}

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// flatText is text without its layout, so that it reads the same however it is wrapped.
type flatText struct {
	text    string
	offsets []int // in the original, for each byte
}

func flatten(text string) flatText {
	var f flatText
	var kept []byte
	for i, r := range text {
		if !isLayout(r) {
			kept = utf8.AppendRune(kept, r)
			for len(f.offsets) < len(kept) {
				f.offsets = append(f.offsets, i)
			}
		}
	}
	f.text = string(kept)
	return f
}

func flat(text string) string {
	return strings.Map(func(r rune) rune {
		if isLayout(r) {
			return -1
		}
		return r
	}, text)
}

// Typing tells the reader of a prompt, so that its text on the screen is not taken for the client's cues.
func (r *Reader) Typing(prompt string) {
	if text := flat(prompt); !slices.Contains(r.prompts, text) {
		r.prompts = append(slices.Clone(r.prompts[max(len(r.prompts)-maxPrompts+1, 0):]), text)
	}
}

// quoted reports whether a match lies in a prompt's text: in the composer, in an echo, or repeated by the model.
func (v *View) quoted(m Match) bool {
	cue := flat(v.text[m.start:m.end])
	if cue == "" {
		return false
	}
	for _, prompt := range v.prompts {
		for at := strings.Index(prompt, cue); at >= 0; {
			if v.continues(m, prompt[:at], prompt[at+len(cue):]) {
				return true
			}
			next := strings.Index(prompt[at+1:], cue)
			if next < 0 {
				break
			}
			at += 1 + next
		}
	}
	return false
}

// continues reports whether the screen goes on around a match as a prompt does.
func (v *View) continues(m Match, before, after string) bool {
	f := v.flat()
	from, _ := slices.BinarySearch(f.offsets, m.start)
	to, _ := slices.BinarySearch(f.offsets, m.end)
	left, right := 0, 0
	for left < min(from, len(before)) && f.text[from-left-1] == before[len(before)-left-1] {
		left++
	}
	for right < min(len(f.text)-to, len(after)) && f.text[to+right] == after[right] {
		right++
	}
	fromStart, marked := left == len(before), v.afterMarker(f.offsets[from-left])
	endsRow := to+right == len(f.text) || strings.HasPrefix(f.text[to+right:], "…") ||
		v.rowAt(f.offsets[to+right]) != v.rowAt(f.offsets[to+right-1])
	startsRow := from == left || v.rowAt(f.offsets[from-left-1]) != v.rowAt(f.offsets[from-left])
	if fromStart && right == len(after) && startsRow && endsRow && left+right >= bareContext {
		return true
	}
	if left+right >= quoteContext {
		return marked || left == from || fromStart && left > 0 || left >= 4*quoteContext
	}
	return fromStart && marked && endsRow
}

// afterMarker reports whether only a prompt's marker stands before an offset on its row.
func (v *View) afterMarker(offset int) bool {
	y := v.rowAt(offset)
	prefix := strings.TrimFunc(v.text[v.offsets[y]:offset], isFrame)
	if i := slices.IndexFunc(v.starts, func(m Match) bool { return m.Last == y }); i >= 0 && prefix != "" {
		return flat(v.text[min(v.starts[i].end, offset):offset]) == ""
	}
	last, _ := utf8.DecodeLastRuneInString(prefix)
	return strings.ContainsRune(markers+":", last) && len(prefix) <= 12
}

func (v *View) quotedRow(y int) bool {
	start := v.offsets[y]
	if v.hasMarker(y) {
		start += v.markerEnd(y)
	}
	return v.quoted(Match{start: start, end: v.offsets[y] + len(v.Rows[y].Text)})
}
