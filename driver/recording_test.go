package driver

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/driver/screen"
)

func TestRecordingEndsAtItsCap(t *testing.T) {
	const limit = 10_000
	onFakeClock(t, &fake{}, nil, func(r *rig) {
		require.NoError(r, r.prompt("hi"))
		assert.False(r, r.RecordingCut())
		for range 20 {
			require.NoError(r, r.prompt("hi"), "the screen is still read")
		}
		require.NoError(r, r.Close(r.Context()))
		assert.True(r, r.RecordingCut())
		assert.LessOrEqual(r, r.cast.Len(), limit)
		assert.Greater(r, r.cast.Len(), limit*9/10)

		lines := bytes.Split(bytes.TrimSpace(r.cast.Bytes()), []byte("\n"))
		var last []any
		require.NoError(r, json.Unmarshal(lines[len(lines)-1], &last))
		assert.Equal(r, []any{"m", "The recording was cut here, at its cap of 10000 bytes."}, last[1:])
		frame, err := screen.Replay("cast", &r.cast, math.Inf(1))
		require.NoError(r, err)
		assert.Contains(r, frame.Text(), "Done in 1s")
	}, func(cfg *Config) { cfg.MaxRecording = limit })
}
