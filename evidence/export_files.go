package evidence

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"termarium/evidence/mask"
)

// mostExporters bounds the files that are searched at once, and so the memory that an export takes.
const mostExporters = 4

// copyFiles copies files that belong together, and returns their hashes in the copy. It searches them all first, since
// a secret that one holds whole may be on a screen in pieces.
func (x *exporter) copyFiles(ctx context.Context, dir string, listed sums) (sums, error) {
	findings := map[string]mask.Finding{}
	var seen []string
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		finding, err := x.scan(ctx, x.Dir, path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		findings[name], seen = finding, append(seen, finding.Secrets...)
	}
	knowing := x.Masker.Knowing(seen)
	copied := sums{}
	for name, finding := range findings {
		change := Change{Path: path.Join(dir, name), Original: listed[name]}
		if reason := whyLeftOut(finding); reason != "" {
			x.noteChange(change, reason)
			continue
		}
		var masker *mask.Masker
		if !finding.Binary && len(seen) > 0 && mask.Terminal(change.Path) {
			masker = knowing
		} else if len(finding.Secrets) > 0 {
			masker = x.Masker
		}
		var err error
		if change.SHA256, err = x.copyFile(ctx, change.Path, masker); err != nil {
			return nil, err
		}
		if copied[name] = change.SHA256; change.SHA256 != change.Original {
			if masker == nil {
				return nil, Damage{change.Path, "changed during the export"}
			}
			x.noteChange(change, "")
		}
	}
	return copied, nil
}

func whyLeftOut(f mask.Finding) string {
	switch {
	case f.Binary && len(f.Secrets) > 0:
		return "a binary file that holds a secret"
	case f.Opaque:
		return "an archive that cannot be searched"
	}
	return ""
}

func (x *exporter) noteChange(change Change, leftOut string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.changes = append(x.changes, change)
	if leftOut != "" {
		x.done.LeftOut = append(x.done.LeftOut, LeftOut{change.Path, leftOut})
	} else {
		x.done.Masked = append(x.done.Masked, change.Path)
	}
}

// cancellable is a reader that stops when its context ends.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

func (x *exporter) scan(ctx context.Context, dir, name string) (mask.Finding, error) {
	f, err := openRegular(filepath.Join(dir, name))
	if err != nil {
		return mask.Finding{}, err
	}
	defer f.Close()
	finding, err := x.Masker.Scan(name, cancellable{ctx, f})
	if err != nil || path.Ext(name) != path.Ext(CastFile(1)) {
		return finding, err
	}
	for text := range x.Screens(cancellable{ctx, io.NewSectionReader(f, 0, math.MaxInt64)}) {
		finding.Add(x.Masker.Find(text))
	}
	return finding, ctx.Err()
}

// copyFile copies a file, through masker if that is not nil, and returns the copy's hash.
func (x *exporter) copyFile(ctx context.Context, name string, masker *mask.Masker) (string, error) {
	f, err := openRegular(filepath.Join(x.Dir, name))
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	to, mode, from := filepath.Join(x.to, name), 0o444|info.Mode()&0o111, cancellable{ctx, f}
	if masker == nil {
		return writeNew(to, mode, from)
	}
	masked, w := io.Pipe()
	defer masked.Close()
	go func() { w.CloseWithError(masker.Copy(w, name, from)) }()
	return writeNew(to, mode, masked)
}

// check searches and verifies the finished copy.
func (x *exporter) check(ctx context.Context) error {
	if err := x.checkNames(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostExporters))
	walked := walkFiles(x.to, func(name string) error {
		group.Go(func() error { return x.checkClean(ctx, name) })
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if walked != nil {
		return walked
	}
	if err := intact(x.to); err != nil {
		return fmt.Errorf("the copy does not verify, so nothing is exported: %w", err)
	}
	return nil
}

func (x *exporter) checkNames() error {
	check := func(name string) error {
		if masked := x.Masker.String(name); masked != name {
			return fmt.Errorf("the name of %s holds a secret, so nothing is exported: a name is sealed, and cannot be masked", masked)
		}
		return nil
	}
	for _, left := range x.done.LeftOut {
		if err := check(left.Path); err != nil {
			return err
		}
	}
	return walkFiles(x.to, check)
}

func (x *exporter) checkClean(ctx context.Context, name string) error {
	finding, err := x.scan(ctx, x.to, name)
	switch {
	case err != nil || len(finding.Secrets) == 0:
		return err
	case name == journalFile:
		return fmt.Errorf("%s holds a secret, so nothing is exported: masking a line would break the chain of hashes", name)
	}
	return fmt.Errorf("%s still holds a secret after masking, so nothing is exported", name)
}
