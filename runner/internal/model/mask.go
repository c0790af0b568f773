package model

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
)

const (
	masked = "[key removed]"
	// shortestKey keeps a local server's stand-in for a key, such as "none", from being cut out of the model's words.
	shortestKey = 8
)

// mask removes a key from what an upstream sends back. It holds the key's spellings: plain, and as JSON or a URL may
// escape it.
type mask []string

func newMask(key string) mask {
	if len(key) < shortestKey {
		return nil
	}
	return slices.Compact(mask{key, strings.ReplaceAll(key, "/", `\/`), url.QueryEscape(key)})
}

func (m mask) text(s string) string {
	for _, key := range m {
		s = strings.ReplaceAll(s, key, masked)
	}
	return s
}

// find returns the place and length of the first key in s. The length is 0 if there is none.
func (m mask) find(s string) (at, length int) {
	for _, key := range m {
		if i := strings.Index(s, key); i >= 0 && (length == 0 || i < at) {
			at, length = i, len(key)
		}
	}
	return at, length
}

// undecided returns how many bytes at the end of s could be the start of the key.
func (m mask) undecided(s string) (n int) {
	for _, key := range m {
		for size := min(len(key)-1, len(s)); size > n; size-- {
			if strings.HasSuffix(s, key[:size]) {
				n = size
			}
		}
	}
	return n
}

// reader masks a reply: first a key that stands whole anywhere in its bytes, then one that is split over its deltas.
func (m mask) reader(r io.ReadCloser) io.ReadCloser {
	if m == nil {
		return r
	}
	return &maskReader{ReadCloser: r, mask: m, stream: streamMask{mask: m, starts: map[string]keyStart{}}}
}

type maskReader struct {
	io.ReadCloser
	mask   mask
	held   string // undecided bytes
	stream streamMask
	ready  bytes.Buffer
	err    error
}

func (r *maskReader) Read(p []byte) (int, error) {
	for r.ready.Len() == 0 && r.err == nil {
		var n int
		n, r.err = r.ReadCloser.Read(p)
		text := r.mask.text(r.held + string(p[:n]))
		end := len(text)
		if !errors.Is(r.err, io.EOF) {
			end -= r.mask.undecided(text)
		}
		r.stream.feed(&r.ready, []byte(text[:end]))
		r.held = text[end:]
		if errors.Is(r.err, io.EOF) {
			r.stream.end(&r.ready)
		}
	}
	if r.ready.Len() > 0 {
		return r.ready.Read(p)
	}
	if errors.Is(r.err, io.EOF) {
		return 0, io.EOF
	}
	return 0, errors.New(r.mask.text(r.err.Error()))
}
