package runner

import (
	"termarium/evidence"
	"termarium/plans"
)

// LoadToRun is Load for a plan that is to be run in dir, which may be "" or hold no campaign yet. The plan follows the
// campaign's lock, or else the one beside it, and its Notes say where that matters. A campaign's own plan is accepted even
// if this release's checks would refuse it.
func LoadToRun(path, dir string) (*plans.Plan, error) {
	if stored := campaignLock(dir); stored != nil {
		if plan := plans.LoadUnchanged(path, stored); plan != nil {
			return plan, nil
		}
		return plans.LoadUnder(path, stored, checkCell)
	}
	plan, err := Load(path)
	if err != nil {
		return nil, err
	}
	if registered, err := plans.ReadLock(plan.LockPath()); err == nil {
		return plan.Under(registered)
	}
	return plan, nil
}

// LoadAmendment is Load for a plan that is to amend the campaign in dir. It keeps the campaign's bundled profiles, unless
// the plan as it stands was frozen with others.
func LoadAmendment(path, dir string) (*plans.Plan, error) {
	plan, err := Load(path)
	stored := campaignLock(dir)
	if stored == nil {
		return plan, err
	}
	if err == nil {
		if isFrozen, _ := CheckLock(plan); isFrozen {
			return plan, nil
		}
	}
	return plans.LoadUnder(path, stored, checkCell)
}

// campaignLock returns the lock in force in dir, or nil. Damage is reported by whatever takes the campaign next.
func campaignLock(dir string) *plans.Lock {
	if dir == "" {
		return nil
	}
	c, err := evidence.Open(dir)
	if err != nil {
		return nil
	}
	lock, _ := lockInForce(c)
	return lock
}
