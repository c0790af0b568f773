package reading

import (
	"regexp"
	"slices"
	"strings"
)

// These readings are too unsure to send a key on. They only tell, once a wait has run out, a client that hangs from one
// that waits for input on a screen which the profile does not know.

// askingRows is how many of the last rows with text are searched for a request for a key.
const askingRows = 3

var keyRequest = regexp.MustCompile(`(?i)\by(es)? ?/ ?no?\b|\bpress (enter|return|any key)\b|\benter (to )?(confirm|select|continue)\b`)

// HasUnreadQuestion reports whether the client seems to ask something that reads as no dialog.
func (v *View) HasUnreadQuestion() bool {
	if v.Dialog != nil {
		return false
	}
	if _, strange := v.strangeMenu(); strange || v.asks {
		return true
	}
	return v.hasQuestionWithoutHighlight() || v.State == Unknown && v.requestsKey()
}

// hasQuestionWithoutHighlight reports whether a dialog's question is in the last turn, and was never answered.
func (v *View) hasQuestionWithoutHighlight() bool {
	for _, r := range v.rules {
		for _, m := range v.Recent(v.Find("", r.Match)) {
			if !slices.Contains(v.answered, flat(v.text[m.start:m.end])) {
				return true
			}
		}
	}
	return false
}

// requestsKey reports whether the screen ends as a question does: with keys to press, or the cursor after a question mark.
func (v *View) requestsKey() bool {
	if v.Cursor.Visible && v.Cursor.Row < len(v.Rows) && strings.HasSuffix(v.Line(v.Cursor.Row), "?") && !v.hasMarker(v.Cursor.Row) {
		return true
	}
	for y, left := len(v.Rows)-1, askingRows; y >= 0 && left > 0 && !v.hasMarker(y); y-- {
		if keyRequest.MatchString(v.Line(y)) {
			return true
		}
		if v.Line(y) != "" {
			left--
		}
	}
	return false
}

// SeemsOver reports whether a turn looks finished on a screen that is neither ready nor busy: the line that ends it is
// there, or an empty composer is. A client with no busy cue may show its composer while it works.
func (t *Turn) SeemsOver(v *View) bool {
	cues := &v.profile.Screen
	return t.hasNewEnd(v) || v.IsEmpty() && (len(cues.Busy) > 0 || v.Cursor.Visible && v.Cursor.Row == v.Composer)
}
