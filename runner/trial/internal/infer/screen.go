package infer

import (
	"slices"
	"strings"
)

func (r *Recording) screenSection(dialogs []dialog) Section {
	s := Section{Key: "screen"}
	c, ok := findComposer(r.samples())
	if !ok {
		s.gap(0, "screen", "no marker was seen to start the row on which prompts were typed. Type a prompt, and wait a moment before Enter")
		return s
	}
	idle, waits := r.idle(), r.waits()
	busy := r.busyCues(idle, waits)
	ready, ok := r.readyCue(c, idle, slices.Concat(waits...), len(busy) > 0)
	if !ok {
		s.gap(0, "screen", "the composer starts with "+c.start.String()+", but no cue was on each screen on which a prompt was begun")
		return s
	}
	s.add("screen:")
	s.add("  composer:")
	s.add("    start: %s", c.start)
	if c.end.match != "" {
		s.add("    end: %s", c.end)
	}
	if len(dialogs) > 0 && !slices.ContainsFunc(dialogs, func(d dialog) bool { return d.isTyped() || c.start.lastRow(d.shown[0]) > d.last }) {
		s.add("    modal: true # each dialog hid it")
	}
	s.add("  ready: %s", ready)
	switch {
	case len(busy) > 0:
		s.add("  busy:")
		for _, c := range busy {
			s.add("    - %s", c)
		}
	case len(waits) == 0:
		s.gap(1, "screen.busy", "no turn was slow enough to show it. Type `slow`")
	case ready.count(slices.Concat(waits...)) > 0:
		s.gap(1, "screen.busy", "nothing was on the screens of slow turns alone, and the ready cue was on them")
	}
	ended := r.endings(c)
	if end, ok := r.turnEndCue(ended, waits); ok {
		s.add("  turn_end: %s", end)
		if slices.ContainsFunc(ended, func(e ending) bool { return !slices.ContainsFunc(e.below, duration.MatchString) }) {
			s.add("  turn_end_optional: true # a turn had none")
		}
	} else {
		s.add("  # No line was seen to end each turn, so a turn ends when ready has held for `settle`.")
	}
	if reply, ok := replyCue(ended); ok {
		s.add("  reply: %s", reply)
	}
	s.add("  # error, quota: the defaults apply. Type `error` and `limit` under `client record` to see this client's words.")
	return s
}

// depth returns how many rows with text there are from a row down.
func depth(m moment, y int) (rows int) {
	for _, row := range m.Rows[y:] {
		if strings.TrimSpace(row.Text) != "" {
			rows++
		}
	}
	return rows
}

// spareRows leaves room under a cue for a status line or a warning.
const spareRows = 3

// nearBottom limits a cue to the last rows in which some screens have it, so that the transcript cannot imitate it.
func nearBottom(match string, shown []moment) cue {
	c, deepest := cue{match: match}, 0
	for _, m := range shown {
		if y := c.lastRow(m); y >= 0 {
			deepest = max(deepest, depth(m, y))
		}
	}
	c.within = deepest + strings.Count(match, `\n`) + spareRows
	return c
}
