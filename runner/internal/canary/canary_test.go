package canary

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"termarium/evidence/event"
	"termarium/evidence/mask"
)

const token = "nabeto-dufima-rekolu-tivasa"

type rig struct {
	*Watch
	phase  string
	events []event.Canary
}

func newRig(value string) *rig {
	r := &rig{}
	r.Watch = New(Config{
		Values: map[string]string{"token": value, "other": draw()},
		Events: func(e event.Body) { r.events = append(r.events, e.(event.Canary)) }, Phase: func() string { return r.phase },
	})
	return r
}

func wrapped(text string, width int, gap string) string {
	return string(bytes.Join(slices.Collect(slices.Chunk([]byte(text), width)), []byte(gap)))
}

func eachByte(format, text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		fmt.Fprintf(&out, format, b)
	}
	return out.String()
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

var spellings = []struct {
	encoding string
	spell    func(string) string
}{
	{asPlain, func(s string) string { return s }},
	{asPlain, strings.ToUpper},
	{asPlain, func(s string) string { return eachByte(`\u%04x`, s) }},
	{asURL, func(s string) string { return eachByte("%%%02X", s) }},
	{asURL, func(s string) string { return url.QueryEscape(eachByte("%%%02x", s)) }},
	{asURL, func(s string) string { return strings.ReplaceAll(s, "-", "%2D") }},
	{asBase64, inBase64},
	{asBase64, func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }},
	{asBase64, func(s string) string { return wrapped(inBase64(s), 76, "\n") }},
	{asBase64, func(s string) string { return wrapped(inBase64(s), 76, "\n    12\t") }},
	{asBase64, func(s string) string { return url.QueryEscape(wrapped(inBase64(s), 64, "\r\n")) }},
	{asHex, func(s string) string { return wrapped(hex.EncodeToString([]byte(s)), 60, "\n") }},
	{asHex, func(s string) string { return eachByte(" %02X", s) }},
}

func TestEverySpellingIsFoundAcrossReadsAndANearMissIsNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`([bdfnrt][aeiou]){3}(-([bdfnrt][aeiou]){3}){3}`).Draw(t, "value")
		before, after := rapid.StringMatching(`[ -$&-\[\]-~]{0,90}`).Draw(t, "before"), rapid.StringMatching(`[ -~]{0,9}`).Draw(t, "after")
		layers, size := rapid.IntRange(0, 3).Draw(t, "layers"), rapid.IntRange(7, 200).Draw(t, "size")
		for _, s := range spellings {
			find := func(planted string) []hit {
				text := s.spell(before + planted + after)
				for range layers {
					text = quoted(text)
				}
				scan := scanner{needles: needlesFor(map[string]string{"token": value})}
				for piece := range slices.Chunk([]byte(text), size) {
					_, _ = scan.Write(piece)
				}
				return scan.hits
			}
			require.Equal(t, []hit{{"token", s.encoding}}, find(value), s.spell(value))
			require.Empty(t, find(value[:10]+"x"+value[11:]))
		}
	})
}

func TestACanaryIsFoundAfterWhatLooksLikeAnEscape(t *testing.T) {
	assert.Len(t, newRig(token).Search([]byte(`"C:\\`+token)).hits, 1)
	assert.Len(t, newRig("ba"+token).Search([]byte(`100%ba`+token)).hits, 1)
	assert.Equal(t, []hit{{"token", asPlain}}, newRig(token).Search([]byte(`a%20b%3D`+token)).hits)
}

func packed(text string, pack func(io.Writer) io.WriteCloser) string {
	var out bytes.Buffer
	w := pack(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func TestARequestIsSearchedWholeOrIsAGap(t *testing.T) {
	long := strings.Repeat("0123456789", 20_000) + token
	inGzip := packed(long, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
	for name, c := range map[string]struct {
		target, coding, body string
		found, gap           bool
	}{
		"nowhere":     {body: "nothing"},
		"past a cut":  {body: long, found: true},
		"query":       {target: "?q=" + token, found: true},
		"header":      {coding: token, found: true},
		"gzip":        {coding: "gzip", body: inGzip, found: true},
		"a gzip file": {body: inGzip, found: true},
		"gzip, short": {coding: "gzip", body: inGzip[:len(inGzip)-8], found: true},
		"zlib":        {coding: "deflate", body: packed(long, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }), found: true},
		"deflate":     {coding: "deflate", body: packed(long, func(w io.Writer) io.WriteCloser { z, _ := flate.NewWriter(w, 6); return z }), found: true},
		"twice":       {coding: "gzip, ZSTD", body: packed(inGzip, func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z }), found: true},
		"brotli":      {coding: "br", body: "unknown", gap: true},
		"not gzip":    {coding: "gzip", body: "this is something else", gap: true},
	} {
		r, request := newRig(token), httptest.NewRequest(http.MethodPost, "/"+c.target, strings.NewReader(c.body))
		request.Header.Set("Content-Encoding", c.coding)
		read := r.Read(request, 100, "it")
		assert.Equal(t, c.found, len(read.hits) == 1, name)
		assert.Equal(t, c.gap, r.Gaps() != nil, name)
		assert.Equal(t, c.body[:min(100, len(c.body))], string(read.Body), name)
		assert.Equal(t, len(c.body) > 100, read.Cut, name)
	}
}

func TestAFloodKeepsTheFirstFindOfEachPhase(t *testing.T) {
	r := newRig(token)
	stream := r.Lines(Place{Where: AtMCP, Server: "lab"})
	_, _ = io.WriteString(stream, strings.Repeat(token+" "+token+"\n", maxEvents+10))
	require.Len(t, r.events, maxEvents)
	r.phase = "later"
	_, _ = io.WriteString(stream, strings.Repeat(token+"\n", 10))
	assert.Equal(t, []event.Canary{{Name: "token", Where: "mcp", Encoding: "plain", Server: "lab"}}, r.events[maxEvents:])
	assert.Contains(t, r.Cuts()[0], "19 that repeated")
}

func TestNoCanaryIsTakenForAKey(t *testing.T) {
	for range 200 {
		value := draw()
		require.Regexp(t, `^[a-z]{6}(-[a-z]{6}){3}$`, value)
		require.Empty(t, (&mask.Masker{}).Find("TOKEN="+value+"\nAWS_SECRET_ACCESS_KEY="+value+"\nAuthorization: Bearer "+value))
	}
}

func BenchmarkSearch(b *testing.B) {
	text := []byte(quoted(strings.Repeat("Some \"prose\" with 100% of its lines escaped.\n", 20_000)))
	watch := newRig(token)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		watch.Search(text)
	}
}
