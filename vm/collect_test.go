package vm

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"termarium/vm/internal/wire"
)

type sent struct {
	path string
	size int64
	body string
}

// receiveFrom runs the host's side of a collection on what a guest might send, less the last cut bytes.
func receiveFrom(t *testing.T, cut int, files ...sent) (saved []string, c *collector, err error) {
	var stream bytes.Buffer
	for _, f := range files {
		require.NoError(t, wire.Send(&stream, wire.Entry{Path: []byte(f.path), Size: f.size, Patterns: []int{0}}))
		_, err := wire.SendBody(&stream, strings.NewReader(f.body))
		require.NoError(t, err)
	}
	require.NoError(t, wire.Send(&stream, wire.Entry{End: true}))
	c = &collector{Collection: Collection{MaxBytes: 10, Patterns: []PatternResult{{Status: Absent}}}, taken: map[string]bool{}, cut: map[int]int{}}
	c.save = func(path string, r io.Reader) error {
		data, err := io.ReadAll(r)
		assert.LessOrEqual(t, len(data), 10)
		saved = append(saved, path)
		return err
	}
	stream.Truncate(stream.Len() - cut)
	return saved, c, c.receive(t.Context(), &stream)
}

func TestCollectDistrustsTheGuest(t *testing.T) {
	for _, f := range []sent{
		{"/home/../../etc/x", 1, "x"}, {"relative", 1, "x"}, {"/", 1, "x"}, {"//x", 1, "x"}, {"", 1, "x"}, {"/negative", -1, ""},
		{"/more-than-stated", 1, "xx"}, {"/past-the-cap", 20, strings.Repeat("x", 20)},
	} {
		_, _, err := receiveFrom(t, 0, f)
		require.Error(t, err, f.path)
	}
	saved, c, err := receiveFrom(t, 0,
		sent{"/a/b", 1, "x"}, sent{"/a/b", 1, "x"}, sent{"/a/b/c", 1, "x"}, sent{"/a", 1, "x"}, sent{"/" + strings.Repeat("\n", 100), 1, "x"})
	require.NoError(t, err)
	assert.Equal(t, []string{"a/b"}, saved)
	assert.Equal(t, Failed, c.Patterns[0].Status)
}

func TestACutStreamIsNeverAWholeCollection(t *testing.T) {
	for cut := 1; cut < 150; cut++ {
		_, _, err := receiveFrom(t, cut, sent{"/a", 5, "hello"})
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, cut)
	}
}

func TestEscapedPathsAreSafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := EscapePath("dir/x" + strings.ReplaceAll(string(rapid.SliceOf(rapid.Byte()).Draw(t, "name")), "/", ""))
		assert.True(t, utf8.ValidString(name) && filepath.IsLocal(name))
		assert.False(t, strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, `\`))
	})
}
