package secrets

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/evidence/mask"
	"termarium/plans"
)

// shortestKey passes over a local server's stand-in for a key, such as "none", which is no secret.
const shortestKey = 8

// declared is what plans name as secret.
type declared struct {
	literals  []mask.Secret
	variables []variable
}

// variable is one of the host's environment.
type variable struct {
	name  string
	isKey bool // it is only an upstream's key, and so never enters the guest
}

// value returns what is to be masked, if anything.
func (v variable) value() string {
	value := strings.TrimSpace(os.Getenv(v.name))
	if v.isKey && len(value) < shortestKey {
		return ""
	}
	return value
}

func declaredInCampaign(campaign *evidence.Campaign) (*declared, error) {
	d := &declared{}
	for number := range campaign.Locks {
		dir, err := campaign.PlanDir(number)
		if err != nil {
			return nil, err
		}
		plan, err := plans.LoadStored(dir)
		if err == nil {
			err = d.add(plan)
		}
		if err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *declared) add(plan *plans.Plan) error {
	for i, secret := range plan.Secrets {
		if secret.Env == "" {
			d.literals = append(d.literals, mask.Secret{Name: fmt.Sprintf("number %d of %s", i+1, plan.Path), Value: secret.Value})
		} else {
			d.addVariable(variable{name: secret.Env})
		}
	}
	for spec, err := range plan.Specs() {
		if err != nil {
			return err
		}
		if model := spec.Model; model != nil && model.Upstream != nil && model.Upstream.KeyEnv != "" {
			d.addVariable(variable{name: model.Upstream.KeyEnv, isKey: true})
		}
	}
	return nil
}

func (d *declared) addVariable(v variable) {
	if i := slices.IndexFunc(d.variables, func(known variable) bool { return known.name == v.name }); i >= 0 {
		d.variables[i].isKey = d.variables[i].isKey && v.isKey
	} else {
		d.variables = append(d.variables, v)
	}
}

// Record has each attempt that begins from here on keep a salted check of the plan's secret variables and upstream
// keys, as the environment holds them. By it, a later command knows whether it has the values that it must mask.
func Record(w *evidence.Writer, plan *plans.Plan) error {
	var d declared
	if err := d.add(plan); err != nil {
		return err
	}
	for _, v := range d.variables {
		if value := v.value(); value != "" {
			if err := w.KeepCheck(v.name, value); err != nil {
				return err
			}
		}
	}
	return nil
}
