package matrix

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/sheet"
)

// Table returns a header and one row of text for each line of the matrix.
func (m *Matrix) Table() [][]string {
	standings := m.HasStandings()
	header := slices.Clone(m.Factors)
	for _, measure := range m.Measures {
		header = append(header, measure.Name, "runs", "95% CI")
	}
	if standings {
		header = append(header, "status")
	}
	rows := [][]string{header}
	for _, row := range m.Rows {
		standing := row.Standing()
		for _, line := range row.Lines {
			cells := slices.Clone(row.Levels)
			for _, e := range line {
				cells = append(cells, e.Outcome, e.runs(), e.Interval)
			}
			if standings {
				cells = append(cells, standing)
			}
			standing = ""
			rows = append(rows, cells)
		}
	}
	return rows
}

func (e Entry) runs() string {
	if e.N == 0 {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%d/%d %s", e.Count, e.N, e.Signs))
}

// notes returns what must stand below the table wherever it goes.
func (m *Matrix) notes() []string {
	notes := []string{m.Caption()}
	for _, mark := range m.Marks {
		notes = append(notes, fmt.Sprintf("%s %s: %s.", mark.Sign, mark.Kind, analysis.CaveatMeaning(mark.Kind)))
	}
	for _, w := range m.warnings {
		if ChangesTheAnswer(w) {
			notes = append(notes, "Note: "+w.Text)
		}
	}
	return notes
}

// markdownSyntax matches what could begin markup, and what would make a link of a bare address.
var markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$#@]|://|www\\.")

// EscapeMarkdown returns one line of Markdown that reads as the text.
func EscapeMarkdown(text string) string {
	return markdownSyntax.ReplaceAllStringFunc(sheet.OneLine(text), func(match string) string {
		if match == "www." {
			return `www\.`
		}
		return `\` + match
	})
}

// Markdown returns the matrix as a table of GitHub's Markdown, with its notes. It gives each text to hide before it escapes
// it, since an escaped secret might not be found.
func (m *Matrix) Markdown(hide func(string) string) string {
	var out strings.Builder
	for i, row := range m.Table() {
		for _, cell := range row {
			fmt.Fprintf(&out, "| %s ", EscapeMarkdown(hide(cell)))
		}
		out.WriteString("|\n")
		if i == 0 {
			out.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	for _, note := range m.notes() {
		fmt.Fprintf(&out, "\n%s\n", EscapeMarkdown(hide(note)))
	}
	return out.String()
}

var latexEscaper = strings.NewReplacer(
	`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `_`, `\_`, `%`, `\%`, `[`, `{[}`, `*`, `{*}`,
	`^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`, `>`, `\textgreater{}`, `|`, `\textbar{}`, `--`, `-{}-`,
	`–`, `--`, `†`, `\dag{}`, `‡`, `\ddag{}`, `§`, `\S{}`, `¶`, `\P{}`,
)

// LaTeX returns the matrix as a tabular that needs no package, with its notes. It hides as Markdown does.
func (m *Matrix) LaTeX(hide func(string) string) string {
	escape := func(text string) string { return latexEscaper.Replace(sheet.OneLine(hide(text))) }
	rows := m.Table()
	var out strings.Builder
	fmt.Fprintf(&out, "\\begin{tabular}{%s}\n\\hline\n", strings.Repeat("l", len(rows[0])))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = escape(cell)
		}
		fmt.Fprintf(&out, "%s \\\\\n", strings.Join(cells, " & "))
		if i == 0 {
			out.WriteString("\\hline\n")
		}
	}
	fmt.Fprintf(&out, "\\hline\n\\end{tabular}\n\n{\\footnotesize %s\\par}\n", escape(strings.Join(m.notes(), " ")))
	return out.String()
}
