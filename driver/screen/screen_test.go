package screen

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func draw(chunks ...string) *Screen {
	s := New(4, 12)
	for _, chunk := range chunks {
		_, _ = s.Write([]byte(chunk))
	}
	return s
}

func shown(f *Frame) string { return strings.TrimRight(strings.Join(f.Lines(), "|"), "|") }

var drawings = []struct{ name, input, want string }{
	{"wide characters", "日本語\x1b[7G[OK]", "日本語[OK]"},
	{"combining mark", "e\u0301x\x1b[3Gy", "e\u0301xy"},
	{"mark on a wide character in the last cells", "\x1b[11G日\u0301x", "          日\u0301|x"},
	{"zero width", "a\u200bb\ufe0f\x1b[3Gc", "abc"},
	{"wide character wraps whole", "12345678901日", "12345678901|日"},
	{"first half overwritten", "日本\rx", "x 本"},
	{"second half overwritten", "日本\x1b[2Gx", " x本"},
	{"private use", "\U00100000\U00100001x", "\U00100000\U00100001x"},
	{"no-break space", "a\u00a0b", "a b"},
	{"keyboard protocols", "ab\x1b[?u\x1b[>1u\x1b[<u\x1b[>4;2mc", "abc"},
	{"negative counts", "abc\r\x1b[-1@\x1b[-1P", "abc"},
	{"huge counts", "abc\r\x1b[99999999999999999999Cx", "abc        x"},
	{"zero counts as one", "abc\r\x1b[0P", "bc"},
	{"absent row", "ab\x1b[;4Hc", "ab c"},
	{"strings", "a\x1b]0;tïtle✜\ab\x1bP+q\x1b\\c\x1b_x\x1b\\d", "abcd"},
	{"broken character before an escape", "ab\xe6\x1b[1Gc", "cb\ufffd"},
	{"repeat", "a\x1b[3b", "aaaa"},
	{"erase above", "one\r\ntwo\x1b[2G\x1b[1J", "|  o"},
	{"erase after a full row", "123456789012\x1b[Kx", "123456789012|x"},
	{"leaving the other screen without entering it", "ab\x1b[?1049lc", "cb"},
	{"the other screen", "ab\x1b[?1049hxyz\x1b[?1049lc", "abc"},
	{"each screen has its own saved cursor", "a\r\n\x1b[?1049h\x1b[4;5H\x1b7x\x1b8\x1b[?1049lb", "a|b"},
	{"so it has with CSI s", "a\r\n\x1b[?1049h\x1b[4;5H\x1b[s\x1b[?1049lb", "a|b"},
	{"and with mode 1048", "a\x1b[?1048h\x1b[?1047h\x1b[4;5H\x1b[?1048h\x1b[?1047l\x1b[?1048lb", "ab"},
	{"nothing saved on the other screen", "\x1b[3;3H\x1b[?1049h\x1b8x", "x"},
	{"the other screen keeps its saved cursor", "\x1b[?1049h\x1b[2;2H\x1b7\x1b[?1049l\x1b[?1049h\x1b8x", "| x"},
	{"entering the other screen twice", "a\x1b[?1049h\x1b[3;3H\x1b[?1049h\x1b[?1049lb", "ab"},
	{"saved line drawing", "\x1b(0\x1b7\x1b(B\x1b[?1047h\x1b7\x1b[?1047l\x1b8q", "─"},
	{"saved origin mode", "\x1b[2;4r\x1b[?6h\x1b[2;2H\x1b7\x1b[?6l\x1b8x\x1b[Hy", "|y| x"},
	{"up stops at the margin", "\x1b[2;3r\x1b[3;1H\x1b[9Ax", "|x"},
	{"insert mode", "ac\x1b[2G\x1b[4hb", "abc"},
	{"reset", "\x1b[1;10Habc\x1bcx", "x"},
	{"line drawing", "\x1b(0q\x1b(Bq", "─q"},
	{"open update", "old\x1b[?2026h\x1b[2J\x1b[Hne", "old"},
	{"ended update", "old\x1b[?2026h\x1b[2J\x1b[Hnew\x1b[?2026l", "new"},
	{"second update open", "\x1b[?2026ha\x1b[?2026l\x1b[?2026hb", "a"},
}

