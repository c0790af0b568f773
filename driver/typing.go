package driver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"termarium/clients"
	"termarium/driver/internal/reading"
	"termarium/evidence/event"
)

// The brackets of a paste.
const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

// maxCookedLine is what a terminal that is not in raw mode keeps of one line, in bytes.
const maxCookedLine = 4095

// typist brings one prompt into the composer.
type typist struct {
	*Session
	text     string
	began    time.Time     // when the client was first ready for it
	before   *reading.View // the ready screen on which this attempt began
	draft    *reading.Draft
	inPieces bool // the prompt is taller than the composer, so each part is confirmed while it shows
	record   func(text, verified string) event.Body
	limits   *clients.Pieces
}

// submit types text, confirms it, and presses Enter. Text that arrives mangled is cleared and typed again.
func (s *Session) submit(ctx context.Context, text string, meant bool, record func(text, verified string) event.Body) (*turn, error) {
	if err := s.cfg.Profile.CheckPrompt(text, meant); err != nil {
		return nil, s.fail(s.current(), event.OriginProfile, event.PromptMangled, err.Error())
	}
	t := typist{Session: s, record: record, text: clients.PromptText(text), inPieces: len(s.typing.Folds) == 0}
	if p := s.typing.Pieces; p != nil && (p.UpTo == 0 || utf8.RuneCountInString(t.text) <= p.UpTo) {
		t.inPieces, t.limits = true, p
	}
	defer s.update(func() { s.drafting = false })
	next, err := t.run(ctx)
	if errors.Is(err, errStopped) {
		err = s.fail(s.current(), event.OriginClient, event.UnansweredDialog, "the plan stops at this dialog, so no prompt can be typed")
	}
	return next, err
}

func (t *typist) run(ctx context.Context) (*turn, error) {
	for attempt := 1; ; attempt++ {
		if err := t.prepare(ctx); err != nil {
			return nil, err
		}
		v, showing, err := t.enterText(ctx)
		if err == nil && showing >= reading.Folded {
			v, showing, err = t.holdGap(ctx)
		}
		switch {
		case err != nil:
			return nil, err
		case showing >= reading.Folded:
			return t.pressEnter(ctx, v, showing)
		case showing == reading.WrongFold:
			return nil, t.giveUp(ctx, v, "the composer's placeholder does not stand for the prompt alone")
		case attempt == attempts:
			return nil, t.giveUp(ctx, v, fmt.Sprintf("in %d attempts the composer never held the prompt alone and unaltered", attempts))
		}
		t.save("retyped", v)
		t.inPieces = t.inPieces || showing == reading.Tail
		if err := t.startOver(ctx); err != nil {
			return nil, err
		}
	}
}

// prepare waits for a ready screen with nothing typed on it.
func (t *typist) prepare(ctx context.Context) (err error) {
	if t.before, err = t.ready(ctx); err != nil {
		return err
	}
	if t.began.IsZero() {
		t.began = t.now()
	}
	if t.before.HasInput() {
		if err := t.clear(ctx); err != nil {
			return err
		}
		if t.before, err = t.ready(ctx); err != nil {
			return err
		}
	}
	if !t.pastes() && len(t.typing.Newline) == 0 && strings.Contains(t.text, "\n") {
		return t.fail(t.before, event.OriginProfile, event.PromptMangled,
			"the prompt has a line end, but bracketed paste is off and the profile has no typing.newline keys")
	}
	t.update(func() {
		t.drafting = true
		t.reader.Typing(t.text)
	})
	return nil
}

// mangled returns the failure for a composer that did not come to hold the right text while the typist waited for it.
func (t *typist) mangled(v *reading.View, why string) error {
	return t.failAfter(v, t.since(t.began), event.OriginProfile, event.PromptMangled, why+"; "+describeComposer(v, t.text))
}

// describeComposer says what a view's composer holds. Of a long text it gives the part where it departs from the prompt.
func describeComposer(v *reading.View, prompt string) string {
	const most, lead = 120, 30 // characters shown, and how many of them come before the difference
	if v.Composer < 0 {
		return "screen.composer finds no composer on the screen"
	}
	held, wanted := []rune(v.Held()), []rune(prompt)
	if hint := v.Hint(); hint != "" {
		return fmt.Sprintf("the composer held only %.*q, which reads as a hint; if that is input, see screen.composer.grey_input", most, hint)
	}
	if len(held) == 0 {
		return "the composer was empty"
	}
	same := 0
	for same < min(len(held), len(wanted)) && (held[same] == wanted[same] || held[same] == '\n' && wanted[same] == ' ') {
		same++
	}
	from := max(min(same-lead, len(held)-most), 0)
	shown := string(held[from:min(from+most, len(held))])
	if from > 0 {
		shown = "…" + shown
	}
	if from+most < len(held) {
		shown += "…"
	}
	return fmt.Sprintf("the composer held %q", shown)
}

func (t *typist) pastes() bool { return t.typing.Paste && t.before.Modes.BracketedPaste }

