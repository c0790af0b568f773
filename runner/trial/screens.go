package trial

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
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
			b.WriteString(strings.Map(func(r rune) rune {
				if unicode.IsLetter(r) {
					return r
				}
				return -1
			}, word) + " ")
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// saveScreens writes each distinct screen of a recording that stayed for a moment, and the last one.
func saveScreens(cast io.Reader, dir string) ([]Screen, error) {
	player, err := screen.NewPlayer(CastName, cast)
	if err != nil {
		return nil, err
	}
	var saved []Screen
	shown, since := player.Frame(), 0.0
	seen := map[string]bool{gist(shown): true} // the empty screen
	for ended := false; !ended && len(saved) < MaxScreens; {
		e, err := player.Next()
		if ended = errors.Is(err, io.EOF); ended {
			e.Time = math.Inf(1)
		} else if err != nil {
			return saved, err
		}
		key, frame := gist(shown), player.Frame()
		if !seen[key] && e.Time-since >= held {
			s := Screen{filepath.Join(dir, fmt.Sprintf("%03d.txt", len(saved)+1)), since, strings.Join(shown.Lines(), "\n") + "\n"}
			if err := os.WriteFile(s.File, []byte(s.Text), 0o644); err != nil {
				return saved, err
			}
			saved, seen[key] = append(saved, s), true
		}
		if gist(frame) != key {
			since = e.Time
		}
		shown = frame
	}
	return saved, nil
}
