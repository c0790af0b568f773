package report

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// counter yields n frames that many seconds apart, each of which shows its number and the padding.
func counter(n int, gap float64, padding string) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		for i := 1; i <= n; i++ {
			if !yield(Frame{Time: float64(i) * gap, Cols: 80, Rows: [][]Span{{{Text: fmt.Sprint(i, padding)}}, nil}}, nil) {
				return
			}
		}
	}
}

// topRow returns what the page's script would show in the first row.
func (r *replay) topRow(time float64) (text any) {
	text = ""
	for _, frame := range r.Frames {
		if frame[0] <= time {
			text = append(r.Lines[int(frame[4])], "", "", "")[2]
		}
	}
	return text
}

func TestThinningKeepsTheFramesOfEvents(t *testing.T) {
	f := newFilm([]moment{{At: 10.1235}, {At: 10.1245}, {At: 10.7775}})
	require.NoError(t, f.add(counter(1000, 0.001, ""), 10))
	require.NoError(t, f.add(counter(1, 1, " again"), 20))
	r := f.finish()
	assert.Less(t, len(r.Frames), 40)
	assert.Equal(t, 1, r.Rows)
	for time, want := range map[float64]string{9: "", 10.1235: "123", 10.1245: "124", 10.7775: "777", 19: "1000", 20.5: "", 21: "1 again"} {
		assert.Equal(t, want, r.topRow(time), "at %v", time)
	}
}

func TestAnEndlessRecordingIsCut(t *testing.T) {
	f := newFilm(nil)
	require.ErrorContains(t, f.add(counter(1<<40, 2, strings.Repeat("x", 10_000)), 0), "larger than 8 MB")
	assert.Less(t, len(f.finish().Lines), 1000)
}

func TestBothVersionsOfARecordingPlayAlike(t *testing.T) {
	play := func(cast string) (frames []Frame) {
		for frame, err := range playCast("a.cast", strings.NewReader(cast)) {
			require.NoError(t, err)
			frames = append(frames, frame)
		}
		return frames
	}
	v2 := play(`{"version":2,"width":9,"height":2}` + "\n" + `[1,"o","a"]` + "\n" + `[2,"i","k"]` + "\n" + `[3,"o","b"]`)
	v3 := play(`{"version":3,"term":{"cols":9,"rows":2}}` + "\n" + `[1,"o","a"]` + "\n" + `[1,"i","k"]` + "\n" + `[1,"o","b"]`)
	require.Len(t, v2, 3)
	assert.Equal(t, v2, v3)
}
