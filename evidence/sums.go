package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// sums holds SHA-256 values by relative path.
type sums map[string]string

var (
	escaper   = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
)

// format returns the list as sha256sum writes it, sorted by path.
func (s sums) format() []byte {
	var out []byte
	for _, name := range slices.Sorted(maps.Keys(s)) {
		escaped := escaper.Replace(name)
		if escaped != name {
			out = append(out, '\\')
		}
		out = fmt.Appendf(out, "%s  %s\n", s[name], escaped)
	}
	return out
}

func parseSums(data []byte) (sums, error) {
	s := sums{}
	for line := range strings.Lines(string(data)) {
		line, escaped := strings.CutPrefix(strings.TrimSuffix(line, "\n"), `\`)
		sum, name, ok := strings.Cut(line, "  ")
		if escaped {
			name = unescaper.Replace(name)
		}
		if !ok || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("line %d is not a hash and a file of the attempt", len(s)+1)
		}
		s[name] = sum
	}
	return s, nil
}

var errNotRegular = errors.New("not a regular file")

// openRegular opens a file of the evidence. It neither follows a link nor waits on a FIFO that was put in its place.
func openRegular(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ELOOP) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	} else if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	return f, nil
}

func readRegular(path string) ([]byte, error) {
	f, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func hashFile(path string) (string, error) {
	f, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return hashReader(f)
}

func hashReader(r io.Reader) (string, error) {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	h := sha256.New()
	_, err := io.CopyBuffer(h, struct{ io.Reader }{r}, buffer[:]) // hiding WriteTo, which would allocate a buffer of its own
	return hex.EncodeToString(h.Sum(nil)), err
}

// Damage is a difference between the evidence and its hashes.
type Damage struct {
	Path    string `json:"path"` // relative to the campaign's folder
	Problem string `json:"problem"`
}

func (d Damage) Error() string { return escaper.Replace(d.Path) + ": " + d.Problem }

// unreadable describes a file that could not be read.
func unreadable(name string, err error) Damage {
	if errors.Is(err, fs.ErrNotExist) {
		return Damage{name, "missing"}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Damage{name, err.Error()}
}

// checkFile returns Damage unless the campaign's file has this hash. An empty hash stands for a file left out of an export.
func (c *Campaign) checkFile(name, want string) error {
	if want == "" {
		return nil
	}
	got, err := hashFile(filepath.Join(c.Dir, c.onDisk(name)))
	if err != nil {
		return unreadable(name, err)
	}
	if got != want {
		return Damage{name, "changed"}
	}
	return nil
}
