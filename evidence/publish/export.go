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
	var uncoded error
	finish := func(copied string) error {
		var results *analysis.Results
		results, uncoded = analysis.Load(copied)
		if uncoded != nil { // the evidence is still worth having
			return writeReadme(copied, nil)
		}
		if err := writeTables(copied, results); err != nil {
			return err
		}
		if _, err := report.Write(ctx, copied, report.Options{Inline: report.InlineLimit}); err != nil {
			return err
		}
		return writeReadme(copied, results)
	}
	done, err := secrets.Export(ctx, dir, dest, secrets.ExportOptions{MadeUpKeys: o.MadeUpKeys, Finish: finish})
	if err == nil && uncoded != nil {
		done.Warnings = append(done.Warnings, fmt.Sprintf("the copy has no results and no report, since the campaign cannot be coded: %v", uncoded))
	}
	return done, err
}

func writeTables(dir string, r *analysis.Results) error {
	groups, err := r.By(r.Conditions())
	if err != nil {
		return err
	}
	for name, rows := range map[string][][]string{"results.csv": r.RunTable(), "counts.csv": r.CountTable(r.Conditions(), groups)} {
		var text bytes.Buffer
		if err := sheet.Write(&text, rows); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o666); err != nil {
			return err
		}
	}
	return nil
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
	Suffix   string
}

func writeReadme(dir string, r *analysis.Results) (err error) {
	page := readme{Results: r, Suffix: gitsafe.Suffix}
	if page.Campaign, err = evidence.Open(dir); err != nil {
		return err
	}
	if r != nil {
		page.Question = matrix.Question(r.Plan)
		main, _ := matrix.Split(r)
		if page.Matrix, err = matrix.New(r, r.Conditions(), main); err != nil {
			return err
		}
		page.Table = page.Matrix.Markdown(secrets.Hider(dir))
	}
	functions := template.FuncMap{"text": matrix.EscapeMarkdown, "withheld": evidence.IsWithheld}
	var text bytes.Buffer
	if err := template.Must(template.New("").Funcs(functions).Parse(readmeTemplate)).Execute(&text, page); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "README.md"), text.Bytes(), 0o666)
}
