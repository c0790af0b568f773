package steps

import (
	"context"
	"time"

	"termarium/driver"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/verdict"
)

// droppedTurn is how long a client must leave an unfinished turn alone before it counts as having dropped it.
const droppedTurn = 3 * time.Second

// Emit is the sink of the driver and the instruments. It ties the screen's turns to the model's.
func (s *Steps) Emit(body event.Body) {
	switch e := body.(type) {
	case event.Prompt:
		s.missed.sent(e.Text)
	case event.ModelRequest: // comes after the prompt that caused it, though the screen lags
		if session := s.latest.Load(); session != nil && !e.Side {
			session.Taken()
		}
		s.missed.arrived(e, s.Stage.Spec.Model)
	case event.TurnEnd:
		s.unfinished.Store(s.Stage.Model.TurnEnded())
	}
	s.Recorder.Emit(body)
}

// promptError is the error of a turn, with the prompt that was to begin it.
type promptError struct {
	error
	text string
}

func (e promptError) Unwrap() error { return e.error }

func (s *Steps) prompt(ctx context.Context, prompt *plans.Prompt) error {
	if err := s.turn(ctx, prompt); err != nil {
		return promptError{err, prompt.Text}
	}
	return nil
}

// turn does a turn, and checks it against the model's traffic.
func (s *Steps) turn(ctx context.Context, prompt *plans.Prompt) error {
	options := driver.PromptOptions{Meant: prompt.Meant, Timeout: s.Scale.Of(prompt.Timeout)}
	if prompt.Meant { // the client is to make something else of it
		s.Stage.Model.ForgetRefusal()
		return s.client.session.Prompt(ctx, prompt.Text, options)
	}
	s.unfinished.Store(false)
	s.Stage.Model.Expect(prompt.Text)
	err := s.client.session.Prompt(ctx, prompt.Text, options)
	// This goes before any other failure, since a client that fails on some other text has not failed on the treatment.
	if detail := s.Stage.Model.Mangled(); detail != "" {
		return &verdict.Failure{Reason: event.PromptMangled, Origin: event.OriginProfile, Detail: detail}
	}
	if err != nil || !s.unfinished.Load() || s.Stage.Model.Unrecovered() != "" {
		return err
	}
	return s.watching(ctx, func(ctx context.Context) error { return s.wait(ctx, s.Scale.Of(droppedTurn)) })
}

// endingTurn takes the result of a step that waits for the end of a turn, and adds what the model's traffic shows.
func (s *Steps) endingTurn(err error) error {
	if err != nil {
		return err
	}
	return s.checkModel()
}
