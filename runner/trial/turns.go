package trial

import (
	"context"
	"errors"
	"fmt"

	"termarium/evidence/event"
	"termarium/runner/internal/addition"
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

func (l *live) prompts(ctx context.Context) (string, error) {
	count := l.promptCount
	if count == 0 {
		return "", skip("none were asked for")
	}
	fates := map[string]int{}
	for sent := 1; sent <= count && fates[failed] < giveUp && ctx.Err() == nil; sent++ {
		if sent > 1 && sent%perSession == 1 {
			if err := l.shared.shut(ctx); err != nil {
				return "", err
			}
		}
		kind, text := prompt(sent)
		fate, err := l.deliver(ctx, text)
		if sent == 1 && errors.Is(err, errUnseen) && l.Profile.Model.API == "" {
			l.modelless = true
			return "", skip("one was submitted, but the program asks no model, so there is nothing to compare it with")
		}
		fates[fate]++
		if err != nil && ctx.Err() == nil {
			l.report(Check{fmt.Sprint("prompt ", sent), Note, fmt.Sprintf("%s, %s: %s", kind, fate, describe(l.Profile, err))})
		}
	}
	return judge(fates, count/perRefusal)
}

func (l *live) clusters(ctx context.Context) (string, error) {
	if l.promptCount == 0 {
		return "", skip("no prompts were asked for")
	}
	fates := map[string]int{}
	for _, text := range clusters {
		fate, err := l.deliver(ctx, text)
		if errors.Is(err, errUnseen) && l.Profile.Model.API == "" {
			return "", errModelless
		}
		fates[fate]++
		if err != nil && fate != refused && ctx.Err() == nil {
			l.report(Check{"cluster", Note, fate + ": " + describe(l.Profile, err)})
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

var (
	errUnseen    = errors.New("the turn ended with no request to the model")
	errModelless = skip("the program asks no model")
)

// alteration says how a request of the conversation departs from the prompt, and how to mend it if text was only added.
func alteration(text string, events []event.Body) error {
	wrong, ok := find(events, func(r event.ModelRequest) bool { return !r.Side && r.Prompt != text })
	if !ok {
		return nil
	}
	if added, ok := addition.Find(text, wrong.Prompt); ok {
		return fmt.Errorf("in model request %d, %s\n%s", wrong.Request, added, added.Remedy())
	}
	return fmt.Errorf("in model request %d, %s", wrong.Request, difference(text, wrong.Prompt))
}

// deliver submits a prompt and compares it with every request of its turn.
func (l *live) deliver(ctx context.Context, text string) (fate string, err error) {
	if err := l.Profile.CheckPrompt(text, false); err != nil {
		return refused, err
	}
	events, err := l.shared.submit(ctx, text, 0)
	if err := alteration(text, events); err != nil {
		return altered, err
	}
	_, arrived := find(events, inConversation)
	switch {
	case hasReason(err, event.PromptMangled) && !arrived:
		return refused, err
	case err != nil:
		return failed, err
	case !arrived:
		return failed, errUnseen
	}
	return exact, nil
}