func TestDrawing(t *testing.T) {
	for _, c := range drawings {
		t.Run(c.name, func(t *testing.T) {
			for cut := range len(c.input) {
				require.Equal(t, c.want, shown(draw(c.input[:cut], c.input[cut:]).Frame()), "split at %d", cut)
			}
		})
	}
}

func TestQueries(t *testing.T) {
	s := draw("日\x1b[6n\x1b[c\x1b]10;?\a\x1b]11;?\x1b\\\x1b[?u")
	assert.Equal(t, "\x1b[1;3R\x1b[?62;22c\x1b]10;rgb:ffff/ffff/ffff\x1b\\\x1b]11;rgb:0000/0000/0000\x1b\\", string(s.Replies()))
	assert.Empty(t, s.Replies())
}

func TestStyles(t *testing.T) {
	for sgr, want := range map[string]Style{
		"1;2;22;3":           {Italic: true},
		"7;31;44":            {Inverse: true, FG: rgb(0xcd, 0, 0), BG: rgb(0, 0, 0xee)},
		"38;2;1;2;3;4":       {FG: rgb(1, 2, 3), Underline: true},
		"38:2::1:2:3;2":      {FG: rgb(1, 2, 3), Dim: true},
		"48;5;196;58;5;2":    {BG: rgb(255, 0, 0)},
		"1m\x1b[>4;2m\x1b[5": {Bold: true},
	} {
		assert.Equal(t, Run{"x", want}, draw("\x1b[" + sgr + "mx").Frame().Rows[0].Runs[0], sgr)
	}
	for sgr, ghost := range map[string]bool{"2": true, "90": true, "38;5;244": true, "38;2;108;112;134": true, "37": false, "32": false, "0": false} {
		assert.Equal(t, ghost, draw("\x1b[" + sgr + "mx").Frame().Rows[0].Runs[0].Ghost(), sgr)
	}
}

func TestEachScreenSavesItsOwnPen(t *testing.T) {
	s := draw("\x1b[1m\x1b[?1049h\x1b[0;4m\x1b7\x1b[?1049lx")
	assert.Equal(t, Run{"x", Style{Bold: true}}, s.Frame().Rows[0].Runs[0])
}

func TestEndlessStringTakesNoMemory(t *testing.T) {
	s, junk := draw("a\x1b]0;"), bytes.Repeat([]byte("x"), 1<<16)
	assert.Zero(t, testing.AllocsPerRun(20, func() { _, _ = s.Write(junk) }))
	assert.Equal(t, "a", shown(s.Frame()))
}

func checkSplit(t require.TestingT, input string, cut int) {
	cut %= len(input) + 1
	whole, split := draw(input), draw(input[:cut], input[cut:])
	require.Equal(t, whole.Frame(), split.Frame())
	require.Equal(t, whole.Replies(), split.Replies())
	for _, row := range whole.Frame().Rows {
		cells := 0
		for _, r := range row.Text {
			cells += Width(r)
		}
		require.Equal(t, 12, cells, "%q", row.Text)
	}
}

func TestSplittingChangesNothing(t *testing.T) {
	var pieces []string
	for _, c := range drawings {
		pieces = append(pieces, c.input)
	}
	piece := rapid.OneOf(rapid.SampledFrom(pieces), rapid.StringN(0, 4, -1), rapid.StringMatching(`\x1b\[\??[0-9;]{0,4}[@-~]`))
	rapid.Check(t, func(t *rapid.T) {
		checkSplit(t, strings.Join(rapid.SliceOf(piece).Draw(t, "input"), ""), rapid.IntRange(0, 999).Draw(t, "cut"))
	})
}

