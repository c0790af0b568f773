package driver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"termarium/clients"
	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// answerDialog answers the settled dialog of a view. If that changes meanwhile, it leaves it to settle again.
func (s *Session) answerDialog(ctx context.Context, v *reading.View) error {
	s.forgetAnswer()
	d := v.Dialog
	c, refused := choose(d, s.wanted(d))
	switch {
	case refused != nil:
		return s.leaveUnanswered(v, 0, *refused)
	case c.meaning == clients.AnswerStop:
		if s.stopped != d.Key {
			s.stopped = d.Key
			s.save("dialog-"+d.Kind, v)
			s.emit(s.dialogEvent(v, c.meaning))
		}
		return errStopped
	case len(c.keys) > 0:
		return s.pressOwnKeys(ctx, v, c)
	}
	v, there, err := s.moveHighlight(ctx, v, c.row)
	if !there || v.Dialog.Obstacle(c.meaning) != "" {
		return err
	}
	_, err = s.commit(ctx, v, c, "enter")
	return err
}

// wanted returns the meanings that a dialog should get, the preferred one first.
func (s *Session) wanted(d *reading.Dialog) []string {
	var wanted []string
	if s.cfg.Answer != nil {
		wanted = s.cfg.Answer(d.Kind, d.Captures)
	}
	if len(wanted) == 0 && d.Default != "" {
		return []string{d.Default}
	}
	return wanted
}

func (s *Session) dialogEvent(v *reading.View, meaning string) event.Body {
	shown, captures := v.Content(), maps.Clone(v.Dialog.Captures)
	for name, text := range shown.Details {
		if s.cfg.Unwrap != nil {
			text = s.cfg.Unwrap(text)
		}
		captures[name] = text
	}
	return event.Dialog{Kind: v.Dialog.Kind, Answer: meaning, Text: shown.Text, Abridged: shown.Abridged, Captures: captures}
}

// leaveUnanswered records a view's dialog with no answer, and returns the failure.
func (s *Session) leaveUnanswered(v *reading.View, waited time.Duration, why refusal) error {
	s.emit(s.dialogEvent(v, ""))
	return s.failAfter(v, waited, why.origin, event.UnansweredDialog, why.detail)
}

// commit sends the key that answers a view's dialog, and records the answer just ahead of it. It does neither if the
// dialog or its highlight has changed since that view.
func (s *Session) commit(ctx context.Context, v *reading.View, c choice, key clients.Key) (sent bool, err error) {
	s.save("dialog-"+v.Dialog.Kind, v)
	if latest := s.current(); !sameDialog(latest, v) || latest.Dialog.Selected != v.Dialog.Selected {
		return false, nil
	}
	s.markAnswered(v, c)
	err = s.sendWith(ctx, key.Bytes(v.Modes.ApplicationCursor), s.dialogEvent(v, c.meaning))
	return err == nil, err
}

func sameDialog(v, other *reading.View) bool {
	return v.Dialog != nil && v.Dialog.Key == other.Dialog.Key
}

// moveHighlight brings the highlight to an option one step at a time, and sees it stay there.
func (s *Session) moveHighlight(ctx context.Context, start *reading.View, row int) (v *reading.View, there bool, err error) {
	v = start
	began := s.now()
	for steps := 0; v.Dialog.Selected != row; steps++ {
		from, key := v.Dialog.Selected, clients.Key("down")
		if from > row {
			key = "up"
		}
		if err := s.press(ctx, key); err != nil {
			return v, false, err
		}
		var moved streak[int]
		var ok bool
		v, ok, err = s.within(ctx, response, func(v *reading.View) bool {
			if !sameDialog(v, start) {
				return moved.lasted(s, -1, start.Dialog.Settle)
			}
			return v.Dialog.Selected != from && moved.lasted(s, v.Dialog.Selected+1, s.typing.Gap)
		})
		if err != nil || !sameDialog(v, start) {
			return v, false, err
		}
		if !ok || steps > len(v.Rows) {
			detail := fmt.Sprintf("the arrow keys do not bring the highlight to option %d", row+1)
			return v, false, s.leaveUnanswered(v, s.since(began), refusal{event.OriginProfile, detail})
		}
	}
	return v, true, nil
}

// pressOwnKeys presses the keys that the profile gives for an option. Arrows at their start choose nothing, so the answer
// is recorded with the key after them.
func (s *Session) pressOwnKeys(ctx context.Context, start *reading.View, c choice) error {
	v, keys, began := start, c.keys, s.now()
	for ; len(keys) > 1 && isArrow(keys[0]); keys = keys[1:] {
		var err error
		if v, err = s.pressArrow(ctx, v, keys[0]); err != nil || v.Dialog == nil || v.Dialog.Question() != start.Dialog.Question() {
			return err
		}
	}
	if confirmsAnother(keys[0], c, start, v) {
		return s.leaveUnanswered(v, s.since(began), refusal{event.OriginProfile, misleadingKeys(c)})
	}
	sent, err := s.commit(ctx, v, c, keys[0])
	if !sent {
		return err
	}
	return s.pressRest(ctx, v, c, keys[1:])
}

// pressArrow presses an arrow key, and returns the view once it has had time to change and come to rest.
func (s *Session) pressArrow(ctx context.Context, was *reading.View, key clients.Key) (*reading.View, error) {
	if err := s.press(ctx, key); err != nil {
		return was, err
	}
	var changed streak[bool]
	v, _, err := s.within(ctx, askedAgain, func(v *reading.View) bool {
		return changed.lasted(s, v.Dialog != nil && !v.LooksLike(was), s.typing.Gap)
	})
	return v, err
}

// pressRest presses the keys after the first. One key may be enough, and the next must not land on another screen.
func (s *Session) pressRest(ctx context.Context, start *reading.View, c choice, keys []clients.Key) error {
	for _, key := range keys {
		v, gone, err := s.within(ctx, askedAgain, func(v *reading.View) bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.answer == nil || s.answer.left || v.Dialog != nil && s.answer.isChanged(v)
		})
		if gone || err != nil || v.Dialog == nil {
			return err
		}
		if confirmsAnother(key, c, start, v) {
			return s.failAfter(v, s.scaled(askedAgain), event.OriginProfile, event.UnansweredDialog, misleadingKeys(c))
		}
		s.markAnswered(v, c)
		if err := s.press(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// confirmsAnother reports whether a key is an Enter that would confirm another option than the chosen one. If the keys
// since the start have changed the screen and not the marker, the marker tells nothing: they may have moved a colour, or
// typed a number.
func confirmsAnother(key clients.Key, c choice, start, v *reading.View) bool {
	d := v.Dialog
	row, ok := d.Row(c.meaning)
	elsewhere := !ok || d.Selected != row || !slices.Contains([]string{"", c.meaning}, d.Highlighted())
	markerTells := d.Selected != start.Dialog.Selected || v.LooksLike(start)
	return key.Bytes(false) == "\r" && d.ShowsHighlight() && elsewhere && markerTells
}

func misleadingKeys(c choice) string {
	return fmt.Sprintf("the keys for %s leave the highlight on another option, which Enter would confirm", c.meaning)
}
