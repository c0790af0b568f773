// Package driver works a terminal client through its profile: it opens it, types prompts, answers dialogs and closes it.
// Every key follows a positive reading of a complete frame; a screen that the profile does not know gets none.
package driver

import (
	"cmp"
	"context"
	"io"
	"sync"
	"syscall"
	"time"

	"termarium/clients"
	"termarium/driver/internal/reading"
	"termarium/driver/screen"
	"termarium/evidence/event"
)

// The size of a terminal, unless Config gives another.
const (
	Rows = 50
	Cols = 120
)

// Terminal is a running client and its PTY.
type Terminal interface {
	io.ReadWriteCloser
	// Done is closed when the client's own process has ended, or its machine is lost.
	Done() <-chan struct{}
	// Wait returns the exit status, or an error if the machine is lost.
	Wait(ctx context.Context) (int, error)
	Signal(ctx context.Context, sig syscall.Signal) error
	// Kill ends the client and every process that it started.
	Kill(ctx context.Context) error
}

// Config says how to drive a client. Only Profile is required.
type Config struct {
	Profile    *clients.Profile
	Rows, Cols int // the size of the PTY
	Events     event.Sink
	Recording  io.Writer // takes output and input as asciicast v2
	// SaveScreen stores a screen, and returns its name for the error that refers to it.
	SaveScreen func(label, text string) string
	// Answer returns the meanings that the plan gives for a dialog, the preferred one first.
	Answer func(kind string, captures map[string]string) []string
	// Unwrap returns a detail of a dialog, such as a command, as it was before the client wrapped it. It may be nil.
	Unwrap func(shown string) string
	// ToolOrigin returns the server of a tool that a dialog names as the model does, and its name there. It may be nil.
	ToolOrigin func(name string) (server, tool string)
	// ModelIdle reports whether no request of the client is being answered. It is nil where that cannot be seen.
	ModelIdle func() bool
	// ModelRefused reports whether the model's latest word was a refusal. Such a turn has ended well, whatever error the
	// screen shows. It is nil where that cannot be seen.
	ModelRefused func() bool
	ReadyTimeout time.Duration
	TurnTimeout  time.Duration
	// TimeScale stretches the profile's gaps and the driver's own patience on a slow machine, but not the timeouts above.
	TimeScale float64
	// Now is the clock that every wait runs on. One that stands still while this process is stalled keeps a wait from
	// running out on time in which nobody read the screen. It is called from several goroutines. The default is time.Now.
	Now func() time.Time
	// MaxRecording caps the bytes that Recording takes; 0 means no cap. The screen is still read past it.
	MaxRecording int64
}

// Session is one run of a client. Screen, Snapshot, RecordingCut and Taken may be called at any time, the other methods
// one at a time.
type Session struct {
	term     Terminal
	cfg      Config
	typing   clients.Typing
	recorder *screen.Recorder
	writes   chan write
	changed  chan struct{} // holds a token when there is news for the waiting call
	drained  chan struct{} // closed when the output has ended
	ended    chan struct{} // closed when the client's end is known
	closed   chan struct{}

	// These belong to the calling goroutine.
	wake       time.Time     // when the waiting call must look again, with or without news
	looked     *reading.View // what it is looking at
	wasReady   bool
	unfinished *turn  // the last prompt or command, until the client is seen to be ready after it
	stopped    string // the dialog that was recorded and left open

	mu sync.Mutex
	shared
}

// shared is what the goroutines of a session tell each other.
type shared struct {
	reader      reading.Reader
	view        *reading.View
	askingSince time.Time // since when a dialog has been on the screen with no answer
	notices     []notice
	quota       reading.Tally
	limit       *reading.View // showed a quota message that has not been reported
	limitRow    int
	turn        *turn   // the prompt that is being worked on
	answer      *answer // the last one, until its dialog has gone
	drafting    bool
	closing     bool
	endedBy     string // the last means of closing that was tried
	exited      bool
	status      int
	fault       error // of the rig
}

// Start begins to read a terminal. The caller must Close the session.
func Start(term Terminal, cfg Config) *Session {
	cfg.Rows, cfg.Cols = cmp.Or(cfg.Rows, Rows), cmp.Or(cfg.Cols, Cols)
	cfg.ReadyTimeout, cfg.TurnTimeout = cmp.Or(cfg.ReadyTimeout, 90*time.Second), cmp.Or(cfg.TurnTimeout, 150*time.Second)
	cfg.TimeScale = cmp.Or(cfg.TimeScale, 1)
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	s := &Session{
		term: term, cfg: cfg, typing: cfg.Profile.TypingRules(),
		writes: make(chan write, 64), changed: make(chan struct{}, 1),
		drained: make(chan struct{}), ended: make(chan struct{}), closed: make(chan struct{}),
	}
	if cfg.Recording != nil {
		s.recorder = screen.NewRecorder(cfg.Recording, cfg.Rows, cfg.Cols)
		s.recorder.Limit(cfg.MaxRecording)
	}
	s.reader.Profile, s.quota.Cues = cfg.Profile, cfg.Profile.Screen.Quota
	for _, n := range cfg.Profile.Notices {
		s.notices = append(s.notices, notice{Notice: n, tally: reading.Tally{Cues: []clients.Cue{n.Match}}})
	}
	display := screen.New(cfg.Rows, cfg.Cols)
	s.view = s.reader.Read(display.Frame())
	go s.readOutput(display)
	go s.writeInput()
	go s.awaitExit()
	return s
}

// Screen returns the last complete frame.
func (s *Session) Screen() *screen.Frame { return s.current().Drawn }

// Snapshot returns the last complete frame as a saved screen, on which Explain decides as the session did.
func (s *Session) Snapshot() string { return s.current().Save() }

// RecordingCut reports whether the recording has reached Config.MaxRecording, and so lacks what came after.
func (s *Session) RecordingCut() bool { return s.recorder != nil && s.recorder.Cut() }

func (s *Session) current() *reading.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view
}

// update changes what is shared, and wakes the waiting call.
func (s *Session) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *Session) emit(body event.Body) {
	if s.cfg.Events != nil {
		s.cfg.Events(body)
	}
}

func (s *Session) save(label string, v *reading.View) string {
	if s.cfg.SaveScreen == nil {
		return ""
	}
	return s.cfg.SaveScreen(label, v.Save())
}
