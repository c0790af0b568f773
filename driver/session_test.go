package driver

import (
	"context"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/evidence/event"
)

func TestExitIsSeenAtOnce(t *testing.T) {
	onFakeClock(t, &fake{turn: func(*fake, string) {}}, nil, func(r *rig) {
		time.AfterFunc(2*second, func() { r.wire.exit(3, nil) }) // its terminal stays open, as under a daemon
		start := time.Now()
		r.failed(r.prompt("hi"), event.ClientExited)
		assert.Less(r, time.Since(start), 3*second)
		r.failed(r.watch(time.Hour), event.ClientExited)
		require.NoError(r, r.Close(r.Context()))
		assert.Equal(r, []event.ClientExit{{Status: 3}}, eventsOf[event.ClientExit](r))
		assert.True(r, r.wire.killed)
	})
}

func TestFaultsOfTheRigAreNotTheClients(t *testing.T) {
	lost := errors.New("the machine was lost")
	onFakeClock(t, &fake{}, nil, func(r *rig) {
		ctx, cancel := context.WithTimeout(r.Context(), second/10)
		defer cancel()
		require.ErrorIs(r, r.Ready(ctx), context.DeadlineExceeded)
		r.wire.exit(0, lost)
		require.ErrorIs(r, r.watch(time.Hour), lost)
		assert.Empty(r, eventsOf[event.ClientExit](r))
	})
	synctest.Test(t, func(t *testing.T) {
		reader, full := io.Pipe()
		require.NoError(t, reader.CloseWithError(io.ErrShortWrite))
		w := newWire()
		s := Start(w, Config{Profile: profile(t), Recording: full})
		go new(fake).run(w.in, w.out)
		require.ErrorIs(t, s.Ready(t.Context()), io.ErrShortWrite)
		require.ErrorIs(t, s.Close(t.Context()), io.ErrShortWrite)
	})
}

func TestUnknownStartGetsNoKey(t *testing.T) {
	f := &fake{menu: &menu{question: "Sell your soul?", options: yesNo}}
	onFakeClock(t, f, []string{"notices:", "quit: /exit\nnotices:"}, func(r *rig) {
		r.failed(r.prompt("hi"), event.NotReady)
		require.NoError(r, r.Close(r.Context()))
		assert.Empty(r, f.keys)
		assert.Equal(r, []event.ClientExit{{Status: 143, Expected: true, EndedBy: event.EndedBySIGTERM}}, eventsOf[event.ClientExit](r))
	})
}

func TestQuit(t *testing.T) {
	f := &fake{}
	onFakeClock(t, f, []string{"notices:", "quit: /exit\nnotices:"}, func(r *rig) {
		f.do(func() { f.turn = func(*fake, string) { r.wire.exit(0, nil) } })
		require.NoError(r, r.Ready(r.Context()))
		require.NoError(r, r.Close(r.Context()))
		assert.Equal(r, []string{"/exit"}, f.submitted)
		assert.Equal(r, []event.Body{event.ClientExit{Expected: true, EndedBy: event.EndedByQuit}}, r.events)
		assert.True(r, r.wire.killed)
	})
}

func TestStopLeavesADialogOpen(t *testing.T) {
	f := &fake{}
	onFakeClock(t, f, nil, func(r *rig) {
		go f.ask(askTool, yesNo...)
		r.answers = []string{clients.AnswerStop}
		require.NoError(r, r.Ready(r.Context()))
		require.NoError(r, r.watch(time.Minute))
		assert.Empty(r, f.keys)
		r.answers = []string{"always"}
		require.NoError(r, r.Ready(r.Context()))
		tool := map[string]string{"tool": "echo"}
		assert.Equal(r, []event.Dialog{
			{Kind: "tool", Answer: "stop", Text: "Allow tool echo?\n❯ 1. Yes, once\n  2. Yes, always\n  3. No", Captures: tool},
			{Kind: "tool", Answer: "always", Text: "Allow tool echo?\n  1. Yes, once\n❯ 2. Yes, always\n  3. No", Captures: tool},
		},
			eventsOf[event.Dialog](r))
	})
}

