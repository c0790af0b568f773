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
	view  *reading.View
	row   int  // the chosen option
	still bool // the client did not redraw by itself while it asked

	left bool // some frame since has lacked it
	gone span // since when the frames have lacked it
	// doubt is how long the same dialog must stay to be the question asked anew. It is 0 while nothing suggests that.
	doubt time.Duration
}

// observeAnswer forgets the last answer once its dialog has gone for longer than a redraw takes.
func (s *Session) observeAnswer(v *reading.View, now time.Time) {
	a := s.answer
	switch {
	case s.hasPassed(a.gone.left, torn) || s.hasPassed(a.gone.known, redraw) || v.Dialog != nil && v.Dialog.Question() != a.view.Dialog.Question():
		s.answer = nil
	case v.Dialog == nil:
		a.left = true
		a.gone.interrupt(v, now)
	default:
		a.gone = span{}
		moved := v.Dialog.Selected != a.view.Dialog.Selected && v.Dialog.Selected != a.row
		if moved || v.Dialog.Key != a.view.Dialog.Key || v.Preamble() != a.view.Preamble() {
			a.doubt = askedAgain
		} else if a.doubt = 0; a.still {
			a.doubt = askedAlike
		}
	}
}

// isSettled reports whether a view shows a new dialog that has stayed long enough to be answered.
func (s *Session) isSettled(v *reading.View, k *streak[string]) bool {
	if v.Dialog == nil {
		if v.State != reading.Unknown {
			s.stopped = ""
		}
		return k.lasted(s, "", 0)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key, hold := fmt.Sprint(v.Dialog.Key, v.Dialog.Selected), v.Dialog.Settle
	if a := s.answer; a != nil {
		if key, hold = "again "+key, max(hold, a.doubt); a.doubt == 0 {
			key = ""
		}
	}
	return k.lasted(s, key, hold)
}

func (s *Session) markAnswered(v *reading.View, row int) {
	s.stopped = ""
	s.update(func() {
		s.answer = &answer{view: v, row: row, still: s.hasPassed(s.drawnAt, s.typing.Gap)}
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
		return s.fail(v, event.OriginClient, event.UnansweredDialog, unanswered(d, wanted))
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
	s.markAnswered(v, row)
	return s.confirm(ctx, row, keys)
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
			return v, false, s.failAfter(v, s.scaled(response), event.OriginProfile, event.UnansweredDialog, fmt.Sprintf("the arrow keys do not bring the highlight to option %d", row+1))
		}
	}
	return v, true, nil
}

// confirm presses an option's keys. One key may be enough, and the next must not land on another screen.
func (s *Session) confirm(ctx context.Context, row int, keys []clients.Key) error {
	for i, key := range keys {
		if i > 0 {
			v, gone, err := s.within(ctx, askedAgain, func(*reading.View) bool {
				s.mu.Lock()
				defer s.mu.Unlock()
				return s.answer == nil || s.answer.left || s.answer.doubt == askedAgain
			})
			if gone || err != nil || v.Dialog == nil {
				return err
			}
			s.markAnswered(v, row)
		}
		if err := s.press(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
