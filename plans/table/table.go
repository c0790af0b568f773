// Package table reads CSV and TSV as spreadsheets, scripts and people write them.
package table

import (
	"encoding/csv"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"termarium/clients/yamlfile"
)

const (
	maxBytes     = 32 << 20
	maxTitleRows = 50
	separators   = ",;\t|"
	dosFileEnd   = "\x1a"
)

// Row is one row of a table, which may have more or fewer cells than the header.
type Row struct {
	Pos   yamlfile.Pos
	Cells []string
}

// Fold returns text as it is compared: without regard to case, or to which spaces, dashes and underscores part its words.
func Fold(text string) string {
	words := strings.FieldsFunc(cases.Fold().String(norm.NFKC.String(text)), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Pd, unicode.Cf) || strings.ContainsRune("_−'", r)
	})
	return strings.Join(words, "-")
}

// Text returns a file's text, decoded as its byte-order mark says, with \n for each line end.
func Text(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, encoding.BOMOverride(transform.Nop)), maxBytes+1))
	if len(data) > maxBytes {
		err = errors.New("the file is larger than the limit of 32 MiB")
	}
	text := strings.ReplaceAll(strings.TrimRight(string(data), dosFileEnd), "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n"), err
}

// Parse returns the header, with its cells folded, and the rows below it that are not blank. The header is the first row
// that names the key column. It shows which separator parts the cells, and whether spaces are put around that. Only
// then is a cell trimmed, unless it is in quotes. The name is used in errors.
func Parse(name, text, key string) (header Row, rows []Row, err error) {
	r, header := findHeader(name, text, Fold(key))
	if r == nil {
		return Row{}, nil, yamlfile.Pos{File: name}.Errorf("no row has a column headed %q; save the sheet as CSV UTF-8, with its header", key)
	}
	for {
		row, err := r.next()
		if errors.Is(err, io.EOF) {
			return header, rows, nil
		} else if err != nil {
			return header, rows, err
		}
		if slices.ContainsFunc(row.Cells, func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
			rows = append(rows, row)
		}
	}
}

// findHeader returns the header and a reader of the rows below it, or nil.
func findHeader(name, text, key string) (*reader, Row) {
	starts := []int{0}
	for line := range strings.Lines(text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	// Each line gets a reader of its own, since a title need not be sound CSV.
	for above := range min(maxTitleRows, len(starts)-1) {
		for _, separator := range separators {
			r := &reader{name: name, text: text, starts: starts, above: above}
			r.begin(separator, true)
			header, err := r.next()
			for i, cell := range header.Cells {
				header.Cells[i] = Fold(cell)
			}
			if err == nil && header.Pos.Line == above+1 && slices.Contains(header.Cells, key) {
				r.begin(separator, isPadded(text[starts[above]:starts[above+1]], string(separator)))
				_, _ = r.in.Read() // the header again
				return r, header
			}
		}
	}
	return nil, Row{}
}

// isPadded reports whether a header has a space beside each of its separators, as in `id, prompt`.
func isPadded(line, separator string) bool {
	line = strings.TrimRight(line, separator+" \n")
	count := strings.Count(line, separator)
	return count > 0 && (strings.Count(line, separator+" ") == count || strings.Count(line, " "+separator) == count)
}

// reader reads the rows of text that lie below some lines.
type reader struct {
	name, text string
	starts     []int // of each line in text
	above      int   // lines to pass over
	in         *csv.Reader
	padded     bool
}

func (r *reader) begin(separator rune, padded bool) {
	r.padded = padded
	r.in = csv.NewReader(strings.NewReader(r.text[r.starts[r.above]:]))
	r.in.Comma = separator
	r.in.FieldsPerRecord = -1
	r.in.TrimLeadingSpace = padded && separator != '\t'
	r.in.LazyQuotes = true // for a cell such as: echo "hi". next refuses the rest of what this lets through
}

func (r *reader) next() (Row, error) {
	cells, err := r.in.Read()
	if err != nil {
		return Row{}, err
	}
	first, _ := r.in.FieldPos(0)
	for i, cell := range cells {
		line, column := r.in.FieldPos(i)
		written := r.text[r.starts[r.above+line-1]+column-1:]
		pos := yamlfile.Pos{File: r.name, Line: r.above + line}
		quoted := strings.HasPrefix(written, `"`)
		switch {
		case quoted && !strings.HasPrefix(written[1:], strings.ReplaceAll(cell, `"`, `""`)+`"`):
			return Row{}, pos.Errorf(`a cell that starts with " must end with ", and each " within it must be doubled`)
		case !quoted && strings.HasPrefix(strings.TrimLeft(cell, " "), `"`):
			return Row{}, pos.Errorf(`a space stands before the " that opens a cell; remove it, or put the whole cell in quotes`)
		case !quoted && r.padded:
			cells[i] = strings.TrimSpace(cell)
		}
	}
	return Row{yamlfile.Pos{File: r.name, Line: r.above + first}, cells}, nil
}
