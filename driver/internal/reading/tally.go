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
	fewer    time.Time // since when some of them have been missing
	expected bool
}

// Dismissed says that the message was told to go, so that it counts again however soon it is back.
func (t *Tally) Dismissed() { t.expected = true }

// Observe returns how many new appearances a view has. While text is being typed, a composer that grows may hide old ones.
func (t *Tally) Observe(v *View, typing bool, now time.Time) int {
	if !t.fewer.IsZero() && (t.expected || now.Sub(t.fewer) >= goneAfter) {
		t.known, t.fewer, t.expected = t.Showing, time.Time{}, false
	}
	t.Showing = v.Find("", t.Cues...)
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
