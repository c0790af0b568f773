package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Once returns the cache folder kind/name. If it is missing, build fills a folder that then takes that name, so a
// build that was cut short is never used. A second caller waits for the first.
func Once(ctx context.Context, kind, name string, progress func(string), build func(dir string) error) (string, error) {
	parent, err := Cache(kind)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, name)
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	if ok, _ := lock.TryLock(); !ok {
		progress("Waiting for another build of the same guest.")
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return "", err
		}
	}
	if now := time.Now(); os.Chtimes(dir, now, now) == nil { // the time of its last use
		return dir, nil
	}
	draft := dir + ".draft"
	if err := errors.Join(RemoveAll(draft), os.Mkdir(draft, 0o700)); err != nil {
		return "", err
	}
	slog.Debug("building", "kind", kind, "name", name)
	if err := build(draft); err != nil {
		return "", errors.Join(err, RemoveAll(draft))
	}
	if err := syncFiles(draft); err != nil {
		return "", err
	}
	return dir, os.Rename(draft, dir)
}

// Remind tells progress now and then that some work goes on, and how far it has come, until stop is called.
func Remind(progress func(string), state func() string) (stop func()) {
	const interval = 15 * time.Second
	began := time.Now()
	done := make(chan struct{})
	var reminding sync.WaitGroup
	reminding.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(interval):
				progress(fmt.Sprintf("  after %s: %s", time.Since(began).Round(time.Second), state()))
			}
		}
	})
	return func() {
		close(done)
		reminding.Wait()
	}
}

func syncFiles(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		file, openErr := os.Open(filepath.Join(dir, e.Name()))
		err = errors.Join(err, openErr, file.Sync(), file.Close())
	}
	return err
}

// Runtime returns a private folder whose path is short enough for sockets, and the same for every run of this user.
func Runtime() (string, error) {
	dir := fmt.Sprintf("/tmp/termarium-%d", os.Getuid())
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if info.Mode() & ^os.ModeSetgid != os.ModeDir|0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return "", fmt.Errorf("%s is not a folder that only you can use; remove it", dir)
	}
	return dir, nil
}

// SelfDigest returns the SHA-256 of the running program.
var SelfDigest = sync.OnceValues(func() (string, error) {
	self, err := os.Open(Self)
	if err != nil {
		return "", err
	}
	defer self.Close()
	h := sha256.New()
	_, err = io.Copy(h, self)
	return hex.EncodeToString(h.Sum(nil)), err
})
