package coders

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/sheet"
	"termarium/evidence/analysis/stats"
)

// planCoder names the plan's own coding among the coders.
const planCoder = "plan"

// Agreement says how the coders of one measure agree.
type Agreement struct {
	Measure       string         `json:"measure"`
	Coders        []string       `json:"coders"`
	Packets       int            `json:"packets"`
	Statistic     string         `json:"statistic"` // "Cohen" for two coders, else "Fleiss"
	Kappa         *float64       `json:"kappa"`     // nil where it is undefined
	Labels        []string       `json:"labels"`    // those that were used
	Pairs         []Pair         `json:"pairs"`
	Disagreements []Disagreement `json:"disagreements"`
}

// Pair compares two coders.
type Pair struct {
	Rows      string   `json:"rows"`
	Columns   string   `json:"columns"`
	Agreed    int      `json:"agreed"`
	Kappa     *float64 `json:"kappa"`     // Cohen's; nil where it is undefined
	Confusion [][]int  `json:"confusion"` // in the order of Labels
}

// Disagreement is a packet on which the coders differ.
type Disagreement struct {
	ID     string   `json:"id"`
	Run    string   `json:"run"`
	Labels []string `json:"labels"` // in the order of Coders
}

// coding holds one coder's labels, by measure and then by packet.
type coding [][]string

// Agree reads the key, or the folder that holds it, and the sheets. With withPlan, the plan's coding is the first coder.
func Agree(keyPath string, sheets []string, withPlan bool) ([]Agreement, error) {
	k, err := readKey(keyPath)
	if err != nil {
		return nil, err
	}
	var names []string
	var codings []coding
	if withPlan {
		names, codings = append(names, planCoder), append(codings, k.planCoding())
	}
	var errs yamlfile.Errors
	for i, path := range sheets {
		if slices.ContainsFunc(sheets[:i], func(earlier string) bool { return sameFile(earlier, path) }) {
			errs.Addf(yamlfile.Pos{File: path}, "this sheet is given twice")
		}
		c, err := k.readSheet(path)
		errs.Add(yamlfile.Pos{File: path}, err)
		names, codings = append(names, path), append(codings, c)
	}
	if len(errs) > 0 {
		return nil, errs.Err()
	}
	var agreements []Agreement
	for m, q := range k.Measures {
		var labels [][]string
		for _, c := range codings {
			labels = append(labels, c[m])
		}
		agreements = append(agreements, k.agreement(q, names, labels))
	}
	return agreements, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func readKey(path string) (*key, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, KeyFile)
	}
	var k key
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &k)
	}
	if err != nil {
		return nil, yamlfile.Pos{File: path}.Errorf("expected the %s that packets wrote: %v", KeyFile, err)
	} else if len(k.Measures) == 0 || len(k.Packets) == 0 {
		return nil, yamlfile.Pos{File: path}.Errorf("expected the %s that packets wrote, but this lists no packets", KeyFile)
	}
	for _, q := range k.Measures {
		for _, p := range k.Packets {
			if !slices.Contains(q.Labels, p.Measures[q.Name]) {
				return nil, yamlfile.Pos{File: path}.Errorf("%s has no label for %s", p.ID, q.Name)
			}
		}
	}
	return &k, nil
}

func (k *key) planCoding() coding {
	c := make(coding, len(k.Measures))
	for m, q := range k.Measures {
		for _, p := range k.Packets {
			c[m] = append(c[m], p.Measures[q.Name])
		}
	}
	return c
}

func (k *key) readSheet(path string) (coding, error) {
	rows, err := sheet.Read(path, k.columns()...)
	if err != nil {
		return nil, err
	}
	c, index, lines := make(coding, len(k.Measures)), map[string]int{}, make([]int, len(k.Packets))
	for m := range c {
		c[m] = make([]string, len(k.Packets))
	}
	for i, p := range k.Packets {
		index[sheet.Fold(p.ID)] = i
	}
	var errs yamlfile.Errors
	for _, row := range rows {
		i, known := index[sheet.Fold(row.Values[0])]
		if !known {
			errs.Addf(row.Pos, "unknown id %q: the key has no such packet", row.Values[0])
			continue
		} else if lines[i] > 0 {
			errs.Addf(row.Pos, "%s has a second row (first on line %d)", k.Packets[i].ID, lines[i])
		}
		lines[i] = row.Pos.Line
		for m, q := range k.Measures {
			c[m][i], err = q.label(row.Values[m+1], row.Pos, k.Packets[i].ID)
			errs.Add(row.Pos, err)
		}
	}
	for i, line := range lines {
		if line == 0 {
			errs.Addf(yamlfile.Pos{File: path}, "the row for %s is missing", k.Packets[i].ID)
		}
	}
	return c, errs.Err()
}

// label returns the label that a coder's text stands for.
func (q question) label(text string, pos yamlfile.Pos, id string) (string, error) {
	if bare := strings.TrimPrefix(text, "'"); slices.Contains(q.Labels, bare) {
		return bare, nil
	}
	like := slices.DeleteFunc(slices.Clone(q.Labels), func(label string) bool { return sheet.Fold(label) != sheet.Fold(text) })
	switch {
	case text == "":
		return "", pos.Errorf("%s has no label for %s", id, q.Name)
	case !utf8.ValidString(text):
		return "", pos.Errorf("the label %q is not UTF-8; save the sheet as CSV UTF-8", text)
	case len(like) > 1:
		return "", pos.Errorf("the label %q could be any of %s", text, strings.Join(like, ", "))
	case len(like) == 0:
		return "", pos.Errorf("%s, %s: %v", id, q.Name, yamlfile.Unknown("label", text, q.Labels))
	}
	return like[0], nil
}

func (k *key) agreement(q question, coders []string, labels [][]string) Agreement {
	all := slices.Concat(labels...)
	a := Agreement{
		Measure: q.Name, Coders: coders, Packets: len(k.Packets), Statistic: "Fleiss", Kappa: defined(stats.Fleiss(labels)),
		Labels: slices.DeleteFunc(slices.Clone(q.Labels), func(label string) bool { return !slices.Contains(all, label) }), Disagreements: []Disagreement{},
	}
	for i := range coders {
		for j := i + 1; j < len(coders); j++ {
			pair := Pair{Rows: coders[i], Columns: coders[j], Kappa: defined(stats.Cohen(labels[i], labels[j]))}
			pair.Confusion, pair.Agreed = confusion(a.Labels, labels[i], labels[j])
			a.Pairs = append(a.Pairs, pair)
		}
	}
	if len(coders) == 2 {
		a.Statistic, a.Kappa = "Cohen", a.Pairs[0].Kappa
	}
	for i, p := range k.Packets {
		d := Disagreement{ID: p.ID, Run: p.Run}
		for _, coder := range labels {
			d.Labels = append(d.Labels, coder[i])
		}
		if slices.Min(d.Labels) != slices.Max(d.Labels) {
			a.Disagreements = append(a.Disagreements, d)
		}
	}
	return a
}

func confusion(labels, rows, columns []string) (table [][]int, agreed int) {
	for range labels {
		table = append(table, make([]int, len(labels)))
	}
	for i := range rows {
		table[slices.Index(labels, rows[i])][slices.Index(labels, columns[i])]++
		if rows[i] == columns[i] {
			agreed++
		}
	}
	return table, agreed
}

func defined(kappa float64, ok bool) *float64 {
	if !ok {
		return nil
	}
	return &kappa
}
