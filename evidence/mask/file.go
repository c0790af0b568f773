package mask

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"path"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	mostSecrets  = 256     // that a Finding lists
	mostUnpacked = 4 << 30 // bytes of a compressed file that are searched
	mostNested   = 3       // layers of compression
)

// Finding is what Scan saw in a file.
type Finding struct {
	Secrets []string // each once; a long list is cut
	Binary  bool     // the file is not text, so Copy would spoil it
	Opaque  bool     // it is an archive that could not be searched
}

// Add lists more secrets.
func (f *Finding) Add(secrets []string) {
	for _, secret := range secrets {
		if len(f.Secrets) < mostSecrets && !slices.Contains(f.Secrets, secret) {
			f.Secrets = append(f.Secrets, secret)
		}
	}
}

// Terminal reports whether a file, by its name, holds what a terminal showed: a recording, a saved screen, or a timeline
// with the text of its dialogs.
func Terminal(name string) bool {
	return slices.Contains([]kind{recording, screen, timeline}, kindOf(name))
}

func kindOf(name string) kind {
	switch {
	case path.Ext(name) == ".cast":
		return recording
	case path.Base(path.Dir(name)) == "screens":
		return screen
	case path.Base(name) == "events.jsonl":
		return timeline
	case path.Ext(name) == ".patch":
		return patch
	}
	return plain
}

// Scan searches a file in bounded memory. The name tells recordings, screens and patches from other files.
func (m *Masker) Scan(name string, r io.Reader) (Finding, error) {
	var f Finding
	err := m.scan(&f, kindOf(name), r, 0)
	return f, err
}

// opaque holds the first bytes of zip, zstd, xz, 7z and bzip2 files.
var opaque = []string{"PK\x03\x04", "\x28\xb5\x2f\xfd", "\xfd7zXZ\x00", "7z\xbc\xaf", "BZh91AY&SY"}

func (m *Masker) scan(f *Finding, k kind, r io.Reader, depth int) error {
	r, head := peek(r)
	if slices.ContainsFunc(opaque, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }) {
		f.Binary, f.Opaque = true, true
		return nil
	}
	if unpack := unpacker(head); unpack != nil {
		f.Binary = true
		f.Opaque = depth == mostNested || !m.scanPacked(f, unpack, r, depth) || f.Opaque
		return nil
	}
	if utf16 := utf16Of(head); utf16 != nil {
		r = transform.NewReader(r, utf16.NewDecoder())
	}
	return slide(r, k, func(text []byte, _ int) error {
		if bytes.IndexByte(text, 0) >= 0 {
			f.Binary, k = true, binary
		}
		f.Add(m.search(text, k).found)
		return nil
	})
}

// scanPacked reports whether it could search all of a compressed file.
func (m *Masker) scanPacked(f *Finding, unpack func(io.Reader) (io.Reader, error), r io.Reader, depth int) bool {
	r, err := unpack(r)
	if err != nil {
		return false
	}
	limited := &io.LimitedReader{R: r, N: mostUnpacked}
	return m.scan(f, plain, limited, depth+1) == nil && limited.N > 0
}

func unpacker(head []byte) func(io.Reader) (io.Reader, error) {
	switch string(head[:min(2, len(head))]) {
	case "\x1f\x8b":
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case "\x78\x01", "\x78\x9c", "\x78\xda":
		return func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }
	}
	return nil
}

func peek(r io.Reader) (io.Reader, []byte) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return failing{err}, nil
	}
	return buffered, head
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// utf16Of knows UTF-16 by its byte order mark, or by a beginning in ASCII.
func utf16Of(head []byte) encoding.Encoding {
	ascii := func(low int) bool {
		for i := 0; i+1 < len(head); i += 2 {
			if head[i+low] < '\t' || head[i+1-low] != 0 {
				return false
			}
		}
		return len(head) >= 2*MinLength
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")) || ascii(0):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte("\xfe\xff")) || ascii(1):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// Copy writes a text file with its secrets masked, in bounded memory.
func (m *Masker) Copy(w io.Writer, name string, r io.Reader) error {
	r, head := peek(r)
	utf16 := utf16Of(head)
	if utf16 == nil {
		return m.copy(w, kindOf(name), r)
	}
	encoded := transform.NewWriter(w, utf16.NewEncoder())
	return errors.Join(m.copy(encoded, kindOf(name), transform.NewReader(r, utf16.NewDecoder())), encoded.Close())
}

func (m *Masker) copy(w io.Writer, k kind, r io.Reader) error {
	var out []byte
	return slide(r, k, func(text []byte, done int) error {
		out = append(out, text[len(out):]...)
		m.cover(out, text, k)
		_, err := w.Write(out[:done])
		out = out[:copy(out, out[done:])]
		return err
	})
}

// slide shows a file to visit in stretches that overlap, so that a secret lies whole in one of them. The bytes after
// done are shown again.
func slide(r io.Reader, k kind, visit func(text []byte, done int) error) error {
	size, overlap := 512<<10, 64<<10
	if k == recording {
		size, overlap = 2<<20, 512<<10 // a whole redraw can lie between two keys
	}
	var buffer bytes.Buffer
	for {
		if _, err := io.CopyN(&buffer, r, int64(size-buffer.Len())); errors.Is(err, io.EOF) {
			return visit(buffer.Bytes(), buffer.Len())
		} else if err != nil {
			return err
		}
		done := cut(buffer.Bytes()[:size-overlap])
		if err := visit(buffer.Bytes(), done); err != nil {
			return err
		}
		buffer.Next(done)
	}
}

// cut returns a place near the end of text that is not inside an escape: after a line if it can.
func cut(text []byte) int {
	half := len(text) / 2
	if i := bytes.LastIndexByte(text[half:], '\n'); i >= 0 {
		return half + i + 1
	}
	const longestEscape = 6
	for at := len(text); at > half; at-- {
		if bytes.IndexByte(text[at-longestEscape:at], '\\') < 0 {
			return at
		}
	}
	return len(text)
}
