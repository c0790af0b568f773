package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"termarium/evidence/chain"
	"termarium/plans"
	"termarium/vm"
)

func guestPath(p plans.GuestPath) string {
	if rest, ok := strings.CutPrefix(string(p), "~"); ok {
		return path.Join(vm.Home, rest)
	}
	return path.Clean(string(p))
}

// carries reports whether a collected file, named without its first slash, is a carried one or a copy beside it.
func (a *attempt) carries(name string) bool {
	return slices.ContainsFunc(a.plan.Carry, func(p plans.GuestPath) bool {
		rest, ok := strings.CutPrefix("/"+name, guestPath(p))
		return ok && (rest == "" || strings.ContainsAny(rest[:1], ".-~/"))
	})
}

// carriedFile returns where the host keeps a carried file: in the user's cache, outside the evidence. A rotated token
// belongs to the snapshot that holds the stale one, so later campaigns on that snapshot get it too.
func (a *attempt) carriedFile(p plans.GuestPath) (string, error) {
	owner := []string{a.dir}
	if machine := a.record.Machine; a.plan.Machine.Domain != "" && machine.Domain != "" {
		owner = []string{a.Connect, machine.Domain, machine.Snapshot, machine.Image}
	}
	cache, err := os.UserCacheDir()
	key := chain.Hash([]byte(strings.Join(append(owner, guestPath(p)), "\n")))
	return filepath.Join(cache, "termarium", "carried", key), err
}

func (a *attempt) layCarried(ctx context.Context) error {
	for _, p := range a.plan.Carry {
		kept, err := a.carriedFile(p)
		if err != nil {
			return err
		}
		data, err := os.ReadFile(kept)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = a.guest.WriteFile(ctx, guestPath(p), data, 0o600)
		}
		if err != nil {
			return err
		}
		a.record.Carried = append(a.record.Carried, guestPath(p))
	}
	a.carriedIn = true
	return nil
}

// keepCarried saves the carried files for the next repetition. One that is gone, or was never laid, keeps its last copy.
func (a *attempt) keepCarried(ctx context.Context) error {
	if !a.carriedIn {
		return nil
	}
	for _, p := range a.plan.Carry {
		data, err := a.guest.ReadFile(ctx, guestPath(p))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		kept, err := a.carriedFile(p)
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
