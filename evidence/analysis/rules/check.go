package rules

import (
	"slices"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/internal/recordable"
	"termarium/evidence/analysis/internal/shape"
	"termarium/evidence/analysis/records"
)

// follow checks each of the rule's expressions against the forms that the records of each source take.
func (r *Rule) follow(formsOf func(source string) shape.Union, take func(yamlfile.Pos, shape.Report)) {
	// test returns the forms of which an expression can be true, and those that it gives.
	test := func(e *expression, it, record, earlier shape.Union) shape.Report {
		if r.formulas[e] == nil {
			return shape.Report{Meets: it}
		}
		names := map[string]shape.Union{formula.It: it, "record": record, "earlier": earlier, "text": shape.Of(shape.Text)}
		report := shape.Check(r.formulas[e], shape.Env{Names: names})
		take(e.Pos, report)
		return report
	}
	record := formsOf(r.Source)
	it := record
	if r.Each != nil {
		it = test(r.Each, record, record, nil).Gives.Objects()
	}
	it = test(r.Match, it, record, nil).Meets
	if r.Each == nil {
		record = it
	}
	var earlier shape.Union
	if r.After != nil {
		earlier = formsOf(r.After.Source)
		earlier = test(r.After.Match, earlier, earlier, nil).Meets
		test(r.After.Where, it, record, earlier)
	}
	if r.Changed != nil {
		test(r.Changed.Key, it, record, earlier)
		test(r.Changed.Value, it, record, earlier)
	}
	test(r.New, it, record, earlier)
	test(r.Evidence, it, record, earlier)
}

// check refuses fields and values that no record of the rule's sources can have.
func (r *Rule) check(formsOf func(source string) shape.Union, errs *yamlfile.Errors) {
	r.follow(formsOf, func(pos yamlfile.Pos, report shape.Report) {
		for _, finding := range report.Findings {
			if finding.Fault == shape.Impossible {
				errs.Addf(pos, "%s", finding.Message)
			}
		}
	})
}

// instrumentForms knows the records of the rig's own sources. Those of a client's log may be anything.
func instrumentForms(source string) shape.Union {
	if slices.Contains(records.Instruments, source) {
		return recordable.InSource(source)
	}
	return shape.Of(shape.Any)
}

// CheckSource refuses fields and values that the rules read in a further source, whose records have these forms.
func (s *Set) CheckSource(name string, forms shape.Union) error {
	var errs yamlfile.Errors
	for _, rule := range s.Rules {
		rule.Value.check(func(source string) shape.Union {
			if source == name {
				return forms
			}
			return instrumentForms(source)
		}, &errs)
	}
	return errs.Err()
}

// Paths returns what the rule reads, sorted. A path is a source, and the fields that lead from one of its records to a
// value. It passes through lists, to their elements.
func (r *Rule) Paths() (paths [][]string) {
	anything := func(source string) shape.Union { return shape.Union{{Path: []string{source}}} }
	r.follow(anything, func(_ yamlfile.Pos, report shape.Report) { paths = append(paths, report.Reads...) })
	slices.SortFunc(paths, slices.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

// Fields returns the names of the records' own fields that the rule reads, sorted.
func (r *Rule) Fields() (names []string) {
	for _, path := range r.Paths() {
		names = append(names, path[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}
