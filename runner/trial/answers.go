package trial

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"termarium/clients"
	"termarium/driver"
	"termarium/evidence/event"
)

// Meanings that the checks name.
const (
	once   = "once"
	accept = "accept"
	deny   = "deny"
)

// noDialog stands for a dialog whose place in the profile is not known.
const noDialog = -1

// aim is the answer that a check is about.
type aim struct {
	dialog  int // its place in the profile
	meaning string
}

// question is a dialog that the client showed.
type question struct {
	event.Dialog
	dialog int
}

// answers gives one dialog the meaning that is being tried, and every other the least that lets the client go on.
type answers struct {
	profile *clients.Profile
	screen  func() string

	mu      sync.Mutex
	aim     *aim
	showing int // the dialog that is being answered
	asked   []question
	reached bool // the dialog of an aim has been shown
}

// aimAt sets the answer to try, or with nil takes it away.
func (a *answers) aimAt(target *aim) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.aim = target
}

func (a *answers) choose(kind string, _ map[string]string) []string {
	dialog := a.identify(kind)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.showing = dialog
	switch {
	case a.aim != nil && a.aim.dialog == dialog:
		a.reached = true
		return []string{a.aim.meaning, clients.AnswerStop}
	case dialog != noDialog && a.profile.Dialogs[dialog].Default != "":
		return nil
	}
	return []string{once, accept, "session", "project", "always", "all-session", "all-project"}
}

// identify returns which of the profile's dialogs of a kind is on the screen.
func (a *answers) identify(kind string) int {
	candidates := dialogsOfKind(a.profile, kind)
	if len(candidates) == 1 {
		return candidates[0]
	}
	for range 20 { // the client may be redrawing it
		rule := driver.Explain(a.profile, a.screen()).Rule
		for _, dialog := range candidates {
			if strings.HasPrefix(rule, dialogKey(dialog)) {
				return dialog
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
	return noDialog
}

func dialogsOfKind(p *clients.Profile, kind string) (places []int) {
	for i, d := range p.Dialogs {
		if d.Kind == kind {
			places = append(places, i)
		}
	}
	return places
}

// dialogKey names a dialog as `client explain` does.
func dialogKey(dialog int) string { return fmt.Sprintf("dialogs[%d]", dialog) }

func (a *answers) record(e event.Dialog) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.asked = append(a.asked, question{e, a.showing})
}

// take returns the questions since the last call.
func (a *answers) take() []question {
	a.mu.Lock()
	defer a.mu.Unlock()
	asked := a.asked
	a.asked = nil
	return asked
}

func (a *answers) hasReached() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.reached
}

// notOffered is the error for a meaning that a dialog did not show.
type notOffered struct{ error }

func (n notOffered) Unwrap() error { return n.error }

// notOnOffer returns an error if the last dialog was left open because it lacked the meaning that is being tried.
func (a *answers) notOnOffer(save func(label, text string) string) error {
	a.mu.Lock()
	stopped := len(a.asked) > 0 && a.asked[len(a.asked)-1].Answer == clients.AnswerStop
	target := a.aim
	a.mu.Unlock()
	if !stopped || target == nil {
		return nil
	}
	screen := a.screen()
	shown := driver.Explain(a.profile, screen)
	offered := cmp.Or(strings.Join(shown.Offered, ", "), "nothing that the profile knows")
	option, _ := a.profile.Dialogs[target.dialog].Options.Get(target.meaning)
	// A question that takes typed answers does not show how many there are, but it never lacks a plain yes or no.
	mayBeThere := shown.Unlabelled && (option.Type == "" || slices.Contains([]string{once, accept, deny}, target.meaning))
	if !mayBeThere {
		return notOffered{untried("it was not on offer; the dialog has " + offered)}
	}
	return &driver.Error{
		Reason: event.UnansweredDialog, Screen: save(event.UnansweredDialog, screen),
		Detail: fmt.Sprintf("the label of %s matches no option, and the dialog has an option with no meaning beside %s", target.meaning, offered),
	}
}

// among returns the first question that was one of the profile's dialogs.
func among(asked []question, dialog int) (question, bool) {
	if i := slices.IndexFunc(asked, func(q question) bool { return q.dialog == dialog }); i >= 0 {
		return asked[i], true
	}
	return question{}, false
}
