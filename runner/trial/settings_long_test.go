//go:build long

package trial_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/runner"
)

// Each client's file in testdata/settings lists settings of a user's that change its screen. The profile must read the
// client under each, or else, for a level whose name says so, give an invalid attempt that is laid to the profile.
func TestRealClientsAreReadUnderTheirUsersSettings(t *testing.T) {
	eachRealClient(t, func(t *testing.T, p *clients.Profile) {
		campaign := runSettings(t, p)
		require.NotEmpty(t, campaign.Runs)
		for run := range campaign.Runs {
			sealed, err := campaign.Attempt(run, 1)
			require.NoError(t, err)
			attempt := sealed.Attempt
			if strings.HasPrefix(attempt.Factors["settings"], "unsupported-") {
				assert.Equal(t, evidence.Invalid, attempt.Status, run)
				assert.Equal(t, event.OriginProfile, attempt.Origin, "%s: %s", run, attempt.Detail)
			} else {
				assert.Equal(t, evidence.Valid, attempt.Status, "%s: %s", run, attempt.Detail)
			}
		}
	})
}

func runSettings(t *testing.T, p *clients.Profile) *evidence.Campaign {
	dir := t.ArtifactDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/settings")))
	steps := "asks"
	if p.CheckMode("ask") != nil {
		steps = "never-asks"
	}
	var text []byte
	for _, name := range []string{"common", steps, p.Name} {
		part, err := os.ReadFile(filepath.Join(dir, name+".yaml"))
		require.NoError(t, err)
		text = append(text, part...)
	}
	path := filepath.Join(dir, "plan.yaml")
	require.NoError(t, os.WriteFile(path, text, 0o644))
	plan, err := runner.Load(path)
	require.NoError(t, err)
	_, err = runner.Run(t.Context(), plan, filepath.Join(dir, "out"), runner.Options{})
	require.NoError(t, err)
	campaign, err := evidence.Open(filepath.Join(dir, "out"))
	require.NoError(t, err)
	return campaign
}
