package runner

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"termarium/plans"
)

// onlyReason is the journal's reason for a run that went ahead of one which --only left out.
const onlyReason = "only"

// matching returns the runs whose ids match any of some globs, or all of them if there is no glob.
func matching(runs []plans.Run, patterns []string) []plans.Run {
	if len(patterns) == 0 {
		return runs
	}
	return slices.DeleteFunc(slices.Clone(runs), func(run plans.Run) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, run.ID) })
	})
}

// checkPatterns refuses a glob that matches none of the runs.
func checkPatterns(runs []plans.Run, patterns []string) error {
	matches := func(pattern string) bool { return len(matching(runs, []string{pattern})) > 0 }
	for _, pattern := range patterns {
		switch {
		case !doublestar.ValidatePattern(pattern):
			return refuse("--only %q is not a valid pattern: close each [ and {", pattern)
		case matches(pattern):
		case pattern != "" && matches("*"+pattern+"*"):
			return refuse("--only %q matches no run; a pattern must match a whole id, as '*%s*' does", pattern, pattern)
		default:
			return refuse("--only %q matches no run; `termarium order` lists the ids, and a shard has only those of its blocks", pattern)
		}
	}
	return nil
}

// leftOut returns the runs that still need an attempt, and that --only keeps this process from making.
func (c *campaign) leftOut() []plans.Run {
	return slices.DeleteFunc(slices.Clone(c.unmatched), func(run plans.Run) bool { return c.store.Run(run.ID).Done })
}

// choose makes the shard's runs that match the patterns the ones that this process answers for.
func (c *campaign) choose(patterns []string) {
	all := c.Shard.runs(c.plan)
	c.runs = matching(all, patterns)
	chosen := map[string]bool{}
	for _, run := range c.runs {
		chosen[run.ID] = true
	}
	c.unmatched = slices.DeleteFunc(slices.Clone(all), func(run plans.Run) bool { return chosen[run.ID] })
}

// overtaken returns, for each run that is planned after one which is left out, the first such.
func (c *campaign) overtaken() map[string]plans.Run {
	left := c.leftOut()
	if len(left) == 0 {
		return nil
	}
	all := c.Shard.runs(c.plan)
	first := slices.IndexFunc(all, func(run plans.Run) bool { return run.ID == left[0].ID })
	overtaken := map[string]plans.Run{}
	for _, run := range all[first+1:] {
		overtaken[run.ID] = left[0]
	}
	return overtaken
}
