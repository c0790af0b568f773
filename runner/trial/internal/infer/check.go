package infer

import (
	"fmt"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/driver"
)

// Reading is a screen whose meaning the recording shows, and what a profile makes of it.
type Reading struct {
	Want   string // as the name of a saved screen starts: ready, busy or dialog-KIND
	Text   string // the screen, as it is saved
	Second float64
	Wrong  string // how it was misread; empty if it was not
}

// Check reads the screens whose meaning is known with the reader that a run uses.
func (r *Recording) Check(p *clients.Profile) (readings []Reading) {
	read := func(want string, m moment) {
		text := m.Save()
		if slices.ContainsFunc(readings, func(earlier Reading) bool { return earlier.Text == text }) {
			return
		}
		e := driver.Explain(p, text)
		reading := Reading{Want: want, Text: text, Second: m.at}
		if got := strings.TrimSuffix(e.State+"-"+e.Kind, "-"); got != want {
			reading.Wrong = fmt.Sprintf("it reads as %s: %s", got, e.Reason)
		}
		readings = append(readings, reading)
	}
	for _, m := range r.idle() {
		read("ready", m)
	}
	for _, turn := range r.waits() {
		for _, m := range []moment{turn[0], turn[len(turn)/2], turn[len(turn)-1]} {
			read("busy", m)
		}
	}
	dialogs, _ := r.dialogs()
	for _, d := range dialogs {
		if d.isTyped() { // it is proposed only in comments
			continue
		}
		for _, m := range d.shown {
			read("dialog-"+d.kind, m)
		}
	}
	return readings
}