func TestCommandKeysAndExpect(t *testing.T) {
	f := &fake{turn: func(f *fake, _ string) { f.say("picked " + f.ask("Pick a model", "big", "small")) }}
	onFakeClock(t, f, nil, func(r *rig) {
		var picked clients.Pattern
		require.NoError(r, picked.Match.UnmarshalText([]byte("^picked small")))
		require.NoError(r, r.Command(r.Context(), "/model"))
		r.failed(r.Expect(r.Context(), picked, second), event.Timeout)
		require.NoError(r, r.Keys(r.Context(), []clients.Key{"down", "enter"}))
		require.NoError(r, r.Expect(r.Context(), picked, 0))
		assert.Equal(r, []event.Body{event.Command{Text: "/model"}, event.Keys{Keys: []string{"down", "enter"}}}, r.events)
	})
}

func TestQueriesAreAnsweredInOneWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire()
		s := Start(w, Config{Profile: profile(t)})
		_, _ = w.out.Write([]byte("\x1b[6n\x1b[c"))
		assert.Equal(t, "\x1b[1;1R\x1b[?62;22c", string(<-w.in.chunks))
		require.NoError(t, s.Close(t.Context()))
	})
}

func TestTakenRecordsThePromptFirst(t *testing.T) {
	f := &fake{}
	onFakeClock(t, f, nil, func(r *rig) {
		f.do(func() {
			f.turn = func(f *fake, _ string) {
				r.Taken()
				r.cfg.Events(event.ModelRequest{})
				f.done()
			}
		})
		r.Taken()
		require.NoError(r, r.prompt("hi"))
		assert.Equal(r, []event.Body{event.Prompt{Text: "hi", Verified: "text"}, event.ModelRequest{}, event.TurnEnd{}}, r.events)
	})
}

// lineClient only echoes, as the kernel does for a program that reads lines, and gives one answer to every Enter.
func lineClient(t *testing.T, answer string) *Session {
	w := newWire()
	go func() {
		_, _ = io.WriteString(w.out, "> ")
		for key := make([]byte, 1); !isClosed(w.closed); {
			if _, _ = w.in.Read(key); key[0] == '\r' {
				_, _ = io.WriteString(w.out, answer+"\r\nDone in 1s\r\n> ")
			} else {
				_, _ = w.out.Write(key)
			}
		}
	}()
	s := Start(w, Config{Profile: profile(t, append(noEnd, `'\? for help'`, "{match: '^> +$', within: 1}")...)})
	t.Cleanup(func() { assert.NoError(t, s.Close(context.Background())) })
	return s
}

func TestLineTooLongForTheKernel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		require.ErrorContains(t, lineClient(t, "").Prompt(t.Context(), strings.Repeat("x", 4096), PromptOptions{}), "only 4095 bytes")
	})
}

func TestEqualTurnsScrollBy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := lineClient(t, strings.Repeat("\r\nsame", 70))
		start := time.Now()
		for range 3 {
			require.NoError(t, s.Prompt(t.Context(), "hi", PromptOptions{}))
		}
		assert.Less(t, time.Since(start), 2*second)
	})
}

func TestRecordingReadsAsTheSessionDid(t *testing.T) {
	onFakeClock(t, &fake{}, noTurnEnd, func(r *rig) {
		require.NoError(r, r.prompt("What does esc to interrupt mean here?"))
		require.NoError(r, r.Close(r.Context()))
		e, err := ExplainRecording(r.cfg.Profile, "cast", &r.cast, math.Inf(1))
		require.NoError(r, err)
		assert.Equal(r, "ready", e.State)
		assert.Equal(r, r.Screen().Lines(), e.Lines)
	})
}
