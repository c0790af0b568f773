package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/matrix"
	"termarium/evidence/analysis/sheet"
)

// chooseMeasures returns the measures that --show or --all names, or else the main ones, and then the rest.
func (o resultsOptions) chooseMeasures(r *analysis.Results) (shown, others []analysis.Measure, err error) {
	if o.all {
		return r.Measures, nil, nil
	}
	if o.show == nil {
		shown, others = matrix.Split(r)
		return shown, others, nil
	}
	for _, name := range o.show {
		m := r.Measure(name)
		if m == nil {
			return nil, nil, badInput(yamlfile.Unknown("measure", name, measureNames(r.Measures)))
		}
		shown = append(shown, *m)
	}
	return shown, slices.DeleteFunc(slices.Clone(r.Measures), func(m analysis.Measure) bool { return slices.Contains(o.show, m.Name) }), nil
}

func measureNames(measures []analysis.Measure) (names []string) {
	for _, m := range measures {
		names = append(names, m.Name)
	}
	return names
}

// printAnswer prints the matrix of some measures, and what it takes to read it.
func printAnswer(w io.Writer, r *analysis.Results, m *matrix.Matrix, others []analysis.Measure) {
	printTitle(w, r)
	fmt.Fprintln(w)
	printColumns(w, m.Table())
	for _, measure := range m.Measures {
		if measure.Description != "" {
			fmt.Fprintln(w, sheet.Flow(measure.Name+": "+measure.Description))
		}
	}
	for _, meaning := range m.Meanings() {
		if meaning.Occurs && meaning.Words != "" {
			fmt.Fprintln(w, " ", sheet.Flow(meaning.Name()+": "+meaning.Words))
		}
	}
	fmt.Fprintln(w, m.Caption())
	for _, mark := range m.Marks {
		fmt.Fprintln(w, " ", mark.Sign, sheet.OneLine(mark.Kind))
	}
	if len(others) > 0 {
		fmt.Fprintf(w, "Other measures, which --show NAME or --all prints: %s.\n", sheet.OneLine(strings.Join(measureNames(others), ", ")))
	}
	fmt.Fprintln(w)
	groups := m.Groups()
	for i, measure := range r.Measures {
		if slices.Contains(measureNames(m.Measures), measure.Name) {
			printMeasureByLock(w, r, i, m.Factors, groups)
		}
	}
	printStandings(w, m.Factors, slices.DeleteFunc(groups, func(g analysis.Group) bool { return len(g.Failures) == 0 }))
	printUsage(w, r)
}
