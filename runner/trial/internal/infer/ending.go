package infer

import (
	"regexp"
	"slices"
	"strings"
)

// ending is how the screen showed a turn that the model had answered.
type ending struct {
	before string   // the answer, on its row
	below  []string // the rows between the answer and the composer
}

// endings reads the last answer on each idle screen.
func (r *Recording) endings(c composer) (found []ending) {
	for _, m := range r.idle() {
		rows := m.Lines()[:max(c.start.lastRow(m), 0)]
		for y, row := range slices.Backward(rows) {
			if before, _, ok := strings.Cut(row, r.bench.Answer); ok && len(words(before)) == 0 {
				found = append(found, ending{before, rows[y+1:]})
				break
			}
		}
	}
	return found
}

func replyCue(ended []ending) (cue, bool) {
	var markers []string
	for _, e := range ended {
		markers = append(markers, e.before)
	}
	marker := commonest(markers)
	return cue{match: "^" + literal(marker)}, bare(marker) != ""
}

var duration = regexp.MustCompile(`(^|[ (])<?\d[\d.]* ?(ms|s)\b`)

// turnEndCue looks under each answer for a row that gives the turn's time. Words before the time that differ among the
// turns are left open.
func (r *Recording) turnEndCue(ended []ending, waits [][]moment) (cue, bool) {
	var starts []string
	for _, e := range ended {
		if y := slices.IndexFunc(e.below, duration.MatchString); y >= 0 {
			starts = append(starts, e.below[y][:duration.FindStringSubmatchIndex(e.below[y])[3]])
		}
	}
	if len(starts) < 2 || 2*len(starts) <= len(ended) || bare(starts[0]) == "" {
		return cue{}, false
	}
	end := cue{match: "^" + r.commonShape(starts) + `<?\d`}
	// A clock that runs during the turn is no end.
	for _, turn := range waits {
		first, last := turn[0], turn[len(turn)-1]
		if y := end.lastRow(last); y >= 0 && !slices.Contains(first.Lines(), last.Lines()[y]) {
			return cue{}, false
		}
	}
	return end, true
}

// commonShape returns a pattern for texts that differ in some words. It goes by the first text's words.
func (r *Recording) commonShape(texts []string) string {
	parts := strings.Split(texts[0], " ")
	for i, part := range parts {
		varies := slices.ContainsFunc(texts, func(text string) bool { return !slices.Contains(strings.Split(text, " "), part) })
		switch {
		case r.mayChange(part):
			parts[i] = ".+"
		case varies:
			parts[i] = `\S+`
		default:
			parts[i] = literal(part)
		}
	}
	return strings.Join(slices.CompactFunc(parts, func(a, b string) bool { return a == ".+" && b == ".+" }), " ")
}
