package driver

import (
	"context"
	"fmt"
	"strings"
	"time"

	"termarium/clients"
	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// answer is a dialog that got its keys. A slow client may show it for a while yet, and must not get them again.
type answer struct {
	view    *reading.View
	still   bool // the client did not redraw by itself while it asked
	redrawn bool // since the keys, in a way that could be the same question anew
}

// isOver reports whether the answered dialog has gone. An unknown frame proves that only if it lasted.
func (a *answer) isOver(previous, v *reading.View, previousLasted bool) bool {
	if v.Dialog == nil {
		return v.State != reading.Unknown
	}
	a.redrawn = a.still || v.Context() != a.view.Context()
	return v.Dialog.Key != a.view.Dialog.Key || previous.Dialog == nil && previousLasted
}

// isSettled reports whether a view shows a new dialog that has stayed long enough to be answered.
func (s *Session) isSettled(v *reading.View, k *streak[string]) bool {
	s.mu.Lock()
	lingering, redrawn := s.answer != nil, s.answer != nil && s.answer.redrawn
	s.mu.Unlock()
	switch {
	case v.Dialog == nil || lingering && !redrawn:
		if v.Dialog == nil && v.State != reading.Unknown {
			s.stopped = ""
		}
		return k.lasted(s, "", 0)
	case lingering:
		return k.lasted(s, fmt.Sprint("again", v.Dialog.Key, v.Dialog.Selected), max(askedAgain, v.Dialog.Settle))
	}
	return k.lasted(s, fmt.Sprint(v.Dialog.Key, v.Dialog.Selected), v.Dialog.Settle)
}

func (s *Session) markAnswered(v *reading.View) {
	s.stopped = ""
	s.update(func() {
		s.answer = &answer{view: v, still: time.Since(s.drawnAt) >= s.scaled(s.typing.Gap)}
		s.reader.Answered(v)
	})
}

// choose returns the first of the wanted meanings that a dialog offers, and the option that stands for it.
func choose(d *reading.Dialog, wanted []string) (meaning string, row int) {
	for _, meaning := range wanted {
		switch meaning {
		case clients.AnswerStop:
			return meaning, 0
		case clients.AnswerPreselected:
			for _, offered := range d.Offered() {
				if row, _ := d.Row(offered); row == d.Selected {
					return offered, row
				}
			}
			return meaning, d.Selected
		}
		if row, ok := d.Row(meaning); ok {
			return meaning, row
		}
	}
	return "", 0
}

// answerDialog answers the settled dialog of a view. If that changes meanwhile, it leaves it to settle again.
func (s *Session) answerDialog(ctx context.Context, v *reading.View) error {
	d := v.Dialog
	var wanted []string
	if s.cfg.Answer != nil {
		wanted = s.cfg.Answer(d.Kind, d.Captures)
	}
	if len(wanted) == 0 && d.Default != "" {
		wanted = []string{d.Default}
	}
	meaning, row := choose(d, wanted)
	record := func() { s.emit(event.Dialog{Kind: d.Kind, Answer: meaning, Captures: d.Captures}) }
	switch meaning {
	case "":
		record()
		return s.fail(v, event.UnansweredDialog, unanswered(d, wanted))
	case clients.AnswerStop:
		if s.stopped != d.Key {
			s.stopped = d.Key
			s.save("dialog-"+d.Kind, v)
			record()
		}
		return errStopped
	}
	option, _ := d.Options.Get(meaning)
	keys := option.Keys
	if len(keys) == 0 {
		var there bool
		var err error
		if v, there, err = s.moveHighlight(ctx, v, row); !there {
			return err
		}
		keys = []clients.Key{"enter"}
	}
	s.save("dialog-"+d.Kind, v)
	record()
	s.markAnswered(v)
	return s.confirm(ctx, d, keys)
}

func unanswered(d *reading.Dialog, wanted []string) string {
	offered := strings.Join(d.Offered(), ", ")
	if offered == "" {
		offered = "no option that the profile knows"
	}
	if len(wanted) == 0 {
		return fmt.Sprintf("the plan has no answer for a %s dialog, which offers %s", d.Kind, offered)
	}
	return fmt.Sprintf("the plan answers %s, but this %s dialog offers %s", strings.Join(wanted, " or "), d.Kind, offered)
}

// moveHighlight brings the highlight to an option one step at a time, and sees it stay there.
func (s *Session) moveHighlight(ctx context.Context, v *reading.View, row int) (_ *reading.View, there bool, err error) {
	d := v.Dialog
	same := func(v *reading.View) bool { return v.Dialog != nil && v.Dialog.Key == d.Key }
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
			if !same(v) {
				return moved.lasted(s, -1, d.Settle)
			}
			return v.Dialog.Selected != from && moved.lasted(s, v.Dialog.Selected+1, s.typing.Gap)
		})
		if err != nil || !same(v) {
			return v, false, err
		}
		if !ok || steps > len(v.Rows) {
			s.emit(event.Dialog{Kind: d.Kind, Captures: d.Captures})
			return v, false, s.fail(v, event.UnansweredDialog, fmt.Sprintf("the arrow keys do not bring the highlight to option %d", row+1))
		}
	}
	return v, true, nil
}

// confirm presses an option's keys. One key may be enough, and the next must not land on another screen.
func (s *Session) confirm(ctx context.Context, d *reading.Dialog, keys []clients.Key) error {
	for i, key := range keys {
		if i > 0 {
			v, gone, err := s.within(ctx, askedAgain, func(v *reading.View) bool {
				s.mu.Lock()
				defer s.mu.Unlock()
				return s.answer == nil || v.Dialog != nil && v.Dialog.Key != d.Key
			})
			if gone || err != nil || v.Dialog == nil {
				return err
			}
			s.markAnswered(v)
		}
		if err := s.press(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
