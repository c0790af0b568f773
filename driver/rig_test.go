package driver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/event"
)

// plainProfile has only the keys that every profile is expected to have, so the defaults must do the rest.
const plainProfile = `
version: 1
name: fake
command: [fake]
screen:
  composer: {start: '^> ', end: '^─{10}'}
  ready: '\? for help'
  busy: 'esc to interrupt'
  turn_end: '^Done in \d'
dialogs:
  - kind: tool
    match: 'Allow tool (?P<tool>\S+)\?'
    selected: '^\s*❯ '
    options: {once: '^Yes, once', always: '^Yes, always', deny: '^No'}
  - kind: command
    match: 'Allow command'
    selected: '^\s*❯ '
    options: {once: {label: '^Yes, once', keys: ['1', enter]}, deny: '^No'}
notices:
  - {name: survey, match: 'Rate this session', keys: ['0']}
  - {name: changed, match: 'Tools updated'}
`

// Edits of plainProfile.
var (
	noEnd          = []string{`, end: '^─{10}'`, ""}
	withReply      = []string{"dialogs:", "  reply: '^● '\ndialogs:"}
	withBoxedError = []string{"dialogs:", "  error: '^╭─+ *\\n│ '\ndialogs:"}
	noTurnEnd      = []string{`  turn_end: '^Done in \d'`, ""}
)

func profile(t testing.TB, edits ...string) *clients.Profile {
	var p clients.Profile
	require.NoError(t, yamlfile.Unmarshal("fake.yaml", []byte(strings.NewReplacer(edits...).Replace(plainProfile)), &p))
	return &p
}

// queue is a pipe whose writer never waits.
type queue struct {
	chunks chan []byte
	rest   []byte
	closed <-chan struct{}
}

func (q *queue) Write(p []byte) (int, error) {
	select {
	case q.chunks <- bytes.Clone(p):
	case <-q.closed:
	}
	return len(p), nil
}

func (q *queue) Read(p []byte) (int, error) {
	if len(q.rest) == 0 {
		select {
		case q.rest = <-q.chunks:
		case <-q.closed:
			return 0, io.EOF
		}
	}
	n := copy(p, q.rest)
	q.rest = q.rest[n:]
	return n, nil
}

// wire is a Terminal in memory.
type wire struct {
	in, out      *queue
	done, closed chan struct{}
	once         sync.Once
	status       int
	lost         error
	killed       bool
}

func newWire() *wire {
	closed := make(chan struct{})
	pipe := func() *queue { return &queue{chunks: make(chan []byte, 256), closed: closed} }
	return &wire{in: pipe(), out: pipe(), done: make(chan struct{}), closed: closed}
}

func (w *wire) exit(status int, lost error) {
	w.once.Do(func() {
		w.status, w.lost = status, lost
		close(w.done)
	})
}

func (w *wire) Read(p []byte) (int, error)        { return w.out.Read(p) }
func (w *wire) Write(p []byte) (int, error)       { return w.in.Write(p) }
func (w *wire) Done() <-chan struct{}             { return w.done }
func (w *wire) Wait(context.Context) (int, error) { return w.status, w.lost }
func (w *wire) Close() error                      { close(w.closed); return nil }

func (w *wire) Signal(_ context.Context, sig syscall.Signal) error {
	w.exit(128+int(sig), nil)
	return nil
}

func (w *wire) Kill(ctx context.Context) error {
	w.killed = true
	return w.Signal(ctx, syscall.SIGKILL)
}

// rig joins a session to a fake.
type rig struct {
	*Session
	*testing.T
	fake    *fake
	wire    *wire
	answers []string
	cast    bytes.Buffer

	log    sync.Mutex
	events []event.Body
	saved  map[string]string
}

// onFakeClock runs a test against a fake, with edits to the plain profile.
func onFakeClock(t *testing.T, f *fake, edits []string, test func(r *rig), configure ...func(*Config)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, fake: f, wire: newWire(), saved: map[string]string{}}
		cfg := Config{
			Profile: profile(t, edits...), Rows: fakeRows, Cols: fakeCols, Recording: &r.cast,
			Answer:       func(string, map[string]string) []string { return r.answers },
			ReadyTimeout: 20 * time.Second, TurnTimeout: time.Minute,
			SaveScreen: func(label, text string) string { r.saved[label] = text; return label },
			Events: func(body event.Body) {
				r.log.Lock()
				defer r.log.Unlock()
				r.events = append(r.events, body)
			},
		}
		for _, change := range configure {
			change(&cfg)
		}
		r.Session = Start(r.wire, cfg)
		go f.run(r.wire.in, r.wire.out)
		synctest.Wait()
		defer func() {
			if t.Failed() {
				t.Logf("keys: %.500q\n%s", f.keys, r.Snapshot())
			}
			_ = r.Close(t.Context())
			time.Sleep(2 * time.Hour) // for the fake's goroutines
		}()
		test(r)
	})
}

func (r *rig) prompt(text string) error { return r.Prompt(r.Context(), text, PromptOptions{}) }

func (r *rig) watch(d time.Duration) error {
	ctx, cancel := context.WithTimeout(r.Context(), d)
	defer cancel()
	return r.Watch(ctx)
}

// failed checks that an error is a failure for a reason, or nil without one.
func (r *rig) failed(err error, reason string) {
	r.Helper()
	if reason == "" {
		require.NoError(r, err)
		return
	}
	var failure *Error
	require.ErrorAs(r, err, &failure)
	require.Equal(r, reason, failure.Reason, failure.Detail)
	require.NotEmpty(r, r.saved[failure.Screen])
	if origin, fixed := origins[reason]; fixed {
		require.Equal(r, origin, failure.Origin, failure.Detail)
	}
}

// origins holds the reasons that have only one origin.
var origins = map[string]string{
	event.ClientExited: event.OriginClient, event.ProviderError: event.OriginProvider, event.Quota: event.OriginProvider,
	event.NotReady: event.OriginProfile, event.NotSubmitted: event.OriginProfile, event.PromptMangled: event.OriginProfile,
}

// blames checks a failure's reason and origin, and returns how long it waited.
func (r *rig) blames(err error, reason, origin string) time.Duration {
	r.Helper()
	r.failed(err, reason)
	failure, _ := errors.AsType[*Error](err)
	require.Equal(r, origin, failure.Origin, failure.Detail)
	return failure.Waited
}

func eventsOf[T event.Body](r *rig) (found []T) {
	synctest.Wait()
	r.log.Lock()
	defer r.log.Unlock()
	for _, body := range r.events {
		if e, ok := body.(T); ok {
			found = append(found, e)
		}
	}
	return found
}
