package driver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// choice is an answer that a dialog can be given.
type choice struct {
	meaning string
	row     int            // the option that stands for it
	option  clients.Option // with no keys and nothing to type, the highlight is moved to the row and Enter pressed
}

// refusal says why a dialog gets no answer, and whose doing that is.
type refusal struct{ origin, detail string }

// choose returns the first of the wanted meanings that a dialog offers. It does not pass over one that is on the screen
// and cannot be chosen, since the plan prefers that one.
func choose(d *reading.Dialog, wanted []string) (choice, *refusal) {
	for _, meaning := range wanted {
		switch meaning {
		case clients.AnswerStop:
			return choice{meaning: meaning}, nil
		case clients.AnswerPreselected:
			return preselected(d)
		}
		if obstacle := d.Obstacle(meaning); obstacle != "" {
			return choice{}, cannotChoose(d, meaning, obstacle)
		}
		if row, ok := d.Index(meaning); ok {
			option, _ := d.Options.Get(meaning)
			return choice{meaning, row, option}, nil
		}
	}
	return choice{}, notOffered(d, wanted)
}

func preselected(d *reading.Dialog) (choice, *refusal) {
	if !d.ShowsHighlight() {
		return choice{}, cannotChoose(d, clients.AnswerPreselected, "the screen does not show which option is highlighted")
	}
	c := choice{meaning: cmp.Or(d.Highlighted(), clients.AnswerPreselected), row: d.Selected}
	c.option, _ = d.Options.Get(c.meaning)
	if slices.ContainsFunc(c.option.Keys, isArrow) { // which would lead away from it
		c.option.Keys = nil
	}
	return c, nil
}

func isArrow(key clients.Key) bool {
	return slices.Contains([]string{"up", "down", "left", "right"}, strings.ToLower(string(key)))
}

func cannotChoose(d *reading.Dialog, meaning, obstacle string) *refusal {
	return &refusal{event.OriginProfile, fmt.Sprintf("the profile cannot choose %s in this %s dialog: %s", meaning, d.Kind, obstacle)}
}

// notOffered explains a dialog in which no wanted meaning was found. That is the client's doing only if the profile
// cannot have missed it.
func notOffered(d *reading.Dialog, wanted []string) *refusal {
	offered := cmp.Or(strings.Join(d.Offered(), ", "), "no option that the profile can choose")
	if len(wanted) == 0 {
		return &refusal{event.OriginClient, fmt.Sprintf("the plan has no answer for a %s dialog, which offers %s", d.Kind, offered)}
	}
	origin := event.OriginClient
	expected := slices.ContainsFunc(wanted, func(meaning string) bool { return slices.Contains(d.Options.Keys(), meaning) })
	if expected || !d.KnowsEveryOption() {
		origin = event.OriginProfile
	}
	return &refusal{origin, fmt.Sprintf("the plan answers %s, but this %s dialog offers %s", strings.Join(wanted, " or "), d.Kind, offered)}
}
