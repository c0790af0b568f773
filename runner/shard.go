package runner

import (
	"fmt"
	"slices"

	"termarium/evidence"
	"termarium/plans"
)

// Shard is the Kth of N parts of a campaign. It holds whole blocks, dealt in turn, so that a host's effect is a block's
// effect. The zero Shard is the whole campaign.
type Shard struct{ K, N int }

// Set reads K/N.
func (s *Shard) Set(text string) error {
	if _, err := fmt.Sscanf(text, "%d/%d", &s.K, &s.N); err != nil || s.K < 1 || s.K > s.N || s.String() != text {
		return fmt.Errorf("expected K/N with K from 1 to N, such as 2/3, found %q", text)
	}
	return nil
}

func (s Shard) String() string {
	if s.N == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.K, s.N)
}

// Type names the value in a flag's help.
func (Shard) Type() string { return "K/N" }

// runs returns the shard's runs in the planned order.
func (s Shard) runs(plan *plans.Plan) []plans.Run {
	return slices.DeleteFunc(plan.Runs(), func(run plans.Run) bool { return s.N > 0 && (run.Block-1)%s.N != s.K-1 })
}

// shardOf returns the shard that a campaign runs.
func shardOf(c *evidence.Campaign) (shard Shard, err error) {
	if c.Session.Shard != "" {
		err = shard.Set(c.Session.Shard)
	}
	return shard, err
}
