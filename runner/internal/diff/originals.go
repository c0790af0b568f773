package diff

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"termarium/vm"
)

// mostStale bounds the bytes that Originals holds beyond the size of the latest baseline.
const mostStale = 1 << 30

// Originals holds the content of the baselines of one machine, so that a file which is the same after each restore is
// read only once. Its zero value is empty.
type Originals struct {
	texts  *os.File // has no name, so that no crash leaves it behind
	end    int64    // of texts
	byPath map[string]original
}

type original struct {
	file    vm.File
	sum     string
	binary  bool
	hasText bool
	at      int64 // in texts
	length  int
}

// update reads the regular files that it does not hold as they are.
func (o *Originals) update(ctx context.Context, guest Guest, files map[string]vm.File) error {
	var size int64
	for _, file := range files {
		size += min(file.Size, vm.MaxText)
	}
	const mostPaths = 1 << 20
	if o.texts == nil || o.end > size+mostStale || len(o.byPath) > mostPaths {
		if err := o.reset(); err != nil {
			return err
		}
	}
	var wanted []string
	for name, file := range files {
		if file.Mode.IsRegular() && !file.Untouched(o.byPath[name].file) {
			wanted = append(wanted, name)
		}
	}
	return guest.Examine(ctx, wanted, vm.WithSum|vm.WithText, func(name string, content vm.Content) error {
		if content.Failed != "" {
			return fmt.Errorf("%s: %s", shown(name), content.Failed)
		}
		if _, err := o.texts.WriteAt(content.Text, o.end); err != nil {
			return err
		}
		o.byPath[name] = original{
			file: files[name], sum: content.Sum, binary: content.Binary, hasText: content.Text != nil, at: o.end, length: len(content.Text),
		}
		o.end += int64(len(content.Text))
		return nil
	})
}

// reset starts afresh in the user's cache. The folder for temporary files may be in memory.
func (o *Originals) reset() error {
	o.Close()
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	dir := filepath.Join(cache, "termarium")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	texts, err := os.CreateTemp(dir, "originals-")
	if err != nil {
		return err
	}
	*o = Originals{texts: texts, byPath: map[string]original{}}
	return os.Remove(texts.Name())
}

func (o *Originals) text(name string) (string, error) {
	kept := o.byPath[name]
	text := make([]byte, kept.length)
	_, err := o.texts.ReadAt(text, kept.at)
	return string(text), err
}

// Close frees the disk space.
func (o *Originals) Close() {
	if o.texts != nil {
		o.texts.Close()
	}
	*o = Originals{}
}
