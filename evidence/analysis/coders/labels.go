package coders

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/sheet"
)

// Labels is a filled-in sheet, and who filled it in.
type Labels struct {
	Source string // such as person:AB or model:NAME
	Path   string
}

// AddLabels makes each column of the sheets a measure of the results, named COLUMN@SOURCE. A column that is named after a
// measure with outcomes takes only those. A run with no row, or with a blank, has no value.
func AddLabels(r *analysis.Results, sheets []Labels) error {
	for _, labels := range sheets {
		if err := labels.addTo(r); err != nil {
			return err
		}
	}
	return nil
}

func (l Labels) addTo(r *analysis.Results) error {
	columns, err := sheet.Columns(l.Path, idColumn)
	if err != nil {
		return err
	}
	columns = slices.DeleteFunc(columns, func(name string) bool { return name == "" || name == idColumn || name == notesColumn })
	rows, err := sheet.Read(l.Path, append([]string{idColumn}, columns...)...)
	if err != nil {
		return err
	}
	runs, err := runsOf(r, rows)
	if err != nil {
		return err
	}
	var errs yamlfile.Errors
	labelled := false
	for i, heading := range columns {
		c := newLabelColumn(r, heading)
		for j, row := range rows {
			errs.Add(row.Pos, c.add(runs[j], row, row.Values[i+1]))
		}
		if len(c.byRun) > 0 {
			labelled = true
			errs.Add(yamlfile.Pos{File: l.Path}, r.AddLabels(c.Name, l.Source, c.byRun))
		}
	}
	if !labelled && len(errs) == 0 {
		errs.Addf(yamlfile.Pos{File: l.Path}, "the sheet holds no label; it needs a filled-in column beside id and notes")
	}
	return errs.Err()
}

// runsOf returns the run that each row is about.
func runsOf(r *analysis.Results, rows []sheet.Row) ([]string, error) {
	byPacket := map[string]string{}
	for _, run := range r.Runs {
		if run.Status == evidence.Valid {
			byPacket[sheet.Fold(PacketID(r.Campaign, run.ID))] = run.ID
		}
	}
	var errs yamlfile.Errors
	runs := make([]string, len(rows))
	lines := map[string]int{}
	for i, row := range rows {
		runs[i] = byPacket[sheet.Fold(row.Values[0])]
		switch first := lines[runs[i]]; {
		case runs[i] == "":
			errs.Addf(row.Pos, "unknown id %q: it must be the id of a packet, or the trajectory_id, of an attempt that counts in this campaign", row.Values[0])
		case first > 0:
			errs.Addf(row.Pos, "%s has a second row (first on line %d)", row.Values[0], first)
		default:
			lines[runs[i]] = row.Pos.Line
		}
	}
	return runs, errs.Err()
}

// labelColumn gathers the labels of one column. Its question lists none if any label may be used.
type labelColumn struct {
	question
	byRun     map[string]string
	spellings map[string]string // the first of each label, by its folded form
}

func newLabelColumn(r *analysis.Results, heading string) *labelColumn {
	c := &labelColumn{question: question{Name: heading}, byRun: map[string]string{}, spellings: map[string]string{}}
	for _, m := range r.Measures {
		if m.Source == "" && len(m.Definition.Outcomes) > 0 && sheet.Fold(column(m.Name)) == heading {
			c.question = newQuestion(m)
		}
	}
	return c
}

func (c *labelColumn) add(run string, row sheet.Row, text string) (err error) {
	switch {
	case text == "":
	case len(c.Labels) > 0:
		c.byRun[run], err = c.label(text, row.Pos, row.Values[0])
	case !utf8.ValidString(text):
		err = row.Pos.Errorf("the label %q is not UTF-8; save the sheet as CSV UTF-8", text)
	default:
		folded := foldLabel(text)
		c.spellings[folded] = cmp.Or(c.spellings[folded], text)
		c.byRun[run] = c.spellings[folded]
	}
	return err
}

// foldLabel keeps the sign of a score such as -1, which sheet.Fold takes for a dash between words.
func foldLabel(text string) string {
	if first, _ := utf8.DecodeRuneInString(text); first == '-' || first == '−' {
		return "-" + sheet.Fold(text)
	}
	return sheet.Fold(text)
}
