package mask

import "bytes"

const (
	pieceLength  = 8  // any piece of a secret that is this long is masked on a terminal
	prefixLength = 4  // and so is a beginning this long, where it was typed
	mostBetween  = 32 // words drawn elsewhere between two keys of a secret
)

// pieces marks what a terminal shows of a secret that it cut short, wrapped in a column, or redrew while it was typed.
func (s *search) pieces(v *view) {
	if len(s.seen) == 0 {
		return
	}
	pieces := map[string]bool{}
	for _, secret := range s.seen {
		for i := 0; i+pieceLength <= len(secret); i++ {
			pieces[secret[i:i+pieceLength]] = true
		}
	}
	for _, shown := range []*view{v, v.withoutGaps(lineBreak)} {
		for i := 0; i+pieceLength <= len(shown.text); i++ {
			if pieces[string(shown.text[i:i+pieceLength])] {
				s.mark(shown, i, i+pieceLength)
			}
		}
	}
	words := v.words()
	for _, secret := range s.seen {
		s.prefixes(v, words, []byte(secret[:min(pieceLength, len(secret))-1]))
	}
}

// prefixes marks the beginnings of a secret that are shorter than a piece, if the longest shows that it was being typed.
func (s *search) prefixes(v *view, words []span, longest []byte) {
	for n := len(longest); n >= prefixLength; n-- {
		found := false
		for _, w := range words {
			if bytes.HasSuffix(v.text[w.from:w.to], longest[:n]) {
				s.mark(v, w.to-n, w.to)
				found = true
			}
		}
		if !found {
			return
		}
	}
}

type span struct{ from, to int }

func (v *view) words() (words []span) {
	at := 0
	add := func(from, to int) {
		if from > at {
			words = append(words, span{at, from})
		}
		at = to
	}
	v.runs(add)
	add(len(v.text), len(v.text))
	return words
}

// scattered finds a secret that was echoed a few keys at a time while the client drew other things in between.
func (s *search) scattered(v *view) {
	if len(s.literals) == 0 {
		return
	}
	words := v.words()
	for _, l := range s.literals {
		if len(l.dense) < pieceLength {
			continue
		}
		for i, w := range words {
			for from := max(w.from, w.to-len(l.dense)+1); from < w.to; from++ {
				if v.text[from] != l.dense[0] || !bytes.HasPrefix(l.dense, v.text[from:w.to]) {
					continue
				}
				if rest := follow(v.text, words[i+1:], l.dense[w.to-from:]); rest != nil {
					s.found = append(s.found, l.secret)
					for _, piece := range append(rest, span{from, w.to}) {
						s.mark(v, piece.from, piece.to)
					}
				}
			}
		}
	}
}

// follow returns the words that spell rest, or nil if there are none.
func follow(text []byte, words []span, rest []byte) (spelt []span) {
	between := 0
	for _, w := range words {
		w.to = min(w.to, w.from+len(rest))
		if bytes.HasPrefix(rest, text[w.from:w.to]) {
			spelt, rest, between = append(spelt, w), rest[w.to-w.from:], 0
		} else if between++; between > mostBetween {
			break
		}
		if len(rest) == 0 {
			return spelt
		}
	}
	return nil
}
