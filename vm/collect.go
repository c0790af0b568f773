package vm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/yamux"

	"termarium/vm/internal/wire"
)

// Status says what became of a file or a pattern. A pattern has the last status in this list that any of its files has.
type Status string

// The statuses.
const (
	Absent    Status = "absent" // nothing matched
	Empty     Status = "empty"
	Collected Status = "collected"
	Skipped   Status = "skipped"   // a link, a FIFO, a socket or a device
	Truncated Status = "truncated" // cut at the cap
	Failed    Status = "failed"    // it could not be read
)

var severity = []Status{Absent, Empty, Collected, Skipped, Truncated, Failed}

// Collection accounts for everything that a Collect met.
type Collection struct {
	MaxBytes int64           `json:"max_bytes"`
	Bytes    int64           `json:"bytes"`
	Patterns []PatternResult `json:"patterns"`
	Files    []FileResult    `json:"files"`
}

// PatternResult accounts for one pattern.
type PatternResult struct {
	Pattern string `json:"pattern"`
	Status  Status `json:"status"`
	Files   int    `json:"files"`
	Detail  string `json:"detail,omitempty"`
}

// FileResult accounts for one file, or for a folder that could not be read.
type FileResult struct {
	Path     string    `json:"path"` // as given to the callback
	Status   Status    `json:"status"`
	Size     int64     `json:"size"`  // in the guest
	Bytes    int64     `json:"bytes"` // collected
	Modified time.Time `json:"modified,omitzero"`
	Escaped  bool      `json:"escaped,omitempty"` // Path is percent-encoded
	Detail   string    `json:"detail,omitempty"`
}

// Collect streams the files that match doublestar patterns to save, smallest first, up to maxBytes in all. A matched
// folder is taken whole, and a matched file with its SQLite sidecars and rotations. No link is followed.
//
// The path given to save is the guest's without its first slash, as in home/lab/x. It is clean, local and unique, and
// is never the folder of another; a name with control characters, backslashes or bytes that are not UTF-8 is
// percent-encoded. An error from save ends the collection. With an error, the account covers what came before it.
func (g *Guest) Collect(ctx context.Context, patterns []string, maxBytes int64, save func(path string, r io.Reader) error) (Collection, error) {
	c := &collector{Collection: Collection{MaxBytes: maxBytes}, save: save, taken: map[string]bool{}}
	arg := wire.Collect{MaxBytes: maxBytes}
	for _, p := range patterns {
		if p == "" || !doublestar.ValidatePattern(p) {
			return c.Collection, inputErrorf("%q is not a valid pattern of files to collect", p)
		}
		arg.Patterns = append(arg.Patterns, guestPath(p))
		c.Patterns = append(c.Patterns, PatternResult{Pattern: p, Status: Absent})
	}
	err := g.do(ctx, exchange{op: wire.OpCollect, arg: arg, then: func(s *yamux.Stream) error {
		return c.receive(ctx, bufio.NewReaderSize(s, 64<<10))
	}})
	slices.SortStableFunc(c.Files, func(a, b FileResult) int { return strings.Compare(a.Path, b.Path) })
	if err != nil {
		for i := range c.Patterns {
			c.Patterns[i].Status, c.Patterns[i].Detail = Failed, "the collection was cut short"
		}
		return c.Collection, fmt.Errorf("collecting files: %w", err)
	}
	return c.Collection, nil
}

// maxNames bounds the bytes of all the paths in one collection.
const maxNames = 16 << 20

type collector struct {
	Collection
	save  func(string, io.Reader) error
	taken map[string]bool // true for a file, false for a folder
	names int
}

