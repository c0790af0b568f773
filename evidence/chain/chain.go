// Package chain links JSON Lines so that each holds the SHA-256 of the line before it, line end included.
package chain

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

// Link is embedded in each line's struct.
type Link struct {
	Seq  int    `json:"seq"`  // from 1
	Prev string `json:"prev"` // all zeros in the first line
}

func (l *Link) link() *Link { return l }

// Linked is a pointer to a struct that embeds Link.
type Linked interface{ link() *Link }

// Head is the end of a chain. The zero Head is that of an empty one.
type Head struct {
	Lines int
	Hash  string // of the last line
}

func (h Head) next() Link {
	if h.Lines == 0 {
		return Link{1, strings.Repeat("0", 2*sha256.Size)}
	}
	return Link{h.Lines + 1, h.Hash}
}

// Encode links v to the chain and returns its line, with the head that the chain has once the line is written.
func (h Head) Encode(v Linked) ([]byte, Head, error) {
	*v.link() = h.next()
	line, err := json.Marshal(v)
	line = append(line, '\n')
	return line, Head{h.Lines + 1, Hash(line)}, err
}

// Decode reads the chain's next line into v, checks its link, and returns the new head.
func (h Head) Decode(line []byte, v Linked) (Head, error) {
	if err := json.Unmarshal(line, v); err != nil {
		return h, fmt.Errorf("the line is not a valid entry: %w", err)
	}
	if *v.link() != h.next() {
		return h, fmt.Errorf("the chain is broken: this line does not follow from line %d", h.Lines)
	}
	return Head{h.Lines + 1, Hash(line)}, nil
}

// Hash returns the SHA-256 of data in hexadecimal.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
