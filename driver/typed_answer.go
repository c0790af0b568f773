package driver

import (
	"context"
	"fmt"

	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// typeAnswer types an option's text after the question, and presses Enter once it is seen there alone.
func (s *Session) typeAnswer(ctx context.Context, start *reading.View, c choice) (sent bool, err error) {
	text, began := c.option.Type, s.now()
	if start.Dialog.Typed == "" {
		if err := s.send(ctx, text); err != nil {
			return false, err
		}
	}
	var shown streak[bool]
	v, ok, err := s.within(ctx, response, func(v *reading.View) bool {
		return shown.lasted(s, sameDialog(v, start) && v.Dialog.Typed == text, s.typing.Gap)
	})
	if err != nil {
		return false, err
	}
	if !ok {
		detail := fmt.Sprintf("%q, which is typed for %s, did not show alone after the question; an answer that needs no Enter is given with keys", text, c.meaning)
		return false, s.leaveUnanswered(start, s.since(began), refusal{event.OriginProfile, detail})
	}
	return s.commit(ctx, v, c, "enter")
}
