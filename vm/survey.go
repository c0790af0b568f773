package vm

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/hashicorp/yamux"

	"termarium/vm/internal/stamp"
	"termarium/vm/internal/wire"
)

// The most bytes and lines of a file whose text Examine brings.
const (
	MaxText  = wire.MaxText
	MaxLines = wire.MaxLines
)

// File is what a survey tells of a file.
type File struct {
	Mode   fs.FileMode // its permissions, with ModeSymlink for a link, or ModeIrregular for a FIFO, socket or device
	Size   int64       // of a regular file
	Target string      // of a link

	stamp stamp.Stamp
}

// Untouched reports whether a regular file is known, without reading it, to be as it was in an earlier survey of the
// same path on the same machine, even one before a restore.
func (f File) Untouched(since File) bool { return f == since && f.stamp != stamp.Stamp{} }

// Survey is the state of some folders. All its paths are absolute.
type Survey struct {
	Files    map[string]File
	Unlisted map[string]string // the folders that are not listed whole, with the reason
	Diverted []string          // the roots that lie behind a link
}

// Survey lists all but the folders below some roots, which are clean and absolute, and reads no file. It follows no link,
// and does not enter a folder named .git unless that is a root.
func (g *Guest) Survey(ctx context.Context, roots []string) (Survey, error) {
	s := Survey{Files: map[string]File{}, Unlisted: map[string]string{}}
	err := g.do(ctx, exchange{op: wire.OpSurvey, arg: roots, then: func(stream *yamux.Stream) error {
		const mostBytes = 4 * wire.MaxSurveyNames // more than an honest agent can send
		r := bufio.NewReaderSize(&wire.Body{R: io.LimitReader(stream, mostBytes)}, 64<<10)
		for {
			found, err := wire.ReadSurveyed(r)
			if err == io.EOF { //nolint:errorlint // only a bare EOF is an orderly end
				return nil
			} else if err != nil {
				return err
			}
			found.Stamp = g.firstStamp(found.Stamp)
			if err := s.add(found); err != nil {
				return err
			}
		}
	}})
	if err != nil {
		return Survey{}, fmt.Errorf("listing files in the guest: %w", err)
	}
	return s, nil
}

// firstStamp makes a file that was mended after the last attempt look untouched, since its content is the same.
func (g *Guest) firstStamp(now stamp.Stamp) stamp.Stamp {
	g.laying.Lock()
	defer g.laying.Unlock()
	return cmp.Or(g.aliases[now], now)
}

func (s *Survey) add(found wire.Surveyed) error {
	name := found.Path
	switch {
	case !path.IsAbs(name) || path.Clean(name) != name || found.Size < 0:
		return fmt.Errorf("the guest sent the bad path or size %q, %d", clip(name), found.Size)
	case len(s.Files)+len(s.Unlisted)+len(s.Diverted) > 2*wire.MaxSurveyed:
		return fmt.Errorf("the guest sent more than %d files", wire.MaxSurveyed)
	case found.Unlisted != "":
		s.Unlisted[name] = clip(found.Unlisted)
	case found.Mode.IsDir():
		s.Diverted = append(s.Diverted, name)
	default:
		s.Files[name] = File{Mode: found.Mode, Size: found.Size, Target: found.Target, stamp: found.Stamp}
	}
	return nil
}

// Detail is what to learn of a file's content. Details can be joined with |.
type Detail int

// The details.
const (
	WithSum Detail = 1 << iota
	WithText
)

// Content is what Examine found in a regular file.
type Content struct {
	Failed string // why it could not be read
	Binary bool   // it holds a NUL; of a file over MaxText, only the beginning is searched
	Sum    string // its SHA-256, in bytes
	Text   []byte // nil for a file that is binary, or over MaxText or MaxLines
}

// Examine reads regular files, whatever their modes, and calls visit for each in turn. It follows no link.
func (g *Guest) Examine(ctx context.Context, paths []string, details Detail, visit func(path string, content Content) error) error {
	const batch = 1000 // of the longest paths, that fits in a message
	for names := range slices.Chunk(paths, batch) {
		arg := wire.Examine{Sum: details&WithSum != 0, Text: details&WithText != 0}
		for _, name := range names {
			arg.Paths = append(arg.Paths, []byte(name))
		}
		err := g.do(ctx, exchange{op: wire.OpExamine, arg: arg, then: func(stream *yamux.Stream) error {
			r := bufio.NewReaderSize(stream, 64<<10)
			for _, name := range names {
				content, err := receiveContent(r)
				if err != nil {
					return err
				}
				if err := errors.Join(ctx.Err(), visit(name, content)); err != nil {
					return err
				}
			}
			return nil
		}})
		if err != nil {
			return fmt.Errorf("reading files in the guest: %w", err)
		}
	}
	return nil
}

func receiveContent(r io.Reader) (Content, error) {
	var found wire.Examined
	err := wire.Receive(r, &found)
	content := Content{Failed: clip(found.Failed), Binary: found.Binary, Sum: clip(string(found.Sum))}
	if err == nil && found.Text {
		content.Text, err = io.ReadAll(io.LimitReader(&wire.Body{R: r}, MaxText+1))
	}
	if len(content.Text) > MaxText {
		return content, fmt.Errorf("the guest sent a text over the limit of %d MiB", MaxText>>20)
	}
	return content, err
}
