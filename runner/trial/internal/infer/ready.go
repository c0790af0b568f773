package infer

import (
	"regexp"
	"slices"
	"strings"
)

// instruction tells a composer's fixed hint from an example, of which a client may pick another at each start.
var instruction = regexp.MustCompile(`(?i)^(type|ask|enter|send|message|press)\b`)

// readyCue returns the best cue that each idle screen has. Without a busy cue, the best is one that no busy screen has.
func (r *Recording) readyCue(c composer, idle, busy []moment, hasBusyCue bool) (cue, bool) {
	if len(idle) == 0 {
		return cue{}, false
	}
	fitting := slices.DeleteFunc(r.readyCandidates(c, idle), func(ready cue) bool { return ready.count(idle) < len(idle) })
	if len(fitting) == 0 {
		return cue{}, false
	}
	if at := slices.IndexFunc(fitting, func(ready cue) bool { return ready.count(busy) == 0 }); at >= 0 && !hasBusyCue {
		return fitting[at], true
	}
	return fitting[0], true
}

// readyCandidates lists first the cues that a user's settings are least likely to move: the composer's own hint, the
// composer itself, and only then a hint of keys below it.
func (r *Recording) readyCandidates(c composer, idle []moment) (candidates []cue) {
	last := idle[len(idle)-1]
	content, ok := c.content(last)
	if !ok {
		return nil
	}
	if hints := r.phrases(content); len(hints) > 0 && instruction.MatchString(hints[0]) {
		candidates = append(candidates, nearBottom("^"+c.marker+" *"+literal(hints[0]), idle))
	}
	candidates = append(candidates, cue{"^" + c.marker + " *$", 1})
	if c.end.match != "" {
		candidates = append(candidates, nearBottom("^"+c.marker+`.*\n`+strings.TrimPrefix(c.end.match, "^"), idle))
	}
	var others []cue
	for _, row := range slices.Backward(last.Lines()[c.start.lastRow(last)+1:]) {
		for _, phrase := range r.phrases(row) {
			if keyHint.MatchString(phrase) {
				candidates = append(candidates, nearBottom(literal(phrase), idle))
			} else if len(words(phrase)) > 1 {
				others = append(others, nearBottom(literal(phrase), idle))
			}
		}
	}
	return slices.Concat(candidates, []cue{nearBottom("^"+c.marker+" *$", idle)}, others)
}
