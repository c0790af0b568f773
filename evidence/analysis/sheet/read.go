package sheet

import (
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/plans/table"
)

// Row is one row of a sheet.
type Row struct {
	Pos    yamlfile.Pos
	Values []string // of the columns that were asked for, trimmed
}

// Fold returns text as it is compared: without regard to case, or to which spaces, dashes and underscores part its words.
func Fold(text string) string { return table.Fold(text) }

// Read returns the rows of a CSV file that have a value in any of the named columns. The header is the first row that
// names the first column; it shows whether commas, semicolons or tabs part the values.
func Read(path string, columns ...string) ([]Row, error) {
	header, all, err := parse(path, columns[0])
	if err != nil {
		return nil, err
	}
	places, err := findColumns(header, columns)
	if err != nil {
		return nil, err
	}
	var rows []Row
	for _, written := range all {
		row := Row{written.Pos, make([]string, len(columns))}
		for i, place := range places {
			if place < len(written.Cells) {
				row.Values[i] = strings.TrimSpace(written.Cells[place])
			}
		}
		if strings.Join(row.Values, "") != "" && Fold(row.Values[0]) != Fold(columns[0]) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// Columns returns the folded headings of a CSV file, whose header is the first row that names the key column.
func Columns(path, key string) ([]string, error) {
	header, _, err := parse(path, key)
	return header.Cells, err
}

func parse(path, key string) (table.Row, []table.Row, error) {
	text, err := table.Text(path)
	if err != nil {
		return table.Row{}, nil, yamlfile.Pos{File: path}.Errorf("%v", err)
	}
	return table.Parse(path, text, key)
}

func findColumns(header table.Row, columns []string) ([]int, error) {
	var errs yamlfile.Errors
	places := make([]int, len(columns))
	for i, column := range columns {
		if places[i] = slices.Index(header.Cells, Fold(column)); places[i] < 0 {
			errs.Addf(header.Pos, "the column %q is missing", column)
		} else if slices.Contains(header.Cells[places[i]+1:], Fold(column)) {
			errs.Addf(header.Pos, "two columns are headed %q", column)
		}
	}
	return places, errs.Err()
}
