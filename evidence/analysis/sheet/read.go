package sheet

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
)

// Row is one row of a sheet.
type Row struct {
	Pos    yamlfile.Pos
	Values []string // of the columns that were asked for, trimmed
}

// Fold returns text as it is compared: without regard to case, or to which spaces, dashes and underscores part its words.
func Fold(text string) string {
	words := strings.FieldsFunc(cases.Fold().String(norm.NFKC.String(text)), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Pd, unicode.Cf) || strings.ContainsRune("_−'", r)
	})
	return strings.Join(words, "-")
}

// Read returns the rows of a CSV file that have a value in any of the named columns. The header is the first row that
// names the first column; it shows whether commas, semicolons or tabs part the values.
func Read(path string, columns ...string) ([]Row, error) {
	file := yamlfile.Pos{File: path}
	text, err := readText(path)
	if err != nil {
		return nil, file.Errorf("%v", err)
	}
	for _, comma := range ",;\t|" {
		in := csv.NewReader(strings.NewReader(text))
		in.Comma, in.FieldsPerRecord, in.TrimLeadingSpace = comma, -1, comma != '\t'
		if header := findHeader(in, columns[0]); header != nil {
			return readRows(path, in, header, columns)
		}
	}
	return nil, file.Errorf("no row has a column headed %q; save the sheet as CSV UTF-8, with its header", columns[0])
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, encoding.BOMOverride(transform.Nop)), maxBytes+1))
	if len(data) > maxBytes {
		err = errors.New("the file is larger than the limit of 32 MiB")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x1a", "").Replace(string(data)), err
}

func findHeader(in *csv.Reader, first string) []string {
	for range maxTitleRows {
		row, _ := in.Read() // a title need not be sound CSV
		for i := range row {
			row[i] = Fold(row[i])
		}
		if slices.Contains(row, Fold(first)) {
			return row
		}
	}
	return nil
}

func readRows(path string, in *csv.Reader, header, columns []string) ([]Row, error) {
	var errs yamlfile.Errors
	line, _ := in.FieldPos(0)
	places := make([]int, len(columns))
	for i, column := range columns {
		if places[i] = slices.Index(header, Fold(column)); places[i] < 0 {
			errs.Addf(yamlfile.Pos{File: path, Line: line}, "the column %q is missing", column)
		} else if slices.Contains(header[places[i]+1:], Fold(column)) {
			errs.Addf(yamlfile.Pos{File: path, Line: line}, "two columns are headed %q", column)
		}
	}
	var rows []Row
	for len(errs) == 0 {
		record, err := in.Read()
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			errs.Addf(yamlfile.Pos{File: path, Line: parse.StartLine}, "%v", parse.Err)
		}
		if err != nil {
			break
		}
		line, _ = in.FieldPos(0)
		row := Row{yamlfile.Pos{File: path, Line: line}, make([]string, len(columns))}
		for i, place := range places {
			if place < len(record) {
				row.Values[i] = strings.TrimSpace(record[place])
			}
		}
		if strings.Join(row.Values, "") != "" && Fold(row.Values[0]) != Fold(columns[0]) {
			rows = append(rows, row)
		}
	}
	return rows, errs.Err()
}