func FuzzWrite(f *testing.F) {
	for _, c := range drawings {
		f.Add(c.input, uint16(3))
	}
	f.Fuzz(func(t *testing.T, input string, cut uint16) { checkSplit(t, input, int(cut)) })
}

func TestRecordingSurvivesSplitCharacters(t *testing.T) {
	var cast bytes.Buffer
	r := NewRecorder(&cast, 4, 12)
	for _, b := range []byte("é日😀\xff.") {
		require.NoError(t, r.Record(Output, []byte{b}))
		require.NoError(t, r.Record(Input, []byte("k")))
	}
	cast.WriteString(`[9, "o", "cut sh`)
	f, err := Replay("a.cast", &cast, math.Inf(1))
	require.NoError(t, err)
	assert.Equal(t, "é日😀\ufffd.", shown(f))
}

func TestVersion3HasIntervalsAndComments(t *testing.T) {
	const cast = `{"version": 3, "term": {"cols": 5, "rows": 2, "type": "xterm"}, "idle_time_limit": 1}
# a comment
[0.1, "o", "a"]
[0.2, "o", "b"]
[1, "m", ""]
[1, "i", "k"]
[0.5, "r", "9x2"]
[0, "o", "cdefg"]
[0.5, "x", "0"]
`
	for at, want := range map[float64]string{0: "", 0.2: "a", 0.3: "ab", 2.7: "ab", 2.8: "abcdefg", math.Inf(1): "abcdefg"} {
		f, err := Replay("a.cast", strings.NewReader(cast), at)
		require.NoError(t, err)
		assert.Equal(t, want, shown(f), "at %v", at)
	}
}

func TestBadRecordings(t *testing.T) {
	const head3 = `{"version":3,"term":{"cols":9,"rows":2}}` + "\n"
	const head = `{"version":2,"width":9,"height":2}` + "\n"
	for cast, want := range map[string]string{
		"":                                      "a.cast:1: not an asciicast v2",
		`{"version":2,"width":1e9,"height":2}`:  "a.cast:1: not an asciicast v2",
		`{"version":2,"width":9999,"height":2}`: "from 1 to 1000",
		`{"version":4,"width":9,"height":2}`:    "a.cast:1: not an asciicast v2 or v3",
		`{"version":3,"width":9,"height":2}`:    "the size is 0 by 0",
		head3 + "#\n" + `[-1,"o","a"]`:          "a.cast:3: the interval is -1 seconds",
		head + "\n[1]\n":                        "a.cast:3: expected an event",
		head + `[1,"r","big"]`:                  "a.cast:2: expected a size",
	} {
		_, err := Replay("a.cast", strings.NewReader(cast), math.Inf(1))
		assert.ErrorContains(t, err, want)
	}
}

// The reference frames are what xterm.js drew from recordings of real clients. See ../testdata/README.md.
func TestRealClientsDrawAsInXtermJS(t *testing.T) {
	casts, _ := filepath.Glob("../testdata/recordings/*.cast")
	require.NotEmpty(t, casts)
	more, _ := filepath.Glob("../../../shared/data/recordings/*.cast") // optional
	plain := strings.NewReplacer("\u00a0", " ", "\u200b", "", "\ufe0e", "", "\ufe0f", "")
	for _, name := range append(casts, more...) {
		cast, err := os.ReadFile(name)
		require.NoError(t, err)
		frames, err := os.ReadFile(strings.TrimSuffix(name, "cast") + "frames.jsonl")
		require.NoError(t, err)
		require.NotEmpty(t, frames, name)
		for line := range bytes.Lines(frames) {
			var want struct {
				Time float64
				Rows []string
			}
			require.NoError(t, json.Unmarshal(line, &want))
			got, err := Replay(name, bytes.NewReader(cast), want.Time)
			require.NoError(t, err)
			require.Equal(t, strings.TrimRight(strings.Join(Parse(plain.Replace(strings.Join(want.Rows, "\n"))).Lines(), "|"), "|"),
				shown(got), "%s at %v", name, want.Time)
		}
	}
}
