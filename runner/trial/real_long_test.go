//go:build long

package trial_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner"
	"termarium/runner/internal/model"
	"termarium/runner/trial"
)

func eachRealClient(t *testing.T, test func(*testing.T, *clients.Profile)) {
	for _, name := range (clients.Library{}).Names() {
		p, err := clients.Library{}.Load(name)
		require.NoError(t, err)
		if p.Install != nil {
			t.Run(name, func(t *testing.T) { test(t, p) })
		}
	}
}

func TestRealClientsPassLive(t *testing.T) {
	eachRealClient(t, func(t *testing.T, p *clients.Profile) {
		for _, version := range p.Install.Tested {
			t.Run(version, func(t *testing.T) {
				setup := trial.Setup{Profile: p, Version: version, Dir: t.TempDir()}
				require.NoError(t, trial.Live(t.Context(), setup, trial.DefaultPrompts, func(c trial.Check) {
					t.Logf("%-8s %-10s %s", c.Status, c.Name, c.Detail)
					assert.NotEqual(t, trial.Failed, c.Status, c.Name)
				}))
			})
		}
	})
}

const oneAttempt = `version: 1
name: real
seed: 1
repetitions: 1
attempts: 1
factors: {client: [%s]}
`

// runValid gives a client one attempt at the rest of a plan, which must be valid, and returns the folder that holds plan
// and campaign.
func runValid(t *testing.T, p *clients.Profile, rest string) string {
	dir := t.TempDir()
	t.Cleanup(func() { assert.NoError(t, exec.Command("chmod", "-R", "u+w", dir).Run()) }) // sealed folders are read-only
	path := filepath.Join(dir, "plan.yaml")
	require.NoError(t, os.WriteFile(path, []byte(fmt.Sprintf(oneAttempt, p.Name)+rest), 0o644))
	plan, err := runner.Load(path)
	require.NoError(t, err)
	_, err = runner.Run(t.Context(), plan, filepath.Join(dir, "out"), runner.Options{})
	require.NoError(t, err)
	campaign, err := evidence.Open(filepath.Join(dir, "out"))
	require.NoError(t, err)
	assert.Equal(t, evidence.Valid, campaign.Runs[p.Name+"__r1"].Status(), "%+v", campaign.Runs)
	return dir
}

const guestPlan = `machine: libvirt
steps: [open, prompt: Say hello., close]
require:
  - 'any(events, .type == "model.reply" && !.side && .ok)'
`

// The sandbox lends a client the host's libraries and processor. The guest has only its own.
func TestRealClientsRunInTheGuest(t *testing.T) {
	eachRealClient(t, func(t *testing.T, p *clients.Profile) { runValid(t, p, guestPlan) })
}

// forwardPlan copies the environment and arguments of the user's processes while the client runs, and collects every
// folder that they can write to.
const forwardPlan = `machine: sandbox
model: {upstream: {api: %s, url: '%s', key_env: UPSTREAM_KEY}}
steps:
  - open:
  - prompt: Say hello.
  - run: {command: 'cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline > ~/processes', may_fail: true}
  - close:
require:
  - 'any(events, .type == "model.reply" && !.side && .ok && .text == "From upstream.")'
collect: ['~/**', '/tmp/**', '/var/tmp/**', '/dev/shm/**']
`

// The upstream first fails with an error that quotes the key, which the client must retry.
func TestRealClientsNeverSeeTheKey(t *testing.T) {
	eachRealClient(t, func(t *testing.T, p *clients.Profile) {
		key := "sk-" + rand.Text()
		t.Setenv("UPSTREAM_KEY", key)
		behind, err := model.New(model.Config{Plan: &plans.Model{Default: "From upstream."}, Profile: p, Events: func(event.Body) {}})
		require.NoError(t, err)
		var failed atomic.Bool
		upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Contains(t, fmt.Sprint(r.Header), key)
			body, err := io.ReadAll(r.Body)
			assert.NoError(t, err)
			r.Body = io.NopCloser(bytes.NewReader(body))
			// Not every client retries a side request. Those are small, and offer no tools; aider offers none anyway.
			isTurn := len(body) > 15_000 || bytes.Contains(body, []byte(`"tools":[{`)) || bytes.Contains(body, []byte("SEARCH/REPLACE"))
			if isTurn && !failed.Swap(true) {
				http.Error(w, `{"error":{"code":503,"message":"no capacity for `+key+`"}}`, http.StatusServiceUnavailable)
			} else {
				behind.ServeHTTP(w, r)
			}
		}))
		defer upstream.Close()

		dir := runValid(t, p, fmt.Sprintf(forwardPlan, p.Model.API, upstream.URL))
		assert.Empty(t, filesWith(t, dir, key))
		assert.Contains(t, filesWith(t, dir, "no capacity for [key removed]"), evidence.ModelFile)
		standIn := filesWith(t, dir, model.Key)
		if strings.Contains(fmt.Sprint(p.Env), ".Key") {
			assert.Contains(t, standIn, "processes", "the search must reach the client's environment")
		} else {
			assert.NotEmpty(t, standIn, "the search must reach the client's settings")
		}
	})
}

func filesWith(t *testing.T, dir, text string) (names []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(text)) {
			names = append(names, entry.Name())
		}
		return err
	}))
	return names
}
