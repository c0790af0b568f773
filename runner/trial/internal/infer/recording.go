// Package infer proposes the keys of a profile from a recording of a person who used the client. What the person typed,
// and what the model was sent, tell what each screen must have meant.
package infer

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"time"

	"termarium/driver/screen"
)

// A recording has a marker with ExitNote if the program ended by itself, and well.
const (
	Marker   = "m"
	ExitNote = "The program exited with status 0."
)

const (
	frameGap  = 0.05   // seconds between the frames that are kept
	maxFrames = 20_000 // a quarter of an hour of animation
)

// Bench names what the scripted model acts on. A cue must not depend on any of it.
type Bench struct {
	Server, Tool  string
	File, Command string
	Answer        string // with which it ends each turn
}

// moment is a frame, and the second at which it appeared.
type moment struct {
	*screen.Frame
	at float64
}

// Recording is what happened on the terminal and at the model.
type Recording struct {
	bench    Bench
	moments  []moment
	keys     []key
	lines    []line
	requests []request
	began    time.Time // to the second, rounded down
	exited   bool
}

// Read reads a terminal's recording and the model's log. The names are used in errors.
func Read(bench Bench, castName string, cast io.ReadSeeker, logName string, log io.Reader) (*Recording, error) {
	r := &Recording{bench: bench}
	err := r.play(castName, cast)
	if err != nil {
		return nil, err
	}
	if r.began, err = startTime(cast); err != nil {
		return nil, fmt.Errorf("%s:1: %w", castName, err)
	}
	if r.requests, err = readRequests(logName, log); err != nil {
		return nil, err
	}
	r.findLines()
	return r, nil
}

func (r *Recording) play(name string, cast io.Reader) error {
	player, err := screen.NewPlayer(name, cast)
	if err != nil {
		return err
	}
	r.moments = []moment{{player.Frame(), 0}}
	var board keyboard
	for lastKept := -frameGap; len(r.moments) < maxFrames; {
		e, err := player.Next()
		if errors.Is(err, io.EOF) {
			r.keys = board.keys
			return nil
		} else if err != nil {
			return err
		}
		switch e.Kind {
		case Marker:
			r.exited = r.exited || e.Data == ExitNote
		case screen.Input:
			board.press(e.Data, moment{player.Frame(), e.Time})
		case screen.Output:
			if e.Time-lastKept < frameGap {
				r.moments[len(r.moments)-1].Frame = player.Frame()
			} else {
				r.moments = append(r.moments, moment{player.Frame(), e.Time})
				lastKept = e.Time
			}
		}
	}
	return fmt.Errorf("%s has more than %d frames; make a shorter recording", name, maxFrames)
}

func startTime(cast io.ReadSeeker) (time.Time, error) {
	if _, err := cast.Seek(0, io.SeekStart); err != nil {
		return time.Time{}, err
	}
	var header struct{ Timestamp int64 }
	err := json.NewDecoder(bufio.NewReader(cast)).Decode(&header)
	return time.Unix(header.Timestamp, 0), err
}

// second converts a time of the model's log. The result is up to one second late, since a recording's start is rounded.
func (r *Recording) second(t time.Time) float64 { return t.Sub(r.began).Seconds() }

// shownAt returns what the screen showed at a second.
func (r *Recording) shownAt(at float64) moment {
	next := sort.Search(len(r.moments), func(i int) bool { return r.moments[i].at > at })
	return moment{r.moments[max(next-1, 0)].Frame, at}
}

// beforeNext returns the screen on which the person saw a key's effect: the one on which they pressed the next.
func (r *Recording) beforeNext(i int) moment {
	if i+1 < len(r.keys) {
		return r.keys[i+1].before
	}
	return r.moments[len(r.moments)-1]
}

// waits returns screens of each turn in which the model was slow, from the time in which it surely owed its reply.
func (r *Recording) waits() (turns [][]moment) {
	const step, slack = 0.07, 1.2
	for _, q := range conversation(r.requests) {
		var shown []moment
		for at := r.second(q.began) + 0.5; at < r.second(q.ended)-slack && len(shown) < 60; at += step {
			if slices.ContainsFunc(r.keys, func(k key) bool { return k.before.at > r.second(q.began) && k.before.at <= at }) {
				break // the person may have cut the turn short
			}
			shown = append(shown, r.shownAt(at))
		}
		if len(shown) > 0 {
			turns = append(turns, shown)
		}
	}
	return turns
}

// idle returns the screens on which the person began a prompt, or the command to quit.
func (r *Recording) idle() (shown []moment) {
	for _, l := range r.lines {
		at := r.keys[l.first].before
		owed := slices.ContainsFunc(conversation(r.requests), func(q request) bool {
			return r.second(q.began) < at.at && at.at < r.second(q.ended)-1
		})
		if l.role != other && !owed {
			shown = append(shown, at)
		}
	}
	return shown
}
