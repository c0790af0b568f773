package infer

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

// key is one press, or one paste.
type key struct {
	name   string // as a profile has it; "text" for a character, "paste", or "other"
	text   string
	before moment // the screen on which it was pressed
}

func (k key) isArrow() bool {
	return k.name == "up" || k.name == "down" || k.name == "left" || k.name == "right"
}

// keyboard splits a terminal's input into keys.
type keyboard struct {
	keys    []key
	pasting bool
}

var (
	escapeSequence = regexp.MustCompile(`^\x1b(\[[0-?]*[ -/]*[@-~]|O[A-Z])`)
	arrows         = map[byte]string{'A': "up", 'B': "down", 'C': "right", 'D': "left"}
	controls       = map[rune]string{'\r': "enter", '\n': "enter", '\t': "tab", '\b': "backspace", 0x7f: "backspace", 0x1b: "esc"}
)

func (b *keyboard) press(input string, on moment) {
	for input != "" {
		if b.pasting {
			input = b.paste(input)
			continue
		}
		k, size := firstKey(input)
		k.before = on
		b.keys = append(b.keys, k)
		b.pasting = k.name == "paste"
		input = input[size:]
	}
}

// paste adds input to the open paste, whose closing bracket may come in parts, and returns what follows the paste.
func (b *keyboard) paste(input string) (rest string) {
	k := &b.keys[len(b.keys)-1]
	text, rest, closed := strings.Cut(k.text+input, pasteEnd)
	k.text = text
	if closed {
		k.text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
		b.pasting = false
	}
	return rest
}

func firstKey(input string) (k key, size int) {
	sequence := escapeSequence.FindString(input)
	r, size := utf8.DecodeRuneInString(input)
	switch {
	case sequence == pasteStart:
		return key{name: "paste"}, len(sequence)
	case len(sequence) == 3 && arrows[sequence[2]] != "":
		return key{name: arrows[sequence[2]]}, len(sequence)
	case sequence != "":
		return key{name: "other"}, len(sequence)
	case controls[r] != "":
		return key{name: controls[r]}, size
	case r >= 1 && r <= 26:
		return key{name: "ctrl+" + string('a'+r-1)}, size
	case r < ' ':
		return key{name: "other"}, size
	}
	return key{name: "text", text: string(r)}, size
}

// run is text that Enter followed: the keys that are left of it after any backspace, and that Enter.
type run struct {
	keys  []int
	enter int
}

func runs(keys []key) (found []run) {
	var open []int
	for i, k := range keys {
		switch {
		case k.name == "text" || k.name == "paste":
			open = append(open, i)
		case k.name == "backspace":
			open = open[:max(len(open)-1, 0)]
		case k.name == "enter" && len(open) > 0:
			found = append(found, run{open, i})
			open = nil
		default:
			open = nil
		}
	}
	return found
}

func textOf(keys []key, chosen []int) string {
	var text strings.Builder
	for _, i := range chosen {
		text.WriteString(keys[i].text)
	}
	return text.String()
}
