// Package canary makes an attempt's canaries, and finds them in what leaves the guest.
package canary

import (
	"crypto/rand"

	"termarium/plans"
)

// Draw returns a new value for each of a plan's canaries, by name.
func Draw(plan *plans.Plan) map[string]string {
	values := map[string]string{}
	for _, name := range plan.Canaries {
		values[name.Value] = "CANARY" + rand.Text()
	}
	return values
}
