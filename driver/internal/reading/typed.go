package reading

import "strings"

// typedMenu reads a question that is answered by typing, if the client waits behind it: no text is below it, and the
// cursor has not left its row. The question holds all its options, so they share one entry.
func (v *View) typedMenu(r rule, question Match) *Dialog {
	y := question.Last
	if v.Cursor.Visible && v.Cursor.Row != y {
		return nil
	}
	label := strings.Join(strings.Fields(v.text[question.start:question.end]), " ")
	d := &Dialog{rule: r, highlight: question, rows: []optionRow{{y: y, label: label}}}
	if v.beneath(d) > 0 {
		return nil
	}
	d.Typed = strings.TrimFunc(v.text[question.end:v.offsets[y]+len(v.Rows[y].Text)], isFrame)
	return d
}
