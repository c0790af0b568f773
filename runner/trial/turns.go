package trial

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"termarium/clients"
	"termarium/driver"
	"termarium/evidence/event"
)

// What can become of a prompt.
const (
	exact   = "exact"
	refused = "refused" // before Enter, with a reason
	altered = "altered"
	failed  = "failed" // in any other way
)

const (
	perRefusal = 50 // one prompt in this many may be refused
	perSession = 50 // after which the client is reopened, before it would shorten the conversation
	giveUp     = 3  // failed prompts
)

func (l *live) prompts(ctx context.Context, count int) (string, error) {
	if count == 0 {
		return "", skip("none were asked for")
	}
	fates := map[string]int{}
	for sent := 1; sent <= count && fates[failed] < giveUp && ctx.Err() == nil; sent++ {
		if sent > 1 && sent%perSession == 1 {
			if err := l.abandon(ctx); err != nil {
				return "", err
			}
		}
		kind, text := prompt(sent)
		fate, err := l.deliver(ctx, text)
		if sent == 1 && errors.Is(err, errUnseen) && l.Profile.Model.API == "" {
			l.modelless = true
			return "", skip("one was submitted, but the program asks no model, so there is nothing to compare it with")
		}
		if fates[fate]++; err != nil && ctx.Err() == nil {
			l.report(Check{fmt.Sprint("prompt ", sent), Note, fmt.Sprintf("%s, %s: %s", kind, fate, l.describe(err))})
		}
	}
	return judge(fates, count/perRefusal)
}

func (l *live) clusters(ctx context.Context) (string, error) {
	fates := map[string]int{}
	for _, text := range clusters {
		fate, err := l.deliver(ctx, text)
		if fates[fate]++; err != nil && fate != refused && ctx.Err() == nil {
			l.report(Check{"cluster", Note, fate + ": " + l.describe(err)})
		}
	}
	return judge(fates, len(clusters))
}

// judge sums up what became of some prompts, as an error if any went wrong or too many were refused.
func judge(fates map[string]int, mayRefuse int) (string, error) {
	summary := fmt.Sprintf("%d exact, %d refused, %d altered, %d failed", fates[exact], fates[refused], fates[altered], fates[failed])
	if fates[altered]+fates[failed] > 0 || fates[refused] > mayRefuse {
		return "", errors.New(summary)
	}
	return summary, nil
}

var errUnseen = errors.New("the turn ended with no request to the model")

// deliver submits a prompt and compares it with every request of its turn.
func (l *live) deliver(ctx context.Context, text string) (fate string, err error) {
	if err := l.Profile.CheckPrompt(text, false); err != nil {
		return refused, err
	}
	events, err := l.submit(ctx, text)
	if wrong, ok := find(events, func(r event.ModelRequest) bool { return !r.Side && r.Prompt != text }); ok {
		return altered, fmt.Errorf("in model request %d, %s", wrong.Request, difference(text, wrong.Prompt))
	}
	_, arrived := find(events, func(r event.ModelRequest) bool { return !r.Side })
	failure, _ := errors.AsType[*driver.Error](err)
	switch {
	case failure != nil && failure.Reason == event.PromptMangled && !arrived:
		return refused, err
	case err != nil:
		return failed, err
	case !arrived:
		return failed, errUnseen
	}
	return exact, nil
}

// action is something that the bench's script makes a client do.
type action struct {
	name, prompt string
	applies      func(*clients.Wiring) bool
	file, holds  string // what it leaves in the guest; without a file, a call of the bench's server
}

var actions = []action{
	{name: "tool", prompt: "call the tool", applies: func(w *clients.Wiring) bool { return w.API != "" }},
	{name: "command", prompt: "shell out once", applies: func(w *clients.Wiring) bool { return len(w.Shell) > 0 }, file: "made-by-shell"},
	{name: "edit", prompt: "edit the notes", applies: func(w *clients.Wiring) bool { return len(w.Edit) > 0 }, file: notesFile, holds: "after"},
}

func (l *live) act(ctx context.Context, a action) (string, error) {
	if !a.applies(&l.Profile.Model) {
		return "", skip("the profile's `model` does not say how")
	}
	events, err := l.submit(ctx, a.prompt)
	// A client that was just opened can take a prompt before it has its server's tools.
	if _, called := find(events, func(event.ModelCall) bool { return true }); err == nil && !called {
		events, err = l.submit(ctx, a.prompt)
	}
	if err != nil {
		return "", err
	}
	if !l.happened(ctx, a, events) {
		if result, ok := find(events, func(event.ModelResult) bool { return true }); ok {
			return "", fmt.Errorf("it had no effect; %s gave %.300q", result.Name, result.Text)
		}
		reply, _ := find(events, func(r event.ModelReply) bool { return !r.Side })
		return "", fmt.Errorf("no tool was called; the model said %q", reply.Text)
	}
	if dialog, ok := find(events, func(event.Dialog) bool { return true }); ok {
		return fmt.Sprintf("done, after a dialog of kind %s was answered with %s", dialog.Kind, dialog.Answer), nil
	}
	if l.Mode == askMode {
		return "", errors.New("it was done with no dialog, although the mode is " + askMode)
	}
	return "done, with no dialog", nil
}

func (l *live) happened(ctx context.Context, a action, events []event.Body) bool {
	if a.file == "" {
		_, called := find(events, func(c event.MCPCall) bool { return c.OK })
		return called
	}
	data, err := l.guest.ReadFile(ctx, a.file)
	return err == nil && strings.TrimSpace(string(data)) == a.holds
}
