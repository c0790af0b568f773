package reading

import (
	"fmt"
	"strings"

	"termarium/clients"
)

// cue is a pattern of the profile, with its key.
type cue struct {
	key string
	clients.Pattern
}

// cues returns every pattern that the profile has for the screen.
func (v *View) cues() (all []cue) {
	add := func(key string, cues ...clients.Cue) {
		for _, c := range cues {
			all = append(all, cue{key, c.Pattern})
		}
	}
	s := &v.profile.Screen
	add("screen.composer.start", s.Composer.Start)
	if s.Composer.End != nil {
		add("screen.composer.end", clients.Cue{Pattern: *s.Composer.End})
	}
	add("screen.ready", s.Ready...)
	add("screen.busy", s.Busy...)
	add("screen.turn_end", s.TurnEnd...)
	add("screen.queued", s.Queued...)
	add("screen.error", s.Error...)
	add("screen.reply", s.Reply...)
	add("screen.quota", s.Quota...)
	if s.Sidebar != nil {
		add("screen.sidebar.when", s.Sidebar.When)
	}
	for _, r := range v.rules {
		add(r.matchKey, r.Match)
		add(r.selectedKey, r.Selected)
	}
	for _, n := range v.profile.Notices {
		add("notice "+n.Name, n.Match)
	}
	return all
}

// Misses says, of each rule that matches only in part, which part fails.
func (v *View) Misses() (misses []string) {
	for _, c := range v.cues() {
		if miss := v.outOfBounds(c.Pattern); miss != "" && !strings.HasSuffix(c.key, ".selected") {
			misses = append(misses, c.key+" "+miss)
		}
	}
	if len(v.starts) > 0 && v.Composer < 0 && v.Dialog == nil {
		misses = append(misses, v.composerMiss())
	}
	for _, r := range v.rules {
		if miss := v.dialogMiss(r); miss != "" && v.Dialog == nil {
			misses = append(misses, miss)
		}
	}
	return misses
}

// outOfBounds says why a pattern has no match although its expression has one, or nothing if that is not so.
func (v *View) outOfBounds(p clients.Pattern) string {
	bare := v.matches("", clients.Pattern{Match: p.Match})
	if len(bare) == 0 || len(v.whole().locate(p)) > 0 {
		return ""
	}
	why := "not in the style " + string(p.Style)
	switch {
	case len(v.locate(clients.Pattern{Match: p.Match, Within: p.Within})) == 0:
		why = fmt.Sprintf("not within the last %d rows with text", p.Within)
	case len(v.locate(clients.Pattern{Match: p.Match, Within: p.Within, Columns: p.Columns})) == 0:
		why = "not in its columns"
	}
	return fmt.Sprintf("matches the text of row %d, but %s", bare[len(bare)-1].First+1, why)
}

func (v *View) composerMiss() string {
	start := lastRow(v.starts)
	if v.profile.Screen.Composer.End != nil && len(v.endRows(start)) == 0 {
		return fmt.Sprintf("screen.composer.start matches row %d, but screen.composer.end matches no row below it", start+1)
	}
	return fmt.Sprintf("screen.composer.start matches row %d, but a turn ends below it, so it is an old prompt", start+1)
}

// dialogMiss says why a rule whose question is on the screen gives no live dialog.
func (v *View) dialogMiss(r rule) string {
	questions := v.Find("", r.Match)
	if len(questions) == 0 {
		return ""
	}
	question := questions[len(questions)-1]
	var why string
	switch d := v.menuOf(r, question); {
	case d != nil:
		why = "the client has gone on below it, or another dialog matches too"
	case r.IsTyped():
		why = "it does not end the screen"
	case len(below(v.matches("", r.Selected.Pattern), question.First)) > 0:
		why = "what " + r.selectedKey + " matches below it is no option of this question"
	case v.outOfBounds(r.Selected.Pattern) != "":
		why = r.selectedKey + " " + v.outOfBounds(r.Selected.Pattern)
	default:
		why = r.selectedKey + " matches no row below it"
	}
	return fmt.Sprintf("%s matches row %d, but %s", r.matchKey, question.First+1, why)
}
