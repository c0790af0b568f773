package secrets

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"termarium/driver/screen"
	"termarium/evidence"
	"termarium/evidence/analysis"
)

// ExportOptions adds to what an export does.
type ExportOptions struct {
	MadeUpKeys bool // the keys of well-known formats in the plan's files are no secrets
	// Finish, if it is not nil, adds to the copy before it appears. It gets the copy's results, or why there are none.
	Finish func(copied string, results *analysis.Results, uncoded error) error
}

// Export writes to dest a masked copy of the evidence in dir.
func Export(ctx context.Context, dir, dest string, o ExportOptions) (*evidence.Exported, error) {
	campaign, err := evidence.Open(dir)
	if err != nil {
		return nil, err
	}
	p, err := Of(campaign)
	if err == nil {
		err = p.Strict()
	}
	if err != nil {
		return nil, err
	}
	if o.MadeUpKeys {
		inPlan, err := p.searchPlans(campaign, func(string) bool { return true })
		if err != nil {
			return nil, err
		}
		p.Masker = p.Masker.Sparing(inPlan.keys)
	}
	unmatched := slices.Clone(p.unchecked)
	done, err := campaign.Export(ctx, dest, evidence.ExportOptions{
		Masker:  p.Masker,
		Screens: castScreens,
		Accept: func(copied string) error {
			masked, uncoded := analysis.Load(copied)
			if err := p.sameResults(dir, masked, uncoded); err != nil || o.Finish == nil {
				return err
			}
			return o.Finish(copied, masked, uncoded)
		},
		Found: func(attempt string, secrets []string) {
			unmatched = slices.DeleteFunc(unmatched, func(s uncheckedSecret) bool {
				return s.attempts[attempt] && slices.Contains(secrets, s.Value)
			})
		},
	})
	if err != nil {
		return nil, err
	}
	changed, err := p.searchPlans(campaign, changedBy(done))
	if err != nil {
		return nil, err
	}
	done.Warnings = append(done.Warnings, changed.warnings()...)
	for _, s := range unmatched {
		done.Warnings = append(done.Warnings, fmt.Sprintf("the secret %s matched nothing in the attempts that keep no check of its value; "+
			"if it had another value then, that value is in the copy", s.Name))
	}
	for _, name := range p.unsetKeys {
		done.Warnings = append(done.Warnings, fmt.Sprintf("the upstream's key %s is not set, so the copy was not searched for it", name))
	}
	return done, nil
}

// castScreens yields the text of each new screen of a recording, as far as it can be played.
func castScreens(cast io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		player, err := screen.NewPlayer("", cast)
		for last := ""; err == nil; _, err = player.Next() {
			text := strings.Join(player.Frame().Lines(), "\n")
			if text != last && !yield(text) {
				return
			}
			last = text
		}
	}
}

// sameResults refuses a copy whose outcomes the masks have changed, other than those that are secrets themselves.
func (p *Policy) sameResults(dir string, masked *analysis.Results, uncoded error) error {
	original, err := analysis.Load(dir)
	if err != nil {
		return nil //nolint:nilerr // a campaign whose measures fail has no results to keep, and its evidence is still worth having
	}
	if uncoded != nil {
		return fmt.Errorf("masking spoils the results, so nothing is exported: %w", uncoded)
	}
	for i, run := range original.Runs {
		for name, was := range run.Measures {
			if is := masked.Runs[i].Measures[name]; is != was && p.Masker.String(was) == was {
				return fmt.Errorf("masking would change the measure %s of %s from %q to %q, so nothing is exported", name, run.ID, was, is)
			}
		}
	}
	return nil
}
