package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"termarium/evidence"
	"termarium/evidence/analysis"
)

// The plot's area, in the units of its SVG.
const plotWidth, plotHeight = 520.0, 170.0

const mostNotes = 200

// order sets the planned order against the real one.
type order struct {
	Started, Early int    // runs; an early one began before a run that was planned ahead of it
	Valid, Invalid string // SVG paths with a mark for each attempt
	Span           time.Duration
	Notes          []note
	MoreNotes      int
}

type note struct {
	Time time.Time
	Text string
}

func newOrder(r *analysis.Results) order {
	var o order
	var began, ended, latest time.Time
	for _, run := range r.Runs {
		for i, try := range r.Campaign.Runs[run.ID].Tries {
			if began.IsZero() || try.Started.Before(began) {
				began = try.Started
			}
			if end := try.Started.Add(time.Duration(try.Seconds * float64(time.Second))); end.After(ended) {
				ended = end
			}
			if i > 0 {
				continue
			}
			if o.Started++; try.Started.Before(latest) {
				o.Early++
			} else {
				latest = try.Started
			}
		}
	}
	o.Span = max(ended.Sub(began), time.Second)
	o.plot(r, began)
	o.Span = o.Span.Round(time.Second)
	for _, e := range r.Campaign.Notes {
		if text := describeEntry(e); text != "" {
			o.Notes = append(o.Notes, note{e.Time, clip(text, 400)})
		}
	}
	slices.SortStableFunc(o.Notes, func(a, b note) int { return a.Time.Compare(b.Time) })
	o.Notes, o.MoreNotes = o.Notes[:min(len(o.Notes), mostNotes)], max(len(o.Notes)-mostNotes, 0)
	return o
}

func (o *order) plot(r *analysis.Results, began time.Time) {
	var valid, invalid strings.Builder
	for position, run := range r.Runs {
		y := 5 + (plotHeight-10)*float64(position)/float64(max(len(r.Runs)-1, 1))
		for _, try := range r.Campaign.Runs[run.ID].Tries {
			x := plotWidth * float64(try.Started.Sub(began)) / float64(o.Span)
			switch try.Status {
			case evidence.Valid:
				fmt.Fprintf(&valid, "M%.1f %.1fh%.1f", x, y, plotWidth*try.Seconds/o.Span.Seconds())
			case evidence.Invalid:
				fmt.Fprintf(&invalid, "M%.1f %.1fl7 7m0-7l-7 7", x-3.5, y-3.5)
			}
		}
	}
	o.Valid, o.Invalid = valid.String(), invalid.String()
}

// describeEntry tells of a journal entry that bears on the order, and returns nothing for any other.
func describeEntry(e evidence.Entry) string {
	because := ""
	if why := cmp.Or(e.Reason, e.Text); why != "" {
		because = ": " + why
	}
	switch e.Type {
	case evidence.EntryPause:
		return e.Client + " was put aside" + because
	case evidence.EntryUnpause:
		return e.Client + " was tried again"
	case evidence.EntryDeparture:
		return e.Run + " went ahead of " + e.Planned + because
	case evidence.EntryMerge:
		return "Shard " + e.Shard + " was merged"
	}
	return ""
}
