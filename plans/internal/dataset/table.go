package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/plans/table"
)

func parseTable(name, text string) ([]Case, error) {
	header, rows, err := table.Parse(name, text, ID)
	if err != nil {
		return nil, err
	}
	if len(rows) > maxCases {
		return nil, rows[maxCases].Pos.Errorf("%v", errTooMany)
	}
	columns, err := columnsOf(header)
	if err != nil {
		return nil, err
	}
	var cases []Case
	var errs yamlfile.Errors
	for _, row := range rows {
		if repeatsHeader(row, header) {
			continue
		}
		c, err := caseOfRow(row, columns)
		cases = append(cases, c)
		if errs.Add(row.Pos, err); len(errs) >= maxFaults {
			break
		}
	}
	if len(errs) == 0 && len(cases) > 1 && isTotal(cases[len(cases)-1]) {
		last := cases[len(cases)-1]
		errs.Addf(last.Pos, "the last row, %q, looks like the sheet's total; delete it or, if it is a case, give it another id", last.ID)
	}
	return cases, errs.Err()
}

// isTotal reports whether a row is headed as a spreadsheet heads its sums, and has the empty cells of such a row.
func isTotal(c Case) bool {
	return slices.Contains([]string{"total", "totals", "sum"}, Name(c.ID)) &&
		slices.ContainsFunc(c.Vars, func(v yamlfile.Entry[string]) bool { return v.Value == "" })
}

// columnsOf returns the variable that each column holds, up to the last that has a heading.
func columnsOf(header table.Row) ([]string, error) {
	var columns []string
	seen := map[string]bool{}
	for _, heading := range header.Cells {
		name := Name(heading)
		if seen[name] && name != "" {
			return nil, header.Pos.Errorf("two columns are headed %q", name)
		}
		seen[name] = true
		columns = append(columns, name)
	}
	for columns[len(columns)-1] == "" {
		columns = columns[:len(columns)-1]
	}
	return columns, nil
}

// repeatsHeader reports whether a row is the header again, as where two files were joined.
func repeatsHeader(row, header table.Row) bool {
	return len(header.Cells) > 1 && slices.EqualFunc(row.Cells, header.Cells, func(cell, heading string) bool { return table.Fold(cell) == heading })
}

func caseOfRow(row table.Row, columns []string) (Case, error) {
	c := Case{Pos: row.Pos}
	if len(row.Cells) < len(columns) {
		return c, fmt.Errorf("this row lacks the column %q: it has %d of the header's %d cells", columns[len(columns)-1], len(row.Cells), len(columns))
	}
	var errs []error
	for i, cell := range row.Cells {
		// pandas and R put the rows' numbers in a first column with no heading.
		if i < len(columns) && columns[i] != "" {
			errs = append(errs, c.setText(columns[i], cell))
		} else if i > 0 && strings.TrimSpace(cell) != "" {
			return c, fmt.Errorf("cell %d of this row, %.40q, is under no heading; give its column one, or put quotes around a value that holds the separator", i+1, cell)
		}
	}
	if c.ID == "" {
		errs = append(errs, errNoID)
	}
	return c, errors.Join(errs...)
}
