package driver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

const stall = 10 * time.Minute

// stallsAfter gives a session a clock that stands still once, for a stall.
func stallsAfter(d time.Duration) func(*Config) {
	return func(cfg *Config) {
		from := time.Now().Add(d)
		cfg.Now = func() time.Time { return time.Now().Add(-min(max(time.Since(from), 0), stall)) }
	}
}

func TestNoWaitRunsOutWhileTheClockStands(t *testing.T) {
	t.Run("a turn", func(t *testing.T) {
		onFakeClock(t, plays(func(f *fake) { f.work(stall); f.done() }), nil, func(r *rig) {
			require.NoError(r, r.prompt("hi"))
		}, stallsAfter(2*second))
	})
	t.Run("a hang still does, later", func(t *testing.T) {
		onFakeClock(t, plays(func(f *fake) { f.work(time.Hour) }), nil, func(r *rig) {
			start := time.Now()
			assert.Equal(r, time.Minute, r.blames(r.prompt("hi"), event.Timeout, event.OriginClient))
			assert.InDelta(r, (stall + time.Minute).Seconds(), time.Since(start).Seconds(), 1)
		}, stallsAfter(2*second))
	})
	t.Run("a dialog's time to settle", func(t *testing.T) {
		onFakeClock(t, &fake{}, nil, func(r *rig) {
			r.answers = []string{"once"}
			go r.fake.ask(askTool, yesNo...)
			require.NoError(r, r.watch(stall))
			assert.Empty(r, dialogsOf(r))
			require.NoError(r, r.watch(second))
			assert.Equal(r, []string{"tool once"}, dialogsOf(r))
		}, stallsAfter(second/10))
	})
	t.Run("the time to quit", func(t *testing.T) {
		onFakeClock(t, &fake{}, []string{"notices:", "quit: /exit\nnotices:"}, func(r *rig) {
			time.AfterFunc(stall, func() { r.wire.exit(0, nil) })
			require.NoError(r, r.Ready(r.Context()))
			require.NoError(r, r.Close(r.Context()))
			assert.Equal(r, []event.ClientExit{{Expected: true, EndedBy: event.EndedByQuit}}, eventsOf[event.ClientExit](r))
		}, stallsAfter(2*second))
	})
}
