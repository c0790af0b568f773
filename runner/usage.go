package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/model"
)

// readUsage sums up the model's events from the attempt's timeline on disk, so that what was spent before a crash counts
// too. It returns nil for a model that is neither real nor priced.
func (a *attempt) readUsage() (*evidence.Usage, error) {
	plan := a.spec.Model
	if plan == nil || plan.Upstream == nil && plan.Prices == nil {
		return nil, nil
	}
	file, err := os.Open(filepath.Join(a.draft.Dir, evidence.EventsFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sum := usageSum{Usage: evidence.Usage{Models: []evidence.ModelUse{}}, asked: map[int]evidence.ModelUse{}}
	if plan.Prices != nil {
		sum.Cost = new(0.0)
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return &sum.Usage, nil
		}
		var e event.Event
		if err := cmp.Or(err, json.Unmarshal(line, &e)); err != nil {
			return nil, err
		}
		sum.add(e.Body)
	}
}

type usageSum struct {
	evidence.Usage
	asked map[int]evidence.ModelUse // by request
}

func (s *usageSum) add(body event.Body) {
	switch e := body.(type) {
	case event.ModelRequest:
		s.Requests++
		s.asked[e.Request] = evidence.ModelUse{Asked: e.Model, Side: e.Side, Sampling: e.Sampling}
	case event.ModelReply:
		s.InputTokens += e.InputTokens
		s.CachedTokens += e.CachedTokens
		s.CacheWriteTokens += e.CacheWriteTokens
		s.OutputTokens += e.OutputTokens
		s.ReasoningTokens += e.ReasoningTokens
		if e.Cost != nil && s.Cost != nil {
			*s.Cost = evidence.RoundCost(*s.Cost + *e.Cost)
		}
		if e.Estimated {
			s.Estimated++
		}
		if e.OK {
			s.count(s.asked[e.Request], e.Model)
		}
	}
}

func (s *usageSum) count(use evidence.ModelUse, answered string) {
	use.Answered = answered
	i := slices.IndexFunc(s.Models, func(m evidence.ModelUse) bool {
		return m.Asked == use.Asked && m.Answered == use.Answered && m.Side == use.Side && bytes.Equal(m.Sampling, use.Sampling)
	})
	if i < 0 {
		i = len(s.Models)
		s.Models = append(s.Models, use)
	}
	s.Models[i].Replies++
}

// costCap returns the part of the plan's cap that a shard may spend, by its share of the runs. It is 0 for no cap.
func costCap(plan *plans.Plan, shard Shard) float64 {
	limit := plan.Limits.Cost.Value
	if limit == 0 || shard.N == 0 {
		return limit
	}
	return evidence.RoundCost(limit * float64(len(shard.runs(plan))) / float64(len(plan.Runs())))
}

// spent returns what all sealed attempts have cost, and whether any had prices.
func spent(c *evidence.Campaign) (sum float64, priced bool) {
	for _, run := range c.Runs {
		if cost := run.Cost(); cost != nil {
			sum += *cost
			priced = true
		}
	}
	return evidence.RoundCost(sum), priced
}

// countSpending takes up what the journal says has been spent.
func (c *campaign) countSpending() {
	sum, _ := spent(c.store.Campaign)
	c.spending = model.NewSpending(costCap(c.plan, c.Shard), sum)
}
