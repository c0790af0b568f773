package trial

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"termarium/driver/screen"
)

// MaxScreens is the most screens that are saved of one recording.
const MaxScreens = 500

// held is how many seconds a screen must stay to be saved, which leaves out half-typed words and half-drawn frames.
const held = 0.4

// Screen is a saved screen of a recording.
type Screen struct {
	File string
	Time float64 // when it appeared
	Text string
}

// gist is a frame without what ticks: clocks, counters and spinners. A mark that moves to another row, as a menu's does,
// changes it.
func gist(frame *screen.Frame) string {
	var b strings.Builder
	for _, line := range frame.Lines() {
		for word := range strings.FieldsSeq(line) {
			b.WriteString(strings.Map(onlyLetters, word) + " ")
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// styledGist is the gist with the style of each letter, so that a highlight which is only a colour changes it too.
func styledGist(frame *screen.Frame) string {
	var b strings.Builder
	for _, row := range frame.Rows {
		for _, run := range row.Runs {
			if letters := strings.Map(onlyLetters, run.Text); letters != "" {
				fmt.Fprint(&b, run.Words(), letters)
			}
		}
	}
	return gist(frame) + b.String()
}

func onlyLetters(r rune) rune {
	if unicode.IsLetter(r) {
		return r
	}
	return -1
}

// likeness is one way to tell screens apart.
type likeness struct {
	of    func(*screen.Frame) string
	key   string  // of the screen that is shown
	since float64 // when that appeared
	saved map[string]bool
}

func newLikeness(of func(*screen.Frame) string, empty *screen.Frame) *likeness {
	return &likeness{of: of, key: of(empty), saved: map[string]bool{of(empty): true}}
}

func (l *likeness) isNewAndHeld(now float64) bool { return !l.saved[l.key] && now-l.since >= held }

func (l *likeness) show(frame *screen.Frame, now float64) {
	if key := l.of(frame); key != l.key {
		l.key = key
		l.since = now
	}
}

// saveScreens writes each distinct screen of a recording that stayed for a moment, and the last one. Text whose colours
// never rest, as when a word shimmers, is saved once.
func saveScreens(cast io.Reader, dir string) ([]Screen, error) {
	player, err := screen.NewPlayer(CastName, cast)
	if err != nil {
		return nil, err
	}
	var saved []Screen
	shown := player.Frame()
	likenesses := []*likeness{newLikeness(gist, shown), newLikeness(styledGist, shown)}
	for ended := false; !ended && len(saved) < MaxScreens; {
		e, err := player.Next()
		if ended = errors.Is(err, io.EOF); ended {
			e.Time = math.Inf(1)
		} else if err != nil {
			return saved, err
		}
		if at := slices.IndexFunc(likenesses, func(l *likeness) bool { return l.isNewAndHeld(e.Time) }); at >= 0 {
			s := Screen{filepath.Join(dir, fmt.Sprintf("%03d.txt", len(saved)+1)), likenesses[at].since, shown.Save()}
			if err := os.WriteFile(s.File, []byte(s.Text), 0o644); err != nil {
				return saved, err
			}
			saved = append(saved, s)
			for _, l := range likenesses {
				l.saved[l.key] = true
			}
		}
		shown = player.Frame()
		for _, l := range likenesses {
			l.show(shown, e.Time)
		}
	}
	return saved, nil
}
