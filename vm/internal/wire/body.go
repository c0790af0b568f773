package wire

import (
	"io"
	"sync"
)

// chunks spares each of many small files a buffer of its own.
var chunks = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// SendBody copies r as chunks, then an empty chunk and the error, if any, that cut the reading short. It returns the
// bytes sent, and an error only if w failed.
func SendBody(w io.Writer, r io.Reader) (int64, error) {
	var sent int64
	buf := chunks.Get().(*[64 << 10]byte)
	defer chunks.Put(buf)
	for {
		n, readErr := r.Read(buf[:])
		if n > 0 {
			if err := writeFrame(w, buf[:n]); err != nil {
				return sent, err
			}
			sent += int64(n)
		}
		if readErr == nil {
			continue
		}
		fault := ""
		if readErr != io.EOF {
			fault = readErr.Error()
		}
		if err := writeFrame(w, nil); err != nil {
			return sent, err
		}
		return sent, Send(w, fault)
	}
}

// Body reads what SendBody wrote. A stream that ends early is an error, never a short file.
type Body struct {
	R     io.Reader
	Size  int64  // bytes read so far
	Fault string // after EOF: why the sender could not read on
	left  int
	err   error
}

func (b *Body) Read(p []byte) (int, error) {
	if b.err == nil && b.left == 0 {
		if b.left, b.err = readSize(b.R); b.err == nil && b.left == 0 {
			if b.err = Receive(b.R, &b.Fault); b.err == nil {
				b.err = io.EOF
			}
		}
	}
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.R.Read(p[:min(len(p), b.left)])
	b.left -= n
	b.Size += int64(n)
	b.err = unexpected(err)
	return n, b.err
}
