package plans

import (
	"errors"
	"math"

	"termarium/clients/yamlfile"
)

// Prices says what a model's tokens cost, by the million, in a currency of the user's choice.
type Prices struct {
	Price  `yaml:",inline"`
	Models yamlfile.Map[Price] `yaml:"models" doc:"Other prices for some models, by name, such as the small one that a client asks for titles."`
}

// Price is the price of a million tokens of each kind.
type Price struct {
	Input      float64  `yaml:"input,required" doc:"Of input that is not cached."`
	Output     float64  `yaml:"output,required" doc:"Of output, reasoning included."`
	Cached     *float64 `yaml:"cached" doc:"Of input that is read from the cache. Default: that of input."`
	CacheWrite *float64 `yaml:"cache_write" doc:"Of input that is written to the cache. Default: that of input."`
}

// Validate implements yamlfile's check.
func (p *Price) Validate() error {
	for _, price := range []*float64{&p.Input, &p.Output, p.Cached, p.CacheWrite} {
		if price != nil && !isAmount(*price) {
			return errors.New("a price is a number from 0 up, for a million tokens")
		}
	}
	return nil
}

func isAmount(money float64) bool { return money >= 0 && money < math.MaxInt32 }

// Of returns the price of the first of these models that has one of its own, or else the common one.
func (p *Prices) Of(models ...string) Price {
	for _, name := range models {
		if price, ok := p.Models.Get(name); ok {
			return price
		}
	}
	return p.Price
}

// checkCostCap refuses a cap that could not hold, since a cell's model costs an unknown amount.
func (p *Plan) checkCostCap(spec *Spec, errs *yamlfile.Errors) {
	switch limit, model := p.Limits.Cost, spec.Model; {
	case limit.Pos.Line == 0 || errs.Has(limit.Pos):
	case limit.Value == 0 || !isAmount(limit.Value):
		errs.Addf(limit.Pos, "limits.cost must be a number above 0; leave it out for no cap")
	case model.LoggedIn():
		errs.Addf(limit.Pos, "limits.cost cannot hold for a logged-in client, whose requests are not seen")
	case !model.Scripted() && model.Prices == nil:
		errs.Addf(model.Pos, "limits.cost needs to know what this model costs: add prices, such as {input: 3, output: 15}")
	}
}
