package driver

import (
	"context"
	"errors"
	"slices"

	"termarium/driver/internal/reading"
)

// startOver deals with whatever came in between, and empties the composer.
func (t *typist) startOver(ctx context.Context) error {
	t.update(func() {
		for i := range t.notices { // one that is back, or ignored its keys, may have eaten the text
			n := &t.notices[i]
			n.pending = n.pending || len(n.Keys) > 0 && len(t.view.Recent(n.tally.Showing)) > 0
		}
	})
	var idle streak[bool]
	v, err := t.attend(ctx, t.cfg.TurnTimeout, func(v *reading.View) bool {
		typed := v.Composer >= 0 || v.Shows(t.draft) >= reading.Tail
		return idle.lasted(t.Session, typed && v.State != reading.Busy && !t.isInterrupted(v), flicker)
	})
	if errors.Is(err, errLate) {
		return t.overdue(v, t.cfg.TurnTimeout, "the composer did not come back while the prompt was typed")
	} else if err != nil {
		return err
	}
	return t.clear(ctx)
}

// giveUp leaves no half prompt behind for a later step, where the composer can be seen.
func (t *typist) giveUp(ctx context.Context, v *reading.View, why string) error {
	failure := t.mangled(v, why)
	if v.Composer >= 0 && v.State != reading.Busy && !t.isInterrupted(v) {
		_ = t.clear(ctx) // the first failure is the one to report
	}
	return failure
}

// unseenSpaces is how many spaces in a row Backspace is allowed to remove with nothing to show for it.
const unseenSpaces = 12

// clear empties the composer. The profile's keys may clear only a line, or nothing, so each round ends with Backspace.
func (t *typist) clear(ctx context.Context) error {
	v, most := t.current(), len(t.text)+t.cfg.Rows*t.cfg.Cols
	for round, idle, wrong := 0, 0, v; round < most && !v.IsEmpty() && !v.Asks(); round++ {
		was := v
		for _, key := range append(slices.Clone(t.typing.Clear), "backspace") {
			var err error
			if v, _, err = t.tap(ctx, key.Bytes(v.Modes.ApplicationCursor), flicker); err != nil || v.IsEmpty() || v.Asks() {
				return err
			}
		}
		// Text that repeats itself can look the same after a key, so in a tall composer any redraw counts.
		var moved bool
		var err error
		v, moved, err = t.within(ctx, keyEcho/2, func(v *reading.View) bool { return !v.SameComposer(was) || v != was && v.IsTall() })
		switch {
		case err != nil:
			return err
		case moved:
			idle = 0
		case idle < unseenSpaces:
			idle++
		case !v.HasInput() && (v.Input() == t.before.Input() || v.Input() != wrong.Input()):
			return nil // what no key removes is a hint in plain colours
		default:
			round = most
		}
	}
	if v.IsEmpty() || v.Asks() {
		return nil
	}
	return t.mangled(v, "the composer holds other text, and typing.clear and Backspace do not empty it")
}
