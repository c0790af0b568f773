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

func (inputError) BadInput() bool  { return true }
func (e inputError) Unwrap() error { return e.error }

func refuse(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// Load reads a plan and checks it with its profiles and conditions. It touches no machine.
func Load(path string) (*plans.Plan, error) { return plans.Load(path, checkCell) }

func checkCell(plan *plans.Plan, spec *plans.Spec) error {
	err := analysis.Check(plan, spec)
	if profile := plan.Profiles[spec.Cell.Client]; profile != nil {
		err = errors.Join(err, model.Check(spec.Model, profile), checkArguments(plan, spec, profile))
	}
	return err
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

// frozen returns the lock that a new campaign of the plan gets, and whether that is the one beside the plan. It refuses a
// plan that differs from the lock beside it.
func frozen(plan *plans.Plan) (*plans.Lock, bool, error) {
	registered, err := plans.ReadLock(plan.LockPath())
	if errors.Is(err, fs.ErrNotExist) {
		lock, err := plan.Lock()
		return lock, false, err
	} else if err != nil {
		return nil, false, err
	}
	lock, err := lockUnder(plan, registered)
	if err != nil {
		return nil, false, err
	}
	if diff := registered.Diff(lock); diff != "" {
		return nil, false, refuse("%s differs from its lock, %s:\n\n%s\nUndo the change, or run `termarium freeze` again and register the new hash", plan.Path, plan.LockPath(), diff)
	}
	return lock, true, nil
}

// lockUnder returns the plan's lock, leaving out any difference from an earlier lock that an upgrade of Termarium made.
func lockUnder(plan *plans.Plan, earlier *plans.Lock) (*plans.Lock, error) {
	plan, err := plan.Under(earlier)
	if err != nil {
		return nil, err
	}
	return plan.Lock()
}

// CheckLock refuses a plan that differs from the lock beside it, and reports whether there is one.
func CheckLock(plan *plans.Plan) (bool, error) {
	_, isFrozen, err := frozen(plan)
	return isFrozen, err
}

// takeFor takes the campaign in dir for a plan: it begins one, or checks that the one there has this very plan.
func takeFor(plan *plans.Plan, dir string) (*evidence.Writer, error) {
	lock, isFrozen, lockErr := frozen(plan)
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
	case lockErr != nil || w.Lock().Lock != lock.SHA256():
		err = checkSamePlan(w.Campaign, plan)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// checkSamePlan refuses a plan that is not the campaign's.
func checkSamePlan(c *evidence.Campaign, plan *plans.Plan) error {
	stored, err := lockInForce(c)
	if err != nil {
		return err
	}
	lock, err := lockUnder(plan, stored)
	if err != nil {
		return err
	}
	diff, err := diffFrom(c, plan, lock)
	if diff != "" {
		return refuse("%s differs from the plan of the campaign in %s:\n\n%s\nUndo the change, record it with `termarium amend`, or give another --out", plan.Path, c.Dir, diff)
	}
	return err
}

func lockInForce(c *evidence.Campaign) (*plans.Lock, error) {
	dir, err := c.PlanDir(len(c.Locks) - 1)
	if err != nil {
		return nil, err
	}
	return plans.StoredLock(dir)
}

// diffFrom describes how a plan, whose lock is given, differs from the campaign's. It is empty if they are the same.
func diffFrom(c *evidence.Campaign, plan *plans.Plan, lock *plans.Lock) (string, error) {
	stored, err := lockInForce(c)
	if err != nil {
		return "", err
	}
	diff := stored.Diff(lock)
	if diff == "" {
		return "", nil
	}
	old, err := storedPlan(c, len(c.Locks)-1)
	if err != nil {
		return "", err
	}
	return diff + old.DiffCases(plan), nil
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