// enterText sends the prompt, and returns how the composer came to show it.
func (t *typist) enterText(ctx context.Context) (v *reading.View, showing reading.Showing, err error) {
	for sent, rows := 0, pieceRows; sent < len(t.text); {
		end, previous := len(t.text), t.current()
		if t.inPieces || !t.pastes() {
			end = pieceEnd(t.text, sent, rows, t.cfg.Cols)
			end = sent + unfolded(t.text[sent:end], t.limits)
		}
		if t.pastes() {
			err = t.send(ctx, pasteStart+t.text[sent:end]+pasteEnd)
		} else {
			err = t.typeKeys(ctx, t.text[sent:end])
		}
		if err != nil {
			return nil, reading.Other, err
		}
		t.draft = reading.NewDraft(t.text[:end], sent, t.before)
		if v, showing, err = t.awaitDraft(ctx, previous); err != nil || showing < reading.Folded {
			break
		}
		if sent, rows = end, max(rows, t.draft.Height()/2); sent > maxCookedLine && !t.pastes() && !v.DrawnSince(t.before.Frame) {
			return v, showing, t.fail(v, event.OriginProfile, event.PromptMangled, fmt.Sprintf("the echo seems to be the kernel's, which shows a long line but keeps only %d bytes of it", maxCookedLine))
		}
	}
	return v, showing, err
}

// typeKeys types text key by key, no faster than the client shows it, and stops if anything else asks for keys.
func (t *typist) typeKeys(ctx context.Context, text string) error {
	patience := keyEcho
	for _, r := range text {
		if t.isInterrupted(t.current()) {
			return nil
		}
		if r == '\n' {
			if err := t.pressAll(ctx, t.typing.Newline, t.typing.Pace); err != nil {
				return err
			}
			continue
		}
		_, echoed, err := t.tap(ctx, string(r), patience)
		if err != nil {
			return err
		}
		if patience = keyEcho; !echoed { // a client that draws only now and then would else take minutes
			patience = flicker
		}
	}
	return nil
}

// tap sends one key of many, and waits for the profile's pace and a while for the screen to change.
func (t *typist) tap(ctx context.Context, key string, patience time.Duration) (*reading.View, bool, error) {
	was := t.current()
	if err := t.send(ctx, key); err != nil {
		return was, false, err
	}
	if err := t.pause(ctx, t.typing.Pace); err != nil {
		return was, false, err
	}
	return t.within(ctx, patience, func(v *reading.View) bool { return v != was })
}

func (t *typist) isInterrupted(v *reading.View) bool {
	return v.Asks() || t.pendingNotice(v) != nil
}

// awaitDraft waits until the composer shows the draft, or has come to rest on something else. A suggestion that was
// there before does not count, so the composer must have changed.
func (t *typist) awaitDraft(ctx context.Context, previous *reading.View) (*reading.View, reading.Showing, error) {
	var showing reading.Showing
	var wrong streak[string]
	v, err := t.await(ctx, t.cfg.TurnTimeout, func(v *reading.View) bool {
		patience := mismatch
		if showing = v.Shows(t.draft); v.SameComposer(previous) {
			if patience = response; v.SameComposer(t.before) || v == previous {
				showing = reading.Other
			}
		}
		if t.isInterrupted(v) {
			patience = t.typing.Gap
		}
		return showing >= reading.Folded || wrong.lasted(t.Session, ">"+v.Gist(), patience)
	})
	if errors.Is(err, errLate) {
		err = t.mangled(v, "the composer never came to rest")
	}
	return v, showing, err
}

// holdGap sees the draft stay in the composer of an idle client for the profile's gap.
func (t *typist) holdGap(ctx context.Context) (*reading.View, reading.Showing, error) {
	var showing reading.Showing
	var held, lost streak[bool]
	v, err := t.attend(ctx, t.cfg.TurnTimeout, func(v *reading.View) bool {
		showing = v.Shows(t.draft)
		idle := v.State != reading.Busy && !t.isInterrupted(v)
		return held.lasted(t.Session, idle && showing >= reading.Folded, t.typing.Gap) ||
			lost.lasted(t.Session, idle && showing < reading.Folded, mismatch)
	})
	if errors.Is(err, errLate) {
		err = t.overdue(v, t.cfg.TurnTimeout, "the client did not stay idle with the prompt in its composer")
	}
	return v, showing, err
}

func (t *typist) pressEnter(ctx context.Context, v *reading.View, showing reading.Showing) (*turn, error) {
	verified := "text"
	if showing == reading.Folded {
		verified = "placeholder"
	}
	next := &turn{Turn: reading.NewTurn(t.draft, v), entered: v, record: t.record(t.text, verified), timeout: t.cfg.TurnTimeout}
	t.update(func() { t.turn = next })
	if err := t.press(ctx, "enter"); err != nil && ctx.Err() == nil {
		t.update(func() {
			if left, _ := next.hasLeft(t.view); left {
				t.markSubmitted(next)
			}
			t.turn = nil
		})
		return nil, err
	}
	return next, nil
}
