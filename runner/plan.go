// Package runner carries out a plan: it schedules the runs, takes each through its steps on a clean machine with the
// instruments attached, retries, pauses and resumes, and has each attempt sealed.
package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/chain"
	"termarium/plans"
	"termarium/runner/internal/model"
)

// inputError is a fault of the command's arguments, or of the files that they name.
type inputError struct{ error }

func (inputError) BadInput() bool { return true }

func refuse(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// Load reads a plan and checks it with its profiles and conditions. It touches no machine.
func Load(path string) (*plans.Plan, error) {
	return plans.Load(path, func(plan *plans.Plan, spec *plans.Spec) error {
		err := analysis.Check(plan, spec)
		if profile := plan.Profiles[spec.Cell.Client]; profile != nil {
			err = errors.Join(err, model.Check(spec.Model, profile))
		}
		return err
	})
}

// Freeze writes the plan's lock beside it and returns its hash. A lock that was there and differs is kept under the
// name that Freeze returns.
func Freeze(plan *plans.Plan) (hash, kept string, err error) {
	lock, err := plan.Lock()
	if err != nil {
		return "", "", err
	}
	data := lock.Bytes()
	old, err := os.ReadFile(plan.LockPath())
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", "", err
	case bytes.Equal(old, data):
		return lock.SHA256(), "", nil
	default:
		kept = plan.LockPath() + "." + chain.Hash(old)[:12]
		if err := renameio.WriteFile(kept, old, 0o666); err != nil {
			return "", "", err
		}
	}
	return lock.SHA256(), kept, renameio.WriteFile(plan.LockPath(), data, 0o666)
}

// frozen reports whether the plan has a lock beside it, and refuses a plan that differs from it.
func frozen(plan *plans.Plan, lock *plans.Lock) (bool, error) {
	registered, err := plans.ReadLock(plan.LockPath())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if diff := registered.Diff(lock); diff != "" {
		return false, refuse("%s differs from its lock, %s:\n\n%s\nUndo the change, or run `termarium freeze` again and register the new hash", plan.Path, plan.LockPath(), diff)
	}
	return true, nil
}

// CheckLock refuses a plan that differs from the lock beside it, and reports whether there is one.
func CheckLock(plan *plans.Plan) (bool, error) {
	lock, err := plan.Lock()
	if err != nil {
		return false, err
	}
	return frozen(plan, lock)
}

// takeFor takes the campaign in dir for a plan: it begins one, or checks that the one there has this very plan.
func takeFor(plan *plans.Plan, dir string) (*evidence.Writer, error) {
	lock, err := plan.Lock()
	if err != nil {
		return nil, err
	}
	isFrozen, lockErr := frozen(plan, lock)
	if _, err := os.Stat(dir); err != nil && lockErr != nil {
		return nil, lockErr
	}
	w, err := evidence.Create(dir)
	if err != nil {
		return nil, err
	}
	switch {
	case len(w.Locks) == 0 && lockErr != nil:
		err = lockErr
	case len(w.Locks) == 0:
		err = w.AddLock(lock.SHA256(), planFiles(lock), isFrozen, "")
	case w.Lock().Lock != lock.SHA256():
		var diff string
		if diff, err = diffFrom(w.Campaign, lock); err == nil {
			err = refuse("%s differs from the plan of the campaign in %s:\n\n%s\nUndo the change, record it with `termarium amend`, or give another --out", plan.Path, dir, diff)
		}
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func diffFrom(c *evidence.Campaign, lock *plans.Lock) (string, error) {
	dir, err := c.PlanDir(len(c.Locks) - 1)
	if err != nil {
		return "", err
	}
	stored, err := plans.StoredLock(dir)
	if err != nil {
		return "", err
	}
	return stored.Diff(lock), nil
}

func planFiles(lock *plans.Lock) []evidence.PlanFile {
	var files []evidence.PlanFile
	for _, f := range slices.Concat(lock.Files, []plans.LockedFile{lock.File()}) {
		files = append(files, evidence.PlanFile{Path: f.Path, SHA256: f.SHA256, Executable: f.Executable, Open: f.Open})
	}
	return files
}

// storedPlan reads a campaign's plan as it was after a number of amendments.
func storedPlan(c *evidence.Campaign, number int) (*plans.Plan, error) {
	dir, err := c.PlanDir(number)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", c.Dir, err)
	}
	return plans.LoadStored(dir)
}

// needReason refuses a blank reason: the journal is where a reader learns why a campaign departed from its plan.
func needReason(reason string) error {
	if strings.TrimSpace(reason) == "" {
		return refuse("give the reason with --reason; it is recorded in the journal")
	}
	return nil
}
