package driver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"termarium/clients"
	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// answerDialog answers the settled dialog of a view. If that changes meanwhile, it leaves it to settle again.
func (s *Session) answerDialog(ctx context.Context, v *reading.View) error {
	s.forgetAnswer()
	d := v.Dialog
	if d.Confirms {
		return s.strayConfirmation(v)
	}
	c, refused := choose(d, s.wanted(v))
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
	}
	sent, err := s.give(ctx, v, c)
	if !sent || err != nil || c.option.Confirm == nil {
		return err
	}
	return s.confirm(ctx, c)
}

// give sends the keys for a choice. It has not answered if the dialog changed before the deciding key.
func (s *Session) give(ctx context.Context, v *reading.View, c choice) (sent bool, err error) {
	switch {
	case c.option.Type != "":
		return s.typeAnswer(ctx, v, c)
	case len(c.option.Keys) > 0:
		return s.pressOwnKeys(ctx, v, c)
	}
	v, there, err := s.moveHighlight(ctx, v, c.row)
	if !there || v.Dialog.Obstacle(c.meaning) != "" {
		return false, err
	}
	return s.commit(ctx, v, c, "enter")
}

// wanted returns the meanings that a view's dialog should get, the preferred one first.
func (s *Session) wanted(v *reading.View) []string {
	var wanted []string
	if s.cfg.Answer != nil {
		wanted = s.cfg.Answer(v.Dialog.Kind, s.captures(v))
	}
	if len(wanted) == 0 && v.Dialog.Default != "" {
		return []string{v.Dialog.Default}
	}
	return wanted
}

// captures returns the fields that the profile's patterns take from a view's dialog.
func (s *Session) captures(v *reading.View) map[string]string {
	captures := maps.Clone(v.Dialog.Captures)
	for name, text := range v.Content().Details {
		if s.cfg.Unwrap != nil {
			text = s.cfg.Unwrap(text)
		}
		captures[name] = text
	}
	if name, ok := captures[clients.GroupMCP]; ok && s.cfg.ToolOrigin != nil {
		name = strings.Join(strings.Fields(name), "") // it may have been wrapped
		captures["server"], captures["tool"] = s.cfg.ToolOrigin(name)
	}
	return captures
}

// dialogEvent returns the event for an answer to a view's dialog. A confirmation has none.
func (s *Session) dialogEvent(v *reading.View, meaning string) event.Body {
	if v.Dialog.Confirms {
		return nil
	}
	shown := v.Content()
	return event.Dialog{Kind: v.Dialog.Kind, Answer: meaning, Text: shown.Text, Abridged: shown.Abridged, Captures: s.captures(v)}
}

// leaveUnanswered records a view's dialog with no answer, and returns the failure.
func (s *Session) leaveUnanswered(v *reading.View, waited time.Duration, why refusal) error {
	if unanswered := s.dialogEvent(v, ""); unanswered != nil {
		s.emit(unanswered)
	}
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
		from := v.Dialog.Selected
		if err := s.press(ctx, arrowTowards(v.Dialog, row)); err != nil {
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

// arrowTowards returns the key that brings a dialog's highlight nearer to an option.
func arrowTowards(d *reading.Dialog, option int) clients.Key {
	back, forward := clients.Key("up"), clients.Key("down")
	if d.Row {
		back, forward = "left", "right"
	}
	if option < d.Selected {
		return back
	}
	return forward
}

// pressOwnKeys presses the keys that the profile gives for an option. Arrows at their start choose nothing, so the answer
// is recorded with the key after them.
func (s *Session) pressOwnKeys(ctx context.Context, start *reading.View, c choice) (sent bool, err error) {
	v, keys, began := start, c.option.Keys, s.now()
	for ; len(keys) > 1 && isArrow(keys[0]); keys = keys[1:] {
		v, err = s.pressArrow(ctx, v, keys[0])
		if err != nil || v.Dialog == nil || v.Dialog.Question() != start.Dialog.Question() {
			return false, err
		}
	}
	if confirmsAnother(keys[0], c, start, v) {
		return false, s.leaveUnanswered(v, s.since(began), refusal{event.OriginProfile, misleadingKeys(c)})
	}
	sent, err = s.commit(ctx, v, c, keys[0])
	if !sent {
		return false, err
	}
	return true, s.pressRest(ctx, v, c, keys[1:])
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
	row, ok := d.Index(c.meaning)
	elsewhere := !ok || d.Selected != row || !slices.Contains([]string{"", c.meaning}, d.Highlighted())
	markerTells := d.Selected != start.Dialog.Selected || v.LooksLike(start)
	return key.Bytes(false) == "\r" && d.ShowsHighlight() && elsewhere && markerTells
}

func misleadingKeys(c choice) string {
	return fmt.Sprintf("the keys for %s leave the highlight on another option, which Enter would confirm", c.meaning)
}
