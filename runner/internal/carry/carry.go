// Package carry brings guest files, such as login tokens, from one repetition to the next. The host keeps them in the
// user's cache, outside the evidence.
package carry

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"termarium/evidence/chain"
)

// Guest is the part of a guest that carrying uses.
type Guest interface {
	ReadFile(ctx context.Context, name string) ([]byte, error)
	WriteFile(ctx context.Context, name string, data []byte, mode fs.FileMode) error
}

// Files are the carried files of one attempt.
type Files struct {
	Paths []string // absolute, in the guest
	Owner []string // names whose copies they are
	Laid  bool     // the guest has the latest copies, so that its own are no older
}

// Covers reports whether a collected file, named without its first slash, is a carried one or a copy beside it.
func (f *Files) Covers(name string) bool {
	return slices.ContainsFunc(f.Paths, func(path string) bool {
		rest, ok := strings.CutPrefix("/"+name, path)
		return ok && (rest == "" || strings.ContainsAny(rest[:1], ".-~/"))
	})
}

func (f *Files) onHost(path string) (string, error) {
	cache, err := os.UserCacheDir()
	key := chain.Hash([]byte(strings.Join(append(slices.Clone(f.Owner), path), "\n")))
	return filepath.Join(cache, "termarium", "carried", key), err
}

// Lay puts the kept copies in the guest, and returns their paths.
func (f *Files) Lay(ctx context.Context, guest Guest) (laid []string, err error) {
	for _, path := range f.Paths {
		kept, err := f.onHost(path)
		if err != nil {
			return laid, err
		}
		data, err := os.ReadFile(kept)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = guest.WriteFile(ctx, path, data, 0o600)
		}
		if err != nil {
			return laid, err
		}
		laid = append(laid, path)
	}
	f.Laid = true
	return laid, nil
}

// Keep saves the files for the next repetition. One that is gone, or was never laid, keeps its last copy.
func (f *Files) Keep(ctx context.Context, guest Guest) error {
	if !f.Laid {
		return nil
	}
	for _, path := range f.Paths {
		data, err := guest.ReadFile(ctx, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		kept, err := f.onHost(path)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(kept), 0o700)
		}
		if err == nil {
			err = renameio.WriteFile(kept, data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
