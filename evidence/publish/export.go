// Package publish makes what others get of a campaign: a masked copy that stands alone, and its runs as trajectories.
package publish

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"text/template"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/matrix"
	"termarium/evidence/analysis/sheet"
	"termarium/evidence/gitsafe"
	"termarium/evidence/report"
	"termarium/evidence/secrets"
)

// Options says how a campaign is exported.
type Options struct {
	MadeUpKeys bool // the keys of well-known formats in the plan's files are no secrets, and stay
}

// Export writes to dest a copy of the campaign in dir with its secrets masked. Beside the evidence it holds a README, the
// results as CSV, and the report, all made from the copy.
func Export(ctx context.Context, dir, dest string, o Options) (*evidence.Exported, error) {
	var warnings []string
	finish := func(copied string, results *analysis.Results, uncoded error) error {
		if uncoded == nil {
			return writeResults(ctx, results)
		}
		warnings = append(warnings, fmt.Sprintf("the copy has no results and no report, since the campaign cannot be coded: %v", uncoded))
		campaign, err := evidence.Open(copied) // the evidence is still worth having
		if err != nil {
			return err
		}
		return readme{Campaign: campaign}.write()
	}
	done, err := secrets.Export(ctx, dir, dest, secrets.ExportOptions{MadeUpKeys: o.MadeUpKeys, Finish: finish})
	if err != nil {
		return nil, err
	}
	done.Warnings = append(done.Warnings, warnings...)
	return done, nil
}

// writeResults puts the tables, the report and the README in the campaign's folder.
func writeResults(ctx context.Context, r *analysis.Results) error {
	dir := r.Campaign.Dir
	main, _ := matrix.Split(r)
	m, err := matrix.New(r, r.Conditions(), main)
	if err != nil {
		return err
	}
	for name, rows := range map[string][][]string{"results.csv": r.RunTable(), "counts.csv": r.CountTable(m.Factors, m.Groups())} {
		var text bytes.Buffer
		if err := sheet.Write(&text, rows); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o666); err != nil {
			return err
		}
	}
	if _, err := report.Write(ctx, dir, report.Options{Inline: report.InlineLimit}); err != nil {
		return err
	}
	return readme{Campaign: r.Campaign, Results: r, Matrix: m, Table: m.Markdown(secrets.Hider(dir)), Question: matrix.Question(r.Plan)}.write()
}

//go:embed readme.md.tmpl
var readmeTemplate string

// readme is what the template shows. Results and Matrix are nil if the campaign cannot be coded.
type readme struct {
	Campaign *evidence.Campaign
	Results  *analysis.Results
	Matrix   *matrix.Matrix
	Table    string // the matrix, in Markdown
	Question string
}

// Suffix is for the template.
func (readme) Suffix() string { return gitsafe.Suffix }

func (page readme) write() error {
	functions := template.FuncMap{"text": matrix.EscapeMarkdown, "withheld": evidence.IsWithheld}
	var text bytes.Buffer
	if err := template.Must(template.New("").Funcs(functions).Parse(readmeTemplate)).Execute(&text, page); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(page.Campaign.Dir, "README.md"), text.Bytes(), 0o666)
}
