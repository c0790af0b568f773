package canary

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const (
	maxUnpacked = 256 << 20 // of a compressed body
	maxCodings  = 4
)

// Request is an HTTP request that has been read.
type Request struct {
	Found
	Body []byte // its start, as it was sent
	Cut  bool   // there was more
	Err  error  // why the body broke off
}

// Read reads a request and keeps the start of its body. It searches all of it, however long it is. What is the
// request's name in a message, such as "a request to the model".
func (w *Watch) Read(r *http.Request, keep int, what string) Request {
	body := &keeper{from: r.Body, limit: keep}
	if len(w.needles) == 0 {
		_, _ = io.CopyN(io.Discard, body, int64(keep)+1) // body has the error
		return Request{Body: body.kept, Cut: body.cut, Err: body.err}
	}
	sent, unpacked := scanner{needles: w.needles}, scanner{needles: w.needles}
	stream := bufio.NewReader(io.TeeReader(body, &sent))
	err := unpack(&unpacked, stream, r.Header)
	_, _ = io.Copy(io.Discard, stream) // body has the error
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, body.err) {
		w.Missed(what, err.Error()) // of a body that stops short, all that came was searched
	}
	sent.add(unpacked.hits...)
	return Request{w.Head(r).With(Found{sent.hits}), body.kept, body.cut, body.err}
}

// Head returns the canaries in all of a request but its body.
func (w *Watch) Head(r *http.Request) Found {
	text := bytes.NewBufferString(r.Method + " " + r.RequestURI + "\nHost: " + r.Host + "\n")
	_ = errors.Join(r.Header.Write(text), r.Trailer.Write(text)) // a buffer takes everything
	return w.Search(text.Bytes())
}

// keeper keeps the first bytes that are read through it, and the error that ended them.
type keeper struct {
	from  io.Reader
	limit int
	kept  []byte
	cut   bool
	err   error
}

func (k *keeper) Read(p []byte) (int, error) {
	n, err := k.from.Read(p)
	room := k.limit - len(k.kept)
	k.kept = append(k.kept, p[:min(n, room)]...)
	k.cut = k.cut || n > room
	if err != nil && !errors.Is(err, io.EOF) {
		k.err = err
	}
	return n, err
}

var gzipStart = []byte{0x1f, 0x8b, 0x08}

// unpack writes what a compressed body holds. A gzip file that is sent as it is counts as one.
func unpack(to io.Writer, body *bufio.Reader, header http.Header) error {
	codings := strings.FieldsFunc(strings.ToLower(strings.Join(header.Values("Content-Encoding"), ",")), func(r rune) bool { return r == ',' || r == ' ' })
	codings = slices.DeleteFunc(codings, func(coding string) bool { return coding == "identity" })
	start, _ := body.Peek(len(gzipStart))
	if len(codings) == 0 && bytes.Equal(start, gzipStart) {
		codings = []string{"gzip"}
	}
	if len(codings) == 0 || len(start) == 0 {
		return nil
	}
	if len(codings) > maxCodings {
		return fmt.Errorf("it is compressed %d times over", len(codings))
	}
	for _, coding := range slices.Backward(codings) {
		inner, err := decoder(coding, body)
		if err != nil {
			return fmt.Errorf("its Content-Encoding is %.40q: %w", coding, err)
		}
		defer inner.Close()
		body = bufio.NewReader(inner)
	}
	switch _, err := io.CopyN(to, body, maxUnpacked+1); {
	case err == nil:
		return fmt.Errorf("it unpacks to more than %d MiB", maxUnpacked>>20)
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("unpacking it: %w", err)
	}
	return nil
}

func decoder(coding string, from *bufio.Reader) (io.ReadCloser, error) {
	switch coding {
	case "gzip", "x-gzip":
		return gzip.NewReader(from)
	case "deflate": // HTTP means zlib by it, and some programs send the bare stream
		if start, _ := from.Peek(1); len(start) == 1 && start[0]&0x0f == 0x08 {
			return zlib.NewReader(from)
		}
		return flate.NewReader(from), nil
	case "zstd":
		d, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20)) // HTTP's limit
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}
	return nil, errors.New("only gzip, deflate and zstd can be unpacked")
}
