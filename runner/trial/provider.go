package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"termarium/driver"
	"termarium/evidence/event"
)

// retryPatience is how long a client may go on retrying a request that fails.
const retryPatience = 30 * time.Second

// errorChecks has an error that clients retry, some for minutes, and one that they give up on at once.
func (l *live) errorChecks() []step {
	return []step{
		{"error:503", func(ctx context.Context) (string, error) { return l.tryError(ctx, "error of the provider's") }},
		{"error:400", func(ctx context.Context) (string, error) { return l.tryError(ctx, "reject this request") }},
	}
}

func (l *live) tryError(ctx context.Context, prompt string) (string, error) {
	switch {
	case len(l.Profile.Screen.Error) == 0:
		return "", skip("the profile turns screen.error off")
	case l.modelless:
		return "", errModelless
	}
	return l.apart(ctx, scene{mode: l.askingMode}, func(s *subject) (string, error) {
		if err := s.open(ctx); err != nil {
			return "", err
		}
		began := time.Now()
		events, err := s.submit(ctx, prompt, retryPatience)
		refusals := 0
		for _, e := range events {
			if reply, ok := e.(event.ModelReply); ok && !reply.Side && !reply.OK {
				refusals++
			}
		}
		failure, _ := errors.AsType[*driver.Error](err)
		switch {
		case err == nil && refusals == 0:
			return "", l.whyNoError(prompt, events)
		case err == nil:
			return "", &driver.Error{
				Reason: "error-unread", Detail: "the model failed, and the turn was read as having ended well; see screen.error",
				Screen: s.saveScreen("error", s.session.Snapshot()),
			}
		case failure == nil || refusals == 0:
			return "", err
		case failure.Reason == event.ProviderError:
			return fmt.Sprintf("read as a provider-error after %.0f s and %d failed requests", time.Since(began).Seconds(), refusals), nil
		case failure.Reason == event.Timeout && failure.Origin == event.OriginClient:
			return "", untriedf("the client was still at it after %s and %d failed requests", retryPatience, refusals)
		case failure.Reason == event.ClientExited:
			return "", untried("the client exits on the error, so its screen cannot be read")
		}
		return "", err
	})
}

func (l *live) whyNoError(prompt string, events []event.Body) error {
	if _, arrived := find(events, inConversation); !arrived && l.Profile.Model.API == "" {
		return errModelless
	} else if !arrived {
		return errUnseen
	}
	if err := alteration(prompt, events); err != nil {
		return fmt.Errorf("the bench's script did not know its prompt: %w", err)
	}
	return errors.New("the model was asked, and gave no error")
}
