//go:build long

package trial_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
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
		var failed atomic.Bool
		upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Contains(t, fmt.Sprint(r.Header), key)
			reply, isTurn := scriptedReply(t, p, r)
			// Not every client retries a side request.
			if isTurn && !failed.Swap(true) {
				http.Error(w, `{"error":{"code":503,"message":"no capacity for `+key+`"}}`, http.StatusServiceUnavailable)
				return
			}
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w) // a client may drop a side request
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

// scriptedReply returns the scripted model's answer to a request, and whether it took the request for one of the conversation.
func scriptedReply(t *testing.T, p *clients.Profile, r *http.Request) (reply *httptest.ResponseRecorder, isTurn bool) {
	reply = httptest.NewRecorder()
	scripted, err := model.New(model.Config{Plan: &plans.Model{Default: "From upstream."}, Profile: p, Events: func(e event.Body) {
		if request, ok := e.(event.ModelRequest); ok {
			isTurn = !request.Side
		}
	}})
	if assert.NoError(t, err) {
		scripted.ServeHTTP(reply, r)
	}
	return reply, isTurn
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
