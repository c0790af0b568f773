package vm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/yamux"

	"termarium/vm/internal/wire"
)

// Status says what became of a file or a pattern. A pattern has the last status in this list that any of its files has,
// except that one with dropped files is always Truncated.
type Status string

// The statuses.
const (
	Absent    Status = "absent" // nothing matched
	Empty     Status = "empty"
	Collected Status = "collected"
	Skipped   Status = "skipped"   // a link, a FIFO, a socket or a device
	Truncated Status = "truncated" // a cap cut it short or left it out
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
	Dropped int    `json:"dropped,omitempty"` // files past the limit on their number, which have no FileResult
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

// Collect streams the files that match doublestar patterns to save, up to maxBytes and 50,000 files in all. A matched
// folder is taken whole, and a matched file with its SQLite sidecars and rotations. No link is followed.
//
// Each pattern that fits in what is left is taken whole, in the order given, so put the most valuable first. The others
// share the rest, and are Truncated with a Detail that says what they lost.
//
// The path given to save is the guest's without its first slash, as in home/lab/x. It is clean, local and unique, and
// is never the folder of another; a name with control characters, backslashes or bytes that are not UTF-8 is
// percent-encoded. An error from save ends the collection. With an error, the account covers what came before it.
func (g *Guest) Collect(ctx context.Context, patterns []string, maxBytes int64, save func(path string, r io.Reader) error) (Collection, error) {
	c := &collector{Collection: Collection{MaxBytes: maxBytes}, save: save, taken: map[string]bool{}, cut: map[int]int{}}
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

// maxText bounds the paths of one collection, together with the guest's reasons for not sending a file.
const maxText = 2 * wire.MaxNames

// The longest path and the longest name in it. The rest of the kernel's 4,096 bytes is left for the caller's folder.
const maxPath, maxName = 2048, 255

type collector struct {
	Collection
	save  func(string, io.Reader) error
	taken map[string]bool // true for a file, false for a folder
	names int
	cut   map[int]int // by pattern, the number of its files that are Truncated
}

func (c *collector) receive(ctx context.Context, r io.Reader) error {
	for range wire.MaxEntries + 1 {
		var e wire.Entry
		if err := errors.Join(ctx.Err(), wire.Receive(r, &e)); err != nil {
			return err
		}
		c.names += len(e.Path) + len(e.Failed) + len(e.Skipped)
		if c.names > maxText {
			return fmt.Errorf("the names of the files are over the limit of %d MiB", maxText>>20)
		}
		if slices.ContainsFunc(append(e.Overflow, e.Patterns...), func(i int) bool { return i < 0 || i >= len(c.Patterns) }) {
			return errors.New("the guest answered a pattern that was not asked for")
		}
		if e.End {
			c.describeLosses(e)
			return nil
		}
		file, err := c.receiveFile(r, e)
		if err != nil {
			return err
		}
		c.Files = append(c.Files, file)
		for _, i := range e.Patterns {
			c.count(i, file)
		}
	}
	return fmt.Errorf("the guest sent more than %d files", wire.MaxEntries)
}

// count adds a file to the account of a pattern.
func (c *collector) count(pattern int, file FileResult) {
	p := &c.Patterns[pattern]
	p.Files++
	detail := file.Detail
	if file.Status == Truncated {
		c.cut[pattern]++
		detail = clip("/"+file.Path) + ": " + detail
	}
	if slices.Index(severity, file.Status) > slices.Index(severity, p.Status) {
		p.Status, p.Detail = file.Status, detail
	}
}

// describeLosses says of each pattern what the caps took from it, given the entry that ends the collection.
func (c *collector) describeLosses(end wire.Entry) {
	for i := range c.Patterns {
		p := &c.Patterns[i]
		var losses []string
		if p.Status == Truncated {
			losses = append(losses, fmt.Sprintf("%d of its files could not be kept whole, starting with %s", c.cut[i], p.Detail))
		}
		if slices.Contains(end.Overflow, i) {
			p.Dropped = end.Dropped[i].Count
			losses = append(losses, describeDropped(end.Dropped[i]))
		}
		if len(losses) > 0 {
			p.Status, p.Detail = Truncated, strings.Join(losses, "; ")
		}
	}
}

func describeDropped(d wire.Dropped) string {
	limit := fmt.Sprintf("one attempt keeps at most %d files, with %d MiB of paths", wire.MaxEntries, wire.MaxNames>>20)
	if d.Count == 0 {
		return "some of its files were left out: " + limit
	}
	count := strconv.Itoa(d.Count)
	if d.AtLeast {
		count = "more than " + count
	}
	return fmt.Sprintf("%s of its files had to be left out, starting with %s: %s", count, clip(EscapePath(string(d.First))), limit)
}

func (c *collector) receiveFile(r io.Reader, e wire.Entry) (FileResult, error) {
	name := string(e.Path)
	if !path.IsAbs(name) || path.Clean(name) != name || name == "/" || e.Size < 0 {
		return FileResult{}, fmt.Errorf("the guest sent the bad path or size %q, %d", clip(name), e.Size)
	}
	file := FileResult{Path: EscapePath(name[1:]), Size: e.Size, Modified: e.Modified.UTC(), Status: Collected}
	file.Escaped = file.Path != name[1:]
	switch {
	case e.Failed != "" && tooLong(file.Path): // a folder that lies too deep to be opened
		return file.with(Truncated, pathTooLong), nil
	case e.Failed != "":
		return file.with(Failed, e.Failed), nil
	case e.Skipped != "":
		return file.with(Skipped, e.Skipped), nil
	}
	body := &wire.Body{R: r}
	allowed := &io.LimitedReader{R: body, N: min(e.Size, c.MaxBytes-c.Bytes)}
	usable := !tooLong(file.Path) && c.claim(file.Path)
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
	if tooLong(file.Path) {
		return file.with(Truncated, pathTooLong), nil
	} else if !usable {
		return file.with(Failed, "its name clashes with another's"), nil
	}
	file.Bytes = body.Size
	switch {
	case body.Fault != "":
		return file.with(Failed, body.Fault), nil
	case file.Size == 0:
		return file.with(Empty, ""), nil
	case file.Bytes < file.Size && c.Bytes == c.MaxBytes:
		return file.with(Truncated, fmt.Sprintf("%d of its %d bytes are kept, since the cap of %d collected bytes was reached", file.Bytes, file.Size, c.MaxBytes)), nil
	case file.Bytes < file.Size:
		return file.with(Truncated, "it shrank while it was read"), nil
	}
	return file, nil
}

func (f FileResult) with(status Status, detail string) FileResult {
	f.Status, f.Detail = status, clip(detail)
	return f
}

var pathTooLong = fmt.Sprintf("it is left out, since a path may have at most %d bytes, and a name in it %d", maxPath, maxName)

func tooLong(name string) bool {
	return len(name) > maxPath || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > maxName })
}

// claim reports whether a file of this name can be made beside those before it.
func (c *collector) claim(name string) bool {
	if _, taken := c.taken[name]; taken {
		return false
	}
	for dir := name; dir != "."; dir = path.Dir(dir) {
		if c.taken[dir] {
			return false
		}
	}
	for dir := name; dir != "."; dir = path.Dir(dir) {
		c.taken[dir] = dir == name
	}
	return true
}

// EscapePath percent-encodes a path, as Collect does, if it holds anything that would break a line of a listing.
func EscapePath(name string) string {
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
