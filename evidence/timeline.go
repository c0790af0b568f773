package evidence

import (
	"encoding/json"
	"errors"
	"os"
	"sort"
	"sync"
	"time"

	"termarium/evidence/event"
)

// Timeline writes an attempt's events, each as it happens, on one clock.
type Timeline struct {
	mu      sync.Mutex
	file    *os.File
	began   time.Time
	seq     int
	phase   string
	entered []phaseStart
	observe func(line []byte)
	err     error
	closed  bool
}

type phaseStart struct {
	at    time.Time
	phase string
}

// Timeline begins the attempt's events. Observe is shown each line, in order.
func (d *Draft) Timeline(began time.Time, observe func(line []byte)) (*Timeline, error) {
	file, err := d.Create(EventsFile)
	return &Timeline{file: file, began: began, observe: observe}, err
}

// Add writes an event in the current phase.
func (t *Timeline) Add(body event.Body) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.write(time.Now(), t.phase, body)
}

// AddAt writes an event with a time and a phase of its own.
func (t *Timeline) AddAt(at time.Time, phase string, body event.Body) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.write(at, phase, body)
}

// AddPast writes an event that happened earlier, in the phase of that time.
func (t *Timeline) AddPast(at time.Time, body event.Body) {
	t.mu.Lock()
	defer t.mu.Unlock()
	phase := ""
	if i := sort.Search(len(t.entered), func(i int) bool { return t.entered[i].at.After(at) }); i > 0 {
		phase = t.entered[i-1].phase
	}
	t.write(at, phase, body)
}

// Enter begins a phase, with body as its first event.
func (t *Timeline) Enter(phase string, body event.Body) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	t.phase, t.entered = phase, append(t.entered, phaseStart{now, phase})
	t.write(now, phase, body)
}

// write takes the event's time from the monotonic clock, so that a step of the wall clock cannot reorder an attempt.
func (t *Timeline) write(at time.Time, phase string, body event.Body) {
	if t.err != nil || t.closed {
		return
	}
	t.seq++
	elapsed := at.Sub(t.began).Round(time.Microsecond)
	line, err := json.Marshal(event.Event{
		Seq: t.seq, Time: t.began.Add(elapsed).UTC().Round(time.Microsecond), Elapsed: float64(elapsed.Microseconds()) / 1e6, Phase: phase, Body: body,
	})
	if err == nil {
		_, err = t.file.Write(append(line, '\n'))
	}
	if t.err = err; err == nil {
		t.observe(line)
	}
}

// Err returns the error that stopped the timeline. After one, no event is written.
func (t *Timeline) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// Close ends the timeline, and returns any error that it met.
func (t *Timeline) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	return errors.Join(t.err, t.file.Close())
}
