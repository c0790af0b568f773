// Package mask finds secrets in evidence and writes over them: values that the caller names, and keys of well-known
// formats. A mask is as long as what it covers and consists of the letter X, so JSON, YAML and recordings keep their shape.
package mask

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// MinLength is the fewest characters, spaces aside, of a value that can be masked without hitting ordinary text.
const MinLength = 6

// guessableBelow is the length under which a secret counts as short: someone may find it by trying values against a hash.
const guessableBelow = 32

// Secret is a value to mask. Errors give its name and never its value.
type Secret struct{ Name, Value string }

// Masker masks a fixed set of secrets. It is safe for concurrent use. The zero Masker knows only the key formats.
type Masker struct {
	literals []literal
	seen     []string // secrets of which a terminal may show pieces
	madeUp   []string // keys of well-known formats that are no secrets
}

// literal is one spelling of a secret.
type literal struct {
	secret string
	text   []byte
	dense  []byte // without spaces and borders
}

func newLiteral(secret, spelling string) literal {
	return literal{secret, []byte(spelling), dense([]byte(spelling))}
}

// New returns a masker for the secrets and for the well-known key formats.
func New(secrets ...Secret) (*Masker, error) {
	m := &Masker{}
	for _, secret := range secrets {
		if utf8.RuneCount(dense([]byte(secret.Value))) < MinLength {
			return nil, fmt.Errorf("the secret %s has fewer than %d characters, so masking it would also change ordinary text", secret.Name, MinLength)
		}
		value := strings.TrimSpace(secret.Value)
		for _, spelling := range spellings(value) {
			m.literals = append(m.literals, newLiteral(value, spelling))
		}
	}
	return m, nil
}

// spellings returns a value as it is, as YAML, the shell and CSV quote it, and as it reads at each offset in Base64.
func spellings(value string) []string {
	all := []string{value, strings.ReplaceAll(value, "'", "''"), strings.ReplaceAll(value, "'", `'\''`), strings.ReplaceAll(value, `"`, `""`)}
	for skip := range 3 {
		if whole := (len(value) - skip) / 3 * 3; whole >= 9 {
			all = append(all, base64.StdEncoding.EncodeToString([]byte(value[skip:skip+whole])))
		}
	}
	return slices.Compact(all)
}

// Knowing returns a masker that also masks these secrets, which Scan found, and pieces of them in screens and recordings.
// A client that redraws its input after each key leaves every prefix of a secret in the recording.
func (m *Masker) Knowing(seen []string) *Masker {
	known := &Masker{literals: slices.Clone(m.literals), madeUp: m.madeUp}
	for _, secret := range seen {
		if !slices.ContainsFunc(known.literals, func(l literal) bool { return l.secret == secret }) {
			if len(secret) < 2*pieceLength || strings.HasPrefix(secret, "-----") {
				continue // the last line or a marker of a PEM key, which other text may hold too
			}
			known.literals = append(known.literals, newLiteral(secret, secret))
		}
		if !slices.Contains(known.seen, secret) {
			known.seen = append(known.seen, secret)
		}
	}
	return known
}

// Sparing returns a masker that leaves these keys of well-known formats as they are, unless they were declared.
func (m *Masker) Sparing(madeUp []string) *Masker {
	return &Masker{literals: m.literals, seen: m.seen, madeUp: madeUp}
}

// Declared returns the secrets that the masker was given.
func (m *Masker) Declared() []string {
	var secrets []string
	for _, l := range m.literals {
		secrets = append(secrets, l.secret)
	}
	return slices.Compact(secrets)
}

// Guessable reports whether one of the secrets that a search found is a short one. A key of a well-known format is not.
func (m *Masker) Guessable(found []string) bool {
	return slices.ContainsFunc(m.literals, func(l literal) bool {
		return utf8.RuneCountInString(l.secret) < guessableBelow && slices.Contains(found, l.secret)
	})
}

// Find returns the secrets that text holds.
func (m *Masker) Find(text string) []string { return m.search([]byte(text), plain).found }

// String returns text with its secrets masked.
func (m *Masker) String(text string) string {
	in := []byte(text)
	out := bytes.Clone(in)
	m.cover(out, in, plain)
	return string(out)
}

// cover masks in out, which is as long as in, the secrets that in holds. A mask can uncover a match that overlapped
// another, so it looks again at the result.
func (m *Masker) cover(out, in []byte, k kind) {
	for range 4 {
		s := m.search(in, k)
		if s.marks == nil {
			return
		}
		s.apply(out)
		in = bytes.Clone(out)
	}
}
