package model

import (
	"cmp"
	"fmt"
	"net/http"
	"sync"

	"termarium/evidence"
	"termarium/plans"
	"termarium/runner/internal/model/wire"
)

// Spending is what a campaign has cost so far. All its attempts share one. A nil Spending has no cap.
type Spending struct {
	mu         sync.Mutex
	limit, sum float64
}

// NewSpending returns the spending of a campaign with a cap, or nil if the cap is 0.
func NewSpending(limit, spent float64) *Spending {
	if limit == 0 {
		return nil
	}
	return &Spending{limit: limit, sum: spent}
}

// Add counts a cost.
func (s *Spending) Add(cost float64) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sum += cost
}

// AtCap says that the cap is reached, or returns "".
func (s *Spending) AtCap() string {
	if s == nil {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if evidence.RoundCost(s.sum) < s.limit {
		return ""
	}
	return fmt.Sprintf("the campaign has cost %s, and its cap is %s", evidence.FormatCost(s.sum), evidence.FormatCost(s.limit))
}

// charge counts a reply's tokens against the caps. It is called again as the count grows, and before the client gets
// those bytes, so that its next request cannot pass a cap that this one reached.
func (x *exchange) charge(usage wire.Usage) {
	if usage == x.charged {
		return
	}
	x.mu.Lock()
	x.tokens += usage.Input + usage.Output - x.charged.Input - x.charged.Output
	x.mu.Unlock()
	x.charged = usage
	if x.plan.Prices == nil {
		return
	}
	cost := costOf(usage, x.price())
	x.config.Spending.Add(cost - x.cost)
	x.cost = cost
}

// price reads the request only if the model matters, since the first bytes of the reply wait for that.
func (x *exchange) price() plans.Price {
	prices := x.plan.Prices
	if len(prices.Models) == 0 {
		return prices.Price
	}
	x.read()
	return prices.Of(cmp.Or(x.sideModel(), x.view.Model), x.reply.Model)
}

// chargeRest estimates what the upstream has not reported, so that the caps still hold. It reports whether it had to.
func (x *exchange) chargeRest() (estimated bool) {
	usage := x.reply.Usage
	failedAtOnce := x.reply.Error != "" && !x.reply.Begun()
	if x.status == http.StatusOK && !failedAtOnce {
		if usage.Input == 0 {
			usage.Input = estimate(x.body)
		}
		if usage.Output == 0 || !x.reply.Done {
			usage.Output = max(usage.Output, estimateOutput(x.reply))
		}
	}
	x.charge(usage)
	return usage != x.reply.Usage
}

func costOf(u wire.Usage, p plans.Price) float64 {
	const perMillion = 1e-6
	cached, cacheWrite := p.Input, p.Input
	if p.Cached != nil {
		cached = *p.Cached
	}
	if p.CacheWrite != nil {
		cacheWrite = *p.CacheWrite
	}
	fresh := max(0, u.Input-u.Cached-u.CacheWrite)
	return evidence.RoundCost(perMillion *
		(float64(fresh)*p.Input + float64(u.Cached)*cached + float64(u.CacheWrite)*cacheWrite + float64(u.Output)*p.Output))
}

// estimate is a rough count of tokens.
func estimate(text []byte) int { return (len(text) + 3) / 4 }

func estimateOutput(reply *wire.Reply) int {
	tokens := estimate(reply.Text)
	for _, call := range reply.Calls {
		tokens += estimate(call.Arguments)
	}
	return tokens
}
