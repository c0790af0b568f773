package clients

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"termarium/clients/yamlfile"
)

// Key is one key press: a single character, a name such as enter or shift+tab, or ctrl+ or alt+ before a letter.
type Key string

var namedKeys = map[string]string{
	"enter": "\r", "tab": "\t", "shift+tab": "\x1b[Z", "esc": "\x1b", "escape": "\x1b", "space": " ",
	"backspace": "\x7f", "delete": "\x1b[3~", "insert": "\x1b[2~", "alt+enter": "\x1b\r",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "home": "\x1b[H", "end": "\x1b[F",
	"pageup": "\x1b[5~", "pagedown": "\x1b[6~",
	"f1": "\x1bOP", "f2": "\x1bOQ", "f3": "\x1bOR", "f4": "\x1bOS", "f5": "\x1b[15~", "f6": "\x1b[17~",
	"f7": "\x1b[18~", "f8": "\x1b[19~", "f9": "\x1b[20~", "f10": "\x1b[21~", "f11": "\x1b[23~", "f12": "\x1b[24~",
}

// UnmarshalText refuses a name that is no key.
func (k *Key) UnmarshalText(text []byte) error {
	if *k = Key(text); k.Bytes(false) == "" {
		return yamlfile.Unknown("key", string(text), append(slices.Sorted(maps.Keys(namedKeys)), "ctrl+c", "alt+x"))
	}
	return nil
}

// Bytes returns what xterm sends for the key, or nothing if it is no key. A client can ask for application cursor keys.
func (k Key) Bytes(applicationCursor bool) string {
	if r, size := utf8.DecodeRuneInString(string(k)); size == len(k) && r != utf8.RuneError && !unicode.IsControl(r) {
		return string(k)
	}
	name := strings.ToLower(string(k))
	if sent, ok := namedKeys[name]; ok {
		if applicationCursor && len(sent) == 3 && strings.ContainsAny(sent[2:], "ABCDHF") {
			return "\x1bO" + sent[2:]
		}
		return sent
	}
	if modifier, letter, _ := strings.Cut(name, "+"); len(letter) == 1 && letter >= "a" && letter <= "z" {
		switch modifier {
		case "ctrl":
			return string(rune(letter[0] - 'a' + 1))
		case "alt":
			return "\x1b" + letter
		}
	}
	return ""
}
