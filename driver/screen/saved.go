package screen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// styleNote starts each line, after the rows of a saved screen, that gives the styles of one row. The styles stand apart
// so that the rows stay plain text, which can be searched and masked.
const styleNote = "\fStyles of row "

// Save returns the frame as text from which Parse reads the same rows and styles.
func (f *Frame) Save() string {
	var b strings.Builder
	b.WriteString(f.Text() + "\n")
	for y := range f.Rows {
		b.WriteString(f.StyleNote(y))
	}
	return b.String()
}

// StyleNote returns the line that keeps a row's styles in a saved screen, or nothing for a plain row.
func (f *Frame) StyleNote(y int) string {
	var spans []string
	col := 0
	for _, run := range f.Rows[y].Runs {
		first := col + 1
		for _, r := range run.Text {
			col += Width(r)
		}
		if run.Style != (Style{}) {
			spans = append(spans, fmt.Sprintf("%d-%d %s", first, col, strings.Join(run.Words(), " ")))
		}
	}
	if spans == nil {
		return ""
	}
	return fmt.Sprintf("%s%d: %s\n", styleNote, y+1, strings.Join(spans, ", "))
}

// Words returns the style as a profile writes it: attributes, then fg=#rrggbb and bg=#rrggbb.
func (s Style) Words() (words []string) {
	for _, attribute := range s.attributes() {
		if *attribute.on {
			words = append(words, attribute.name)
		}
	}
	if s.FG != 0 {
		words = append(words, "fg="+s.FG.Hex())
	}
	if s.BG != 0 {
		words = append(words, "bg="+s.BG.Hex())
	}
	return words
}

type attribute struct {
	name string
	on   *bool
}

func (s *Style) attributes() []attribute {
	return []attribute{{"bold", &s.Bold}, {"dim", &s.Dim}, {"italic", &s.Italic}, {"underline", &s.Underline}, {"inverse", &s.Inverse}}
}

// styleFrom undoes Words.
func styleFrom(words []string) (s Style) {
	for _, attribute := range s.attributes() {
		*attribute.on = slices.Contains(words, attribute.name)
	}
	for _, word := range words {
		name, hex, _ := strings.Cut(word, "=#")
		value, err := strconv.ParseUint(hex, 16, 24)
		switch {
		case err == nil && name == "fg":
			s.FG = Color(value) | colorSet
		case err == nil && name == "bg":
			s.BG = Color(value) | colorSet
		}
	}
	return s
}

// Parse returns the frame that a text file shows, one row a line. Rows of unequal width are padded to the longest, or to
// 80 columns. Escape sequences are dropped; styles come from the lines that Save puts after the rows.
func Parse(text string) *Frame {
	parts := strings.Split(text, styleNote)
	f := parseRows(parts[0])
	for _, note := range parts[1:] {
		number, spans, _ := strings.Cut(note, ":")
		if row, err := strconv.Atoi(number); err == nil && 1 <= row && row <= len(f.Rows) {
			f.Rows[row-1] = styled(f.Rows[row-1].Text, spans)
		}
	}
	return f
}

func parseRows(text string) *Frame {
	lines := strings.Split(strings.TrimSuffix(ansi.Strip(strings.ToValidUTF8(text, "\ufffd")), "\n"), "\n")
	widths := make([]int, len(lines))
	for i, line := range lines {
		var row strings.Builder
		for _, r := range line {
			switch {
			case r == '\t':
				row.WriteString("        "[widths[i]%8:])
				widths[i] += 8 - widths[i]%8
			case r == '\u00a0':
				row.WriteByte(' ')
				widths[i]++
			case !unicode.IsControl(r) && !strings.ContainsRune("\u200b\ufe0e\ufe0f\ufeff", r):
				row.WriteRune(r)
				widths[i] += Width(r)
			}
		}
		lines[i] = row.String()
	}
	cols := slices.Max(widths)
	if len(lines) == 1 || cols != slices.Min(widths) {
		cols = min(max(cols, 80), MaxSize)
	}
	f := &Frame{Rows: make([]Row, len(lines))}
	for i, line := range lines {
		line += strings.Repeat(" ", max(cols-widths[i], 0))
		f.Rows[i] = Row{line, []Run{{Text: line}}}
	}
	return f
}

// styled returns a row with the spans of its style note.
func styled(text, spans string) Row {
	var styles [MaxSize + 1]Style // by column, from 1
	for span := range strings.SplitSeq(spans, ",") {
		var first, last int
		if _, err := fmt.Sscanf(span, "%d-%d", &first, &last); err != nil {
			continue
		}
		style := styleFrom(strings.Fields(span))
		for col := max(first, 1); col <= min(last, MaxSize); col++ {
			styles[col] = style
		}
	}
	row := Row{Text: text}
	col, start := 1, 0
	for at, r := range text {
		if style := styles[min(col, MaxSize)]; at == 0 || Width(r) > 0 && style != row.Runs[len(row.Runs)-1].Style {
			row.Runs, start = append(row.Runs, Run{Style: style}), at
		}
		row.Runs[len(row.Runs)-1].Text = text[start : at+len(string(r))]
		col += Width(r)
	}
	return row
}
