package publish

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/coders"
	"termarium/evidence/publish/internal/atif"
	"termarium/evidence/secrets"
)

// Trajectories writes the attempt that counts of each valid run as dest/RUN.json, in ATIF 1.7 and with its secrets masked.
// The folder must be new or empty. It returns how many runs it wrote, and how many have no valid attempt.
func Trajectories(ctx context.Context, dir, dest string) (written, skipped int, err error) {
	r, err := analysis.Load(dir)
	if err != nil {
		return 0, 0, err
	}
	if err := coders.CheckDest(dir, dest); err != nil {
		return 0, 0, err
	}
	policy, err := secrets.Of(r.Campaign)
	if err != nil {
		return 0, 0, err
	}
	if err := policy.Strict(); err != nil {
		return 0, 0, err
	}
	if err := os.MkdirAll(dest, 0o777); err != nil {
		return 0, 0, err
	}
	for _, run := range r.Runs {
		if run.Status != evidence.Valid {
			skipped++
			continue
		}
		if err := ctx.Err(); err != nil {
			return written, skipped, err
		}
		if err := writeTrajectory(r, run, policy, filepath.Join(dest, run.ID+".json")); err != nil {
			return written, skipped, err
		}
		written++
	}
	return written, skipped, nil
}

func writeTrajectory(r *analysis.Results, run analysis.Run, policy *secrets.Policy, path string) error {
	attempt, err := r.Campaign.MaskedAttempt(run.ID, run.Attempt, policy.Masker)
	if err != nil {
		return err
	}
	events, err := attempt.Events()
	if err != nil {
		return err
	}
	extra := atif.Extra{Study: r.Plan.Name, Attempt: run.Attempt, Factors: run.Factors, Outcomes: run.Measures, Caveats: run.Caveats}
	data, err := json.MarshalIndent(atif.New(coders.PacketID(r.Campaign, run.ID), &attempt.Attempt, events, extra), "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(policy.Output(string(data))+"\n"), 0o666)
}
