package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/sheet"
)

func printContrasts(w io.Writer, r *analysis.Results, factor string, by []string, contrasts []analysis.Contrast) {
	printTitle(w, r)
	if len(contrasts) == 0 {
		fmt.Fprintln(w)
		return
	}
	fmt.Fprintf(w, "Each level of %s against %s", factor, contrasts[0].Baseline)
	if unit := contrasts[0].Unit; unit != "" {
		fmt.Fprintf(w, ", paired by %s", unit)
	}
	pooled := slices.DeleteFunc(r.Conditions(), func(other string) bool {
		levels, _ := r.Plan.Factors.Get(other)
		return other == factor || slices.Contains(by, other) || len(levels.Names()) == 1
	})
	if len(pooled) > 0 {
		fmt.Fprintf(w, ", averaged over %s", strings.Join(pooled, " and "))
	}
	fmt.Fprint(w, ". p is two-sided, and not adjusted for the number of rows.\n\n")
	for _, m := range r.Measures {
		own := slices.DeleteFunc(slices.Clone(contrasts), func(c analysis.Contrast) bool { return c.Measure != m.Name })
		if len(own) > 0 {
			printContrastsOfMeasure(w, by, own)
		}
	}
}

// printContrastsOfMeasure prints a table. Below it are the methods and notes, each once, and a row refers to its own by number.
func printContrastsOfMeasure(w io.Writer, by []string, contrasts []analysis.Contrast) {
	first := contrasts[0]
	units := "runs"
	if first.Unit != "" {
		units = "pairs"
	}
	rows := [][]string{slices.Concat(by, []string{first.Measure, first.Factor, "vs " + first.Baseline, "difference", "95% interval", "p", units, "see", "caveats"})}
	var footnotes []string
	numbers := map[string]int{}
	for _, c := range contrasts {
		notes := c.Notes
		if c.P != nil {
			notes = slices.Concat([]string{"Method: " + c.Method + "."}, notes)
		}
		var marks []string
		for _, note := range notes {
			if numbers[note] == 0 {
				footnotes = append(footnotes, note)
				numbers[note] = len(footnotes)
			}
			marks = append(marks, fmt.Sprintf("[%d]", numbers[note]))
		}
		values, difference, interval, p := c.Texts()
		rows = append(rows, append(analysis.PickLevels(c.Factors, by),
			cmp.Or(c.Outcome, "mean"), c.Level, values, difference, interval, p, fmt.Sprint(c.Units), strings.Join(marks, ""), c.Caveats.String()))
	}
	var table strings.Builder
	printColumns(&table, withoutEmptyLastColumn(rows))
	fmt.Fprint(w, strings.TrimSuffix(table.String(), "\n"))
	for i, note := range footnotes {
		fmt.Fprintf(w, "[%d] %s\n", i+1, sheet.OneLine(note))
	}
	fmt.Fprintln(w)
}
