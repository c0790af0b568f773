package mask

import (
	"bytes"
	"regexp"
	"sync"
)

var (
	pemHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`-----BEGIN[\sA-Z0-9]{0,40}PRIVATE\s*KEY(?:\s*BLOCK)?-----`)
	})
	pemToken = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:\\[nr])?(?:(-----END[\sA-Z0-9]{0,60}-----)|([A-Za-z0-9+/]+=*))`)
	})
)

// findPrivateKeys visits the markers and each line of a PEM private key, and nothing between them: the lines may be
// numbered, framed or the items of a JSON array, and the end may be cut off.
func findPrivateKeys(text []byte, visit func(from, to int)) {
	const reach = 400 // from one line of a key to the next, over a screen's padding and borders
	for _, header := range pemHeader().FindAllIndex(text, -1) {
		lines := 0
		var short span // the last line of a key is shorter than the others
		for at, last := header[1], header[1]; at-last < reach; {
			token := pemToken().FindSubmatchIndex(text[at:])
			if token == nil || at+token[0]-last >= reach {
				break
			}
			if token[2] >= 0 {
				if lines > 0 {
					visit(at+token[2], at+token[3])
				}
				break
			}
			word := span{at + token[4], at + token[5]}
			switch at = word.to; {
			case isKeyLine(text[word.from:word.to]):
				visit(word.from, word.to)
				lines, last, short = lines+1, at, span{}
			case lines > 0 && short == span{} && isLastLine(text[word.from:word.to]):
				short = word
			}
		}
		if lines > 0 {
			visit(header[0], header[1])
		}
		if short != (span{}) {
			visit(short.from, short.to)
		}
	}
}

func isKeyLine(word []byte) bool { return len(word) >= 20 && hasCapital(word) && !isHashOrMask(word) }

func isLastLine(word []byte) bool {
	return len(word) >= 4 && (hasCapital(word) || word[len(word)-1] == '=') && !isHashOrMask(word)
}

func hasCapital(word []byte) bool {
	return bytes.ContainsFunc(word, func(r rune) bool { return r >= 'A' && r <= 'Z' })
}
