package plans

import (
	"fmt"
	"regexp"

	"termarium/clients/yamlfile"
)

// cellFaults gathers the faults of a plan's cells, to report each once and with the cases that it comes from.
type cellFaults struct {
	checked caseCounts
	faults  map[yamlfile.Error]*caseCounts
}

// caseCounts holds the cases of some cells.
type caseCounts struct {
	first *Cell
	seen  map[*Level]bool
	count map[*caseSet]int
}

func (c *caseCounts) add(cell *Cell) {
	if c.first == nil {
		*c = caseCounts{cell, map[*Level]bool{}, map[*caseSet]int{}}
	}
	for _, level := range cell.levels {
		if level.cases != nil && !c.seen[level] {
			c.seen[level] = true
			c.count[level.cases]++
		}
	}
}

func (f *cellFaults) add(cell *Cell, errs yamlfile.Errors) {
	f.checked.add(cell)
	for _, e := range errs {
		if f.faults[e] == nil {
			f.faults[e] = &caseCounts{}
		}
		f.faults[e].add(cell)
	}
}

// errors names a case in each fault that other cases are free of, or whose line of the plan uses a case's variable.
func (f *cellFaults) errors(p *Plan) (errs yamlfile.Errors) {
	lines := yamlfile.Lines(p.Source)
	for e, cases := range f.faults {
		var line string
		if e.Pos.File == p.Path && e.Pos.Line > 0 && e.Pos.Line <= len(lines) {
			line = lines[e.Pos.Line-1]
		}
		for i, level := range cases.first.levels {
			if level.cases == nil || level.pos == e.Pos {
				continue
			}
			count := cases.count[level.cases]
			variable := regexp.MustCompile(`\$\{\{\s*` + regexp.QuoteMeta(cases.first.factors[i]) + `\.`)
			if count < f.checked.count[level.cases] || variable.MatchString(line) {
				e.Message += describeCases(level, count)
			}
		}
		errs = append(errs, e)
	}
	return errs
}

func describeCases(first *Level, count int) string {
	if count == 1 {
		return fmt.Sprintf(" (in the case %q, at %s)", first.Name, first.pos)
	}
	return fmt.Sprintf(" (in the case %q, at %s, and %d more)", first.Name, first.pos, count-1)
}
