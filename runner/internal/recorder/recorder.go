// Package recorder writes an attempt's evidence while it runs: the timeline, the screens, and the files that grow.
package recorder

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/plans"
	"termarium/runner/internal/verdict"
)

// Config says where to write.
type Config struct {
	Draft *evidence.Draft
	Scale verdict.Scale
	// Abort ends the steps. Writing runs each write that an instrument waits for. Both may be nil without a timeline.
	Abort   func(cause error)
	Writing func(write func())
}

// Recorder is safe for concurrent use. The first failure to write ends the attempt, and then the campaign.
type Recorder struct {
	config   Config
	timeline *evidence.Timeline // nil for an attempt that is only collected
	events   *analysis.Timeline // the same in memory, for conditions
	changed  chan struct{}
	bytes    atomic.Int64 // of the events

	mu      sync.Mutex
	err     error
	files   []*os.File
	phase   string
	reached map[string]bool
	notes   notes
}

// New returns a recorder that can save files. Begin adds the timeline.
func New(config Config) *Recorder {
	return &Recorder{
		config: config, changed: make(chan struct{}, 1), reached: map[string]bool{},
		notes: notes{offered: map[string]bool{}, sessions: newSessions()},
	}
}

// Begin starts the timeline of a run of a cell.
func (r *Recorder) Begin(began time.Time, cell *plans.Cell) {
	r.events = analysis.TimelineOf(cell)
	timeline, err := r.config.Draft.Timeline(began, r.observe)
	if err == nil {
		r.timeline = timeline
	}
	r.Wrote(err)
}

// Wrote takes the result of writing evidence.
func (r *Recorder) Wrote(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil || err == nil {
		return
	}
	r.err = fmt.Errorf("write the evidence in %s: %w", r.config.Draft.Dir, err)
	if r.config.Abort != nil {
		r.config.Abort(r.err)
	}
}

// Err returns the first failure to write evidence.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Close ends the timeline and the files, and returns the first failure to write evidence.
func (r *Recorder) Close() error {
	if r.timeline != nil {
		r.Wrote(r.timeline.Close())
	}
	for _, file := range r.files {
		r.Wrote(file.Close())
	}
	return r.Err()
}

// Create makes a file that grows. The write that would take it past the limit is dropped whole, and so is every later one.
func (r *Recorder) Create(name string, limit int64) (io.Writer, error) {
	file, err := r.config.Draft.Create(name)
	r.Wrote(err)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files = append(r.files, file)
	return &growingFile{recorder: r, file: file, name: name, limit: limit}, nil
}

type growingFile struct {
	recorder *Recorder
	file     *os.File
	name     string
	limit    int64

	mu      sync.Mutex
	offered int64
}

func (f *growingFile) Write(p []byte) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.offered
	f.offered += int64(len(p))
	if f.offered > f.limit {
		if before <= f.limit {
			f.recorder.Cut(f.name, f.limit)
		}
		return len(p), nil
	}
	f.recorder.config.Writing(func() { n, err = f.file.Write(p) })
	if !errors.Is(err, os.ErrClosed) {
		f.recorder.Wrote(err)
	}
	return n, err
}

// SaveScreen keeps the text of a screen, and returns its path in the attempt.
func (r *Recorder) SaveScreen(label, text string) (name string) {
	if phase := r.Phase(); phase != "" {
		label = phase + "-" + label
	}
	var err error
	r.config.Writing(func() { name, err = r.config.Draft.SaveScreen(label, text) })
	r.Wrote(err)
	return name
}

// Save writes a file that the guest sends. An error in reading it is the guest's, and no failure to write evidence.
func (r *Recorder) Save(name string, from io.Reader) error {
	source := &notingReader{Reader: from}
	err := r.config.Draft.Save(name, source)
	if source.err == nil {
		r.Wrote(err)
	}
	return err
}

type notingReader struct {
	io.Reader
	err error
}

func (r *notingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
