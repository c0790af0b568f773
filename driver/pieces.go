package driver

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"termarium/clients"
	"termarium/driver/screen"
)

// pieceRows is a height that any composer shows at once.
const pieceRows = 3

// pieceEnd returns the end of the piece that begins at from, and fills about so many rows. It ends on a character that
// can be seen, and the next piece starts with no mark that belongs to it.
func pieceEnd(text string, from, rows, cols int) int {
	cols = cols * 3 / 4 // for borders, and for words that move to the next row
	cells, previous := 0, ' '
	for i, r := range text[from:] {
		startsCluster := previous != '\u200d' && (r < utf8.RuneSelf || unicode.IsLetter(r) || cells > rows*cols+cols/2)
		if cells >= rows*cols && startsCluster && !unicode.IsSpace(previous) && strings.TrimSpace(text[from+i:]) != "" {
			return from + i
		}
		if cells, previous = cells+screen.Width(r), r; r == '\n' {
			cells += cols - cells%cols
		}
	}
	return len(text)
}

// unfolded returns the length of the longest start of a piece that is within a client's limits, if it has any.
func unfolded(piece string, limits *clients.Pieces) int {
	chars, breaks := 0, 0
	for i, r := range piece {
		if chars++; r == '\n' {
			breaks++
		}
		if limits != nil && (chars > limits.Chars || breaks > limits.Breaks) {
			return i
		}
	}
	return len(piece)
}
