package reading

import (
	"slices"
	"time"

	"termarium/clients"
)

// goneAfter is how long a message must be absent to count again, so that a redraw does not repeat it.
const goneAfter = 250 * time.Millisecond

// Tally counts each appearance of a message once, though it may stay in the transcript, scroll, or be covered.
type Tally struct {
	Cues []clients.Cue
	// Showing holds its matches on the last view.
	Showing []Match

	known    []Match // those that were counted, as base shows them
	base     *View
	last     *View
	fewer    time.Time // since when some of them have been missing
	expected bool
}

// Dismissed says that the message was told to go, so that it counts again however soon it is back.
func (t *Tally) Dismissed() { t.expected = true }

// Observe returns how many new appearances a view has. While text is being typed, a composer that grows may hide old ones.
func (t *Tally) Observe(v *View, typing bool, now time.Time) int {
	showing := v.Find("", t.Cues...)
	if !t.fewer.IsZero() {
		elsewhere := len(showing) > len(t.Showing) && v.above(showing) != t.base.above(t.known)
		if t.expected || elsewhere || now.Sub(t.fewer) >= goneAfter {
			t.known, t.base, t.fewer, t.expected = t.Showing, t.last, time.Time{}, false
		}
	}
	t.Showing, t.last = showing, v
	plain := !typing && (v.State == Ready || v.State == Busy)
	if len(t.known) > 0 && !typing {
		if rows := scrolled(t.base, v); rows > 0 {
			t.known = slices.Clone(below(t.known, rows-1))
			for i := range t.known {
				t.known[i].First -= rows
			}
			t.base = v
		}
	}
	fresh := len(t.Showing) - len(t.known)
	switch {
	case fresh >= 0:
		t.known, t.base, t.fewer = t.Showing, v, time.Time{}
	case !plain && !t.expected:
		t.fewer = time.Time{}
	case t.fewer.IsZero():
		t.fewer = now
	}
	return max(fresh, 0)
}

// above returns the text that precedes the last of some matches.
func (v *View) above(matches []Match) string {
	for y := matches[len(matches)-1].First - 1; y >= 0; y-- {
		if line := gist(v.Line(y)); line != "" {
			return line
		}
	}
	return ""
}

// scrolled returns by how many rows the text has moved up between two views, or 0 if that cannot be told.
func scrolled(from, to *View) int {
	const proof = 3 // rows with text that must agree
	for shift := range from.Rows {
		agreed := 0
		for y := 0; y+shift < len(from.Rows) && y < len(to.Rows) && from.Rows[y+shift].Text == to.Rows[y].Text; y++ {
			if to.Line(y) != "" {
				agreed++
			}
			if agreed == proof {
				return shift
			}
		}
	}
	return 0
}
