package analysis

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"termarium/evidence/analysis/stats"
)

// unitOver returns the factor by which runs are clustered, among runs that share a level of each of the fixed factors. It is
// empty if the plan has no unit, or if the unit is fixed: what is said of one case takes its repetitions as independent.
func (r *Results) unitOver(fixed []string) string {
	if slices.Contains(fixed, r.Plan.Unit.Value) {
		return ""
	}
	return r.Plan.Unit.Value
}

// Conditions returns the factors that a summary counts by: all but the plan's unit.
func (r *Results) Conditions() []string {
	return without(r.Plan.Factors.Keys(), []string{r.Plan.Unit.Value})
}

// PoolingWarnings warns of counts or contrasts by some factors that pool over what look like cases, in a plan with no unit.
func (r *Results) PoolingWarnings(by []string) (warnings []Warning) {
	const many = 8
	if r.Plan.Unit.Value != "" {
		return nil
	}
	for _, factor := range r.Plan.Factors.Map {
		if factor.Key == "client" || slices.Contains(by, factor.Key) {
			continue
		}
		if levels := len(factor.Value.Names()); levels >= many || factor.Key == "case" && levels > 1 {
			warnings = append(warnings, Warning{"no-unit", fmt.Sprintf("Runs are pooled over the %d levels of %s as if each were independent. "+
				"If those are a sample of cases, the intervals may be too narrow; give the plan `unit: %s`.", levels, factor.Key, factor.Key)})
		}
	}
	return warnings
}

// splitRuns gathers the runs that have the same levels of some factors, in the order in which those first occur.
func splitRuns(runs []*Run, factors ...string) (keys []string, parts map[string][]*Run) {
	parts = map[string][]*Run{}
	for _, run := range runs {
		key := strings.Join(PickLevels(run.Factors, factors), "__")
		if parts[key] == nil {
			keys = append(keys, key)
		}
		parts[key] = append(parts[key], run)
	}
	return keys, parts
}

// tidy keeps the 12 significant digits that are the same on every processor.
func tidy(x float64) float64 {
	x, _ = strconv.ParseFloat(stats.Format(x), 64)
	return x
}
