package driver

import (
	"context"
	"errors"
	"slices"
	"time"

	"termarium/driver/internal/reading"
	"termarium/evidence/event"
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
		return t.late(v, "the composer did not come back while the prompt was typed")
	} else if err != nil {
		return err
	}
	return t.clear(ctx, t.before.Input())
}

// giveUp leaves no half prompt behind for a later step, where the composer can be seen.
func (t *typist) giveUp(ctx context.Context, v *reading.View, why string) error {
	failure := t.fail(v, event.PromptMangled, why)
	if v.Composer >= 0 && v.State != reading.Busy && !t.isInterrupted(v) {
		_ = t.clear(ctx, t.before.Input()) // the first failure is the one to report
	}
	return failure
}

// clear empties the composer, which may then show a hint. The profile's keys may only clear a line, or do nothing, so
// each round ends with Backspace.
func (t *typist) clear(ctx context.Context, hint string) error {
	done := func(v *reading.View) bool {
		return v.Asks() || v.IsEmpty() || v.Composer >= 0 && !v.HasInput() && (v.Input() == t.blank || v.Input() == hint)
	}
	most, progress := len(t.text)+t.cfg.Rows*t.cfg.Cols, time.Now()
	for v := t.current(); !done(v); most-- {
		// Text that repeats itself can look the same after a key, so a redraw counts too where its start is out of sight.
		if most == 0 || time.Since(progress) > t.scaled(response) {
			return t.fail(v, event.PromptMangled, "the composer holds other text, and typing.clear and Backspace do not empty it")
		}
		for _, key := range append(slices.Clone(t.typing.Clear), "backspace") {
			was := v
			var err error
			if v, _, err = t.tap(ctx, key.Bytes(v.Modes.ApplicationCursor), flicker); err != nil || done(v) {
				return err
			}
			if !v.SameComposer(was) || v != was && v.Composer < 0 {
				progress = time.Now()
			}
		}
	}
	return nil
}
