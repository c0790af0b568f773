package vm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"termarium/vm/internal/tree"
	"termarium/vm/internal/wire"
)

// TreeItem is a file, a link or a folder of a Tree.
type TreeItem = tree.Item

// Tree is what to lay at one path.
type Tree struct {
	// Name, if it is not empty, lets a machine keep the tree ready from one restore to the next. On one machine it must
	// always stand for the same content.
	Name  string
	Items []TreeItem
}

// worthKeeping reports whether a tree is a named folder that takes long enough to send.
func (t Tree) worthKeeping() bool {
	const manyItems, manyBytes = 100, 1 << 20
	if t.Name == "" || len(t.Items) == 0 || t.Items[0].Path == "." {
		return false
	}
	return len(t.Items) >= manyItems || t.size() >= manyBytes
}

func (t Tree) size() (size int64) {
	for _, item := range t.Items {
		if info, err := os.Stat(item.Source); err == nil {
			size += info.Size()
		}
	}
	return size
}

// Lay puts a tree at a path, as the user. Its files and links take the place of any file or link, and its folders merge
// with any folder. A link on the way is followed.
func (g *Guest) Lay(ctx context.Context, at string, t Tree) error {
	at = guestPath(at)
	// A tree that cannot be moved into its place, or only in part, is sent like any other.
	if g.layKept != nil && !g.used.Load() && strings.HasPrefix(at+"/", Home+"/") && t.worthKeeping() && g.layKept(ctx, at, t) == nil {
		return nil
	}
	if err := g.sendItems(ctx, wire.OpLay, at, t.Items); err != nil {
		return fmt.Errorf("writing %s in the guest: %w", at, err)
	}
	return nil
}

// Clear makes room for a tree in a guest that the subject has had. It removes whatever is at the paths of the tree's
// files and links. On the way to them it removes all but folders, and makes those writable.
func (g *Guest) Clear(ctx context.Context, at string, t Tree) error {
	if err := g.sendItems(ctx, wire.OpClear, guestPath(at), t.Items); err != nil {
		return fmt.Errorf("making room for %s in the guest: %w", at, err)
	}
	return nil
}

// sendItems sends all the items in one stream. A failure to read one on the host goes before the guest's account of it.
func (g *Guest) sendItems(ctx context.Context, op wire.Op, at string, items []TreeItem) error {
	r, w := io.Pipe()
	written := make(chan error)
	go func() {
		err := writeItems(w, at, items, op == wire.OpLay)
		w.CloseWithError(err)
		written <- err
	}()
	err := g.do(ctx, exchange{op: op, body: r})
	r.Close()
	if hostErr := <-written; hostErr != nil && !errors.Is(hostErr, io.ErrClosedPipe) {
		return hostErr
	}
	return err
}

func writeItems(to io.Writer, at string, items []TreeItem, withContent bool) error {
	w := bufio.NewWriterSize(to, 64<<10)
	for _, item := range items {
		err := wire.Send(w, wire.Item{Path: path.Join(at, item.Path), Mode: item.Mode, Target: item.Target})
		if err == nil && withContent && item.Mode.IsRegular() {
			err = writeContent(w, item)
		}
		if err != nil {
			return err
		}
	}
	if err := wire.Send(w, wire.Item{}); err != nil {
		return err
	}
	return w.Flush()
}

func writeContent(w io.Writer, item TreeItem) error {
	content, err := tree.Open(item)
	if err != nil {
		return err
	}
	defer content.Close()
	source := &notingReader{Reader: content}
	_, err = wire.SendBody(w, source)
	return errors.Join(source.err, err)
}

// notingReader keeps the error that cut its reading short.
type notingReader struct {
	io.Reader
	err error
}

func (r *notingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
