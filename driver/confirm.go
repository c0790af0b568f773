package driver

import (
	"context"
	"fmt"

	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// confirm answers the second question that a chosen option opens. It is a part of that answer, and has no event of its
// own. A client that goes on without asking has taken the answer as it was.
func (s *Session) confirm(ctx context.Context, c choice) error {
	first := s.lastAnswer()
	for range attempts {
		var asked streak[string]
		var wentOn streak[bool]
		v, ok, err := s.within(ctx, unheeded, func(v *reading.View) bool {
			isSecond := v.Dialog != nil && v.Dialog.Confirms
			isFirst := v.Dialog != nil && first != nil && s.lastAnswer() == first
			settled := s.isSettled(v, &asked)
			return isSecond && settled || wentOn.lasted(s, !isSecond && !isFirst && v.State != reading.Unknown, askedAgain)
		})
		if err != nil || !ok || v.Dialog == nil || !v.Dialog.Confirms {
			return err
		}
		if !v.Has(c.option.Confirm.Match.Pattern) {
			return s.strayConfirmation(v)
		}
		s.forgetAnswer()
		second, refused := choose(v.Dialog, []string{reading.Confirm})
		if refused != nil {
			return s.fail(v, event.OriginProfile, event.UnansweredDialog, fmt.Sprintf("%s could not be confirmed: %s", c.meaning, refused.detail))
		}
		if sent, err := s.give(ctx, v, second); sent || err != nil {
			return err
		}
	}
	return nil
}

// strayConfirmation returns the failure for a second question that the chosen option does not have. The key may have
// chosen another option, so nothing is confirmed.
func (s *Session) strayConfirmation(v *reading.View) error {
	return s.fail(v, event.OriginProfile, event.UnansweredDialog, "the client asks to confirm an option that was not chosen")
}