func (c *collector) receive(ctx context.Context, r io.Reader) error {
	for range wire.MaxEntries + 1 {
		var e wire.Entry
		if err := errors.Join(ctx.Err(), wire.Receive(r, &e)); err != nil {
			return err
		}
		if c.names += len(e.Path) + len(e.Failed) + len(e.Skipped); c.names > maxNames {
			return fmt.Errorf("the names of the files are over the limit of %d MiB", maxNames>>20)
		}
		if slices.ContainsFunc(append(e.Overflow, e.Patterns...), func(i int) bool { return i < 0 || i >= len(c.Patterns) }) {
			return errors.New("the guest answered a pattern that was not asked for")
		}
		if e.End {
			for _, i := range e.Overflow {
				c.Patterns[i].raise(Truncated, fmt.Sprintf("over the limit of %d files", wire.MaxEntries))
			}
			return nil
		}
		file, err := c.receiveFile(r, e)
		if err != nil {
			return err
		}
		c.Files = append(c.Files, file)
		for _, i := range e.Patterns {
			c.Patterns[i].Files++
			c.Patterns[i].raise(file.Status, file.Detail)
		}
	}
	return fmt.Errorf("the guest sent more than %d files", wire.MaxEntries)
}

func (p *PatternResult) raise(status Status, detail string) {
	if slices.Index(severity, status) > slices.Index(severity, p.Status) {
		p.Status, p.Detail = status, detail
	}
}

func (c *collector) receiveFile(r io.Reader, e wire.Entry) (FileResult, error) {
	name := string(e.Path)
	if !path.IsAbs(name) || path.Clean(name) != name || name == "/" || e.Size < 0 {
		return FileResult{}, fmt.Errorf("the guest sent the bad path or size %q, %d", clip(name), e.Size)
	}
	file := FileResult{Path: escapePath(name[1:]), Size: e.Size, Modified: e.Modified.UTC(), Status: Collected}
	file.Escaped = file.Path != name[1:]
	if e.Failed != "" {
		return file.with(Failed, e.Failed), nil
	} else if e.Skipped != "" {
		return file.with(Skipped, e.Skipped), nil
	}
	body := &wire.Body{R: r}
	allowed := &io.LimitedReader{R: body, N: min(e.Size, c.MaxBytes-c.Bytes)}
	usable := c.claim(file.Path)
	if usable && (allowed.N > 0 || e.Size == 0) {
		if err := c.save(file.Path, allowed); err != nil {
			return file, err
		}
	}
	if _, err := io.Copy(io.Discard, allowed); err != nil {
		return file, err
	}
	if n, err := body.Read(make([]byte, 1)); n > 0 {
		return file, fmt.Errorf("the guest sent more of %s than it may", file.Path)
	} else if err != io.EOF { //nolint:errorlint // only a bare EOF is an orderly end
		return file, err
	}
	c.Bytes += body.Size
	if !usable {
		return file.with(Failed, "its name is too long, or clashes with another's"), nil
	}
	switch file.Bytes = body.Size; {
	case body.Fault != "":
		return file.with(Failed, body.Fault), nil
	case file.Size == 0:
		return file.with(Empty, ""), nil
	case file.Bytes < file.Size && c.Bytes == c.MaxBytes:
		return file.with(Truncated, fmt.Sprintf("over the cap of %d bytes", c.MaxBytes)), nil
	case file.Bytes < file.Size:
		return file.with(Truncated, "it shrank while it was read"), nil
	}
	return file, nil
}

func (f FileResult) with(status Status, detail string) FileResult {
	f.Status, f.Detail = status, clip(detail)
	return f
}

// claim reports whether a file of this name can be made beside those before it.
func (c *collector) claim(name string) bool {
	const maxPath, maxName = 2048, 255 // the rest of the kernel's 4,096 bytes is left for the caller's folder
	if _, taken := c.taken[name]; taken || len(name) > maxPath {
		return false
	}
	for dir := name; dir != "."; dir = path.Dir(dir) {
		if c.taken[dir] || len(path.Base(dir)) > maxName {
			return false
		}
	}
	for dir := name; dir != "."; dir = path.Dir(dir) {
		c.taken[dir] = dir == name
	}
	return true
}

// escapePath percent-encodes a path, if it holds anything that would break a line of a listing.
func escapePath(name string) string {
	odd := func(r rune) bool { return r == '\\' || r == utf8.RuneError || unicode.IsControl(r) }
	if !strings.ContainsFunc(name, odd) {
		return name
	}
	var b strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if odd(r) || r == '%' {
			for _, c := range []byte(name[:size]) {
				fmt.Fprintf(&b, "%%%02X", c)
			}
		} else {
			b.WriteRune(r)
		}
		name = name[size:]
	}
	return b.String()
}
