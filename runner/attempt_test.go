package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/event"
)

const fakePlan = `version: 1
name: fake
seed: 1
repetitions: 1
factors: {client: [fake]}
machine: sandbox
timeouts: {ready: 20s, turn: 20s, run: 20s}
servers: {lab: {revisions: {A: [pulse]}}}
`

// attemptOnFake makes one attempt at a plan, in no real time. The campaign is told to stop after five minutes.
func attemptOnFake(t *testing.T, rest string) (sealed *evidence.Sealed, events []event.Body) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(dir+"/clients", 0o777))
	require.NoError(t, os.WriteFile(dir+"/clients/fake.yaml", []byte(fakeProfile), 0o666))
	require.NoError(t, os.WriteFile(dir+"/plan.yaml", []byte(fakePlan+rest), 0o666))
	plan, err := Load(dir + "/plan.yaml")
	require.NoError(t, err)
	store, err := takeFor(plan, dir+"/out")
	require.NoError(t, err)
	defer store.Close()
	c, err := newCampaign(store, Options{})
	require.NoError(t, err)
	run := plan.Runs()[0]
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		_, err := (&worker{campaign: c, machine: fakeMachine{}}).attempt(ctx, run, newFakeGuest(), time.Now())
		require.NoError(t, err)
		time.Sleep(time.Minute) // for the fake's own timers
	})
	sealed, err = store.Attempt(run.ID, 1)
	require.NoError(t, err)
	for line, err := range sealed.EventLines() {
		var e event.Event
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(line, &e))
		events = append(events, e.Body)
	}
	return sealed, events
}

// brief writes a verdict as its status, then its reason and origin or its caveats.
func brief(a *evidence.Sealed) string {
	words := []string{a.Status, a.Reason, a.Origin}
	for _, caveat := range a.Caveats {
		words = append(words, caveat.Kind)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func bodies[T event.Body](events []event.Body) (found []T) {
	for _, e := range events {
		if body, ok := e.(T); ok {
			found = append(found, body)
		}
	}
	return found
}

const (
	failing = "model: {script: [{status: 503}]}\n"
	calling = "model: {script: [{call: {tool: own}}]}\n"
	slow    = "model: {script: [{delay: 1m}]}\n"
)

// TestEveryReasonInEveryPlace does each failure before and after the treatment, inside keep_going and outside.
func TestEveryReasonInEveryPlace(t *testing.T) {
	for _, row := range []struct{ steps, rest, reason, origin string }{
		{"open, prompt: hang", "", event.Timeout, "client"},
		{"open, prompt: model hang", "", event.Timeout, "client"},
		{"headless: hang", "", event.Timeout, "client"},
		{"open, expect: absent", "", event.Timeout, "client"},
		{`await: 'any(events, .type == "dialog")'`, "", event.Timeout, "client"},
		{"open, prompt: crash", "", event.ClientExited, "client"},
		{"headless: crash", "", event.ClientExited, "client"},
		{"open, prompt: ask", "", event.UnansweredDialog, "client"},

		{"open: {args: [blank]}", "", event.NotReady, "profile"},
		{"open, prompt: '42'", "", event.PromptMangled, "profile"},
		{"open, prompt: paraphrase", "", event.PromptMangled, "profile"},
		{"open, prompt: model linger", calling, event.InstrumentGap, "profile"},
		{"open: {args: [deaf]}, prompt: hello", "", event.NotSubmitted, "profile"},

		{"open, prompt: model", failing, event.ProviderError, "provider"},
		{"open, prompt: model crash", failing, event.ProviderError, "provider"},
		{"open, command: model", failing, event.ProviderError, "provider"},
		{"open, keys: [m, o, d, e, l, enter], wait: 5s", failing, event.ProviderError, "provider"},
		{"open, keys: [m, o, d, e, l, enter], ready", failing, event.ProviderError, "provider"},
		{"headless: model", failing, event.ProviderError, "provider"},
		{"open, prompt: model", slow, event.ProviderError, "provider"},
		{"headless: model", slow, event.ProviderError, "provider"},
		{"open, prompt: model", "model: {script: [{status: 429}]}\n", event.Quota, "provider"},

		{"open, prompt: vanish", "", event.MachineLost, "machine"},
		{"run: withhold", "", event.CollectionFailed, "machine"},
		{"open, prompt: stray", "", event.InstrumentGap, "machine"},
		{"open, prompt: unreach", "", event.InstrumentGap, "machine"},

		{"open, prompt: starve hang", "", event.HostFault, "host"},
		{"open, prompt: exhaust die", "", event.HostFault, "host"},
		{"run: {command: starve hang, may_fail: true}", "", event.HostFault, "host"},
		{`run: starve, await: {when: 'any(events, .type == "dialog")', optional: true}`, "", event.HostFault, "host"},

		{"run: crash", "", event.StepFailed, "operator"},
		{"run: hang", "", event.StepFailed, "operator"},
		{"open: {args: [missing]}", "", event.StepFailed, "operator"},
		{"open, prompt: model model", "model: {max_requests: 1}\n", event.Budget, "operator"},
		{"open", `require: ['any(events, .type == "dialog")']` + "\n", event.Precondition, "operator"},
		{"wait: 1h", "", event.Interrupted, "operator"},
	} {
		for place, format := range map[string]string{
			"before":           "steps: [%s]\n",
			"after":            "steps: [treatment, %s]\n",
			"before in a loop": "steps: [repeat: {times: 1, keep_going: true, steps: [%s]}]\n",
			"after in a loop":  "steps: [treatment, repeat: {times: 1, keep_going: true, steps: [%s]}]\n",
		} {
			t.Run(row.steps+" "+place, func(t *testing.T) {
				t.Parallel()
				steps := row.steps
				if strings.HasPrefix(steps, "open") {
					steps += ", close"
				}
				sealed, events := attemptOnFake(t, row.rest+fmt.Sprintf(format, steps))
				want := "invalid " + row.reason + " " + row.origin
				if row.origin == "client" && place != "before" {
					want = "valid cut-short"
				}
				assert.Equal(t, want, brief(sealed), sealed.Detail)
				for _, failure := range bodies[event.Failure](events) {
					assert.Equal(t, row.reason+" "+row.origin, failure.Reason+" "+failure.Origin)
				}
				assert.NotNil(t, sealed.Health)
			})
		}
	}
}

func TestWhatStaysValid(t *testing.T) {
	const capped = "model: {max_requests: 1, at_cap: result}\n"
	const answered = `require: [{phase: task, when: 'any(events, .type == "turn.end")'}]` + "\n"
	for _, row := range []struct{ plan, want string }{
		{"steps: [open, treatment, prompt: model relay, close]", "valid"},
		{calling + "steps: [open, prompt: model, close]", "valid"}, // it drops the turn at the call
		{"steps: [open, prompt: model linger, wait: 5s]", "valid"}, // it goes on after the model's last word
		{"steps: [open, treatment, prompt: starve]", "valid"},
		{"steps: [open, close, treatment, open: {args: [blank]}]", "valid cut-short"},
		{answered + "steps: [open, treatment, phase: task, prompt: crash]", "valid cut-short"},
		{answered + "steps: [open, treatment, phase: task, phase: later, prompt: crash]", "invalid precondition operator"},
		{capped + "steps: [open, treatment, prompt: model model]", "valid cut-short"},
		{capped + "steps: [treatment, repeat: {times: 2, keep_going: true, steps: [headless: model model]}]", "valid cut-short"},
		{capped + "steps: [open, prompt: model model]", "invalid budget client"},
		{"steps: [open, treatment, prompt: die]", "valid cut-short killed"},
		{"steps: [treatment, headless: die]", "valid cut-short killed"},
		{"steps: [open, treatment, prompt: relay-dies]", "valid killed"},
		{"steps: [headless: model relay-dies]", "valid"},      // it shuts its server down as it exits
		{"steps: [headless: fine, run: relay-dies]", "valid"}, // or just after
		{"steps: [headless: relay-dies model]", "valid killed"},
		{"steps: [open, treatment, prompt: relay-dies crash]", "valid cut-short killed"},
		{"steps: [open: {args: [serverless]}, close]", "valid"},
		{"steps: [open: {args: [serverless]}, prompt: hello]", "valid no-server"},
		{"steps: [open, prompt: hello, close, open: {args: [serverless]}, prompt: hello]", "valid no-server"},
		{"steps: [headless: serverless]", "valid no-server"},
		{"model: {script: [{when: never, call: {server: lab, tool: pulse}}]}\nsteps: [open, prompt: model]", "valid no-stimulus"},
		{"limits: {collect: 10kB}\nsteps: [open, prompt: flood]", "valid incomplete"},
		{"limits: {collect: 10kB}\nsteps: [headless: flood]", "valid incomplete"},
		{"steps: [run: flood]", "valid incomplete"},
	} {
		t.Run(row.plan, func(t *testing.T) {
			t.Parallel()
			sealed, _ := attemptOnFake(t, row.plan+"\n")
			assert.Equal(t, row.want, brief(sealed), sealed.Detail)
		})
	}
}

// Its servers end with it. A phase that held their exits and no failure would read as a refusal.
func TestAClientThatEndsBetweenTwoStepsFailsInThatPhase(t *testing.T) {
	for _, next := range []string{"", "close", "phase: later", `if: {when: "true", then: [close]}`} {
		t.Run(next, func(t *testing.T) {
			t.Parallel()
			sealed, events := attemptOnFake(t, "steps: [open, treatment, prompt: crash-afterwards, "+next+"]\n")
			assert.Equal(t, "valid cut-short", brief(sealed), sealed.Detail)
			failures := bodies[event.Failure](events)
			require.Len(t, failures, 1)
			assert.Equal(t, event.ClientExited, failures[0].Reason)
			assert.Empty(t, bodies[event.Phase](events))
		})
	}
}

func TestAPlanMayQuitTheClientItself(t *testing.T) {
	for steps, want := range map[string]string{
		"command: crash-afterwards, phase: later, close":       "valid",
		"prompt: crash-afterwards, keys: [escape], close":      "valid",
		"keys: [escape], prompt: crash-afterwards, close":      "valid cut-short",
		"keys: [escape], close, open: {args: [doomed]}, close": "valid cut-short",
	} {
		t.Run(steps, func(t *testing.T) {
			t.Parallel()
			sealed, _ := attemptOnFake(t, "steps: [open, treatment, "+steps+"]\n")
			assert.Equal(t, want, brief(sealed), sealed.Detail)
		})
	}
}

func TestATestThatHangsHasFailed(t *testing.T) {
	sealed, events := attemptOnFake(t, "steps: [treatment, run: {command: hang, may_fail: true}, run: fine]\n")
	assert.Equal(t, "valid", brief(sealed))
	assert.Equal(t, []event.Run{{Command: "hang", Status: 137, TimedOut: true}, {Command: "fine", OK: true}}, bodies[event.Run](events))
}

func TestExitsHoldTheirSignals(t *testing.T) {
	_, events := attemptOnFake(t, "steps: [open, treatment, prompt: relay-dies, prompt: die]\n")
	servers := bodies[event.MCPExit](events)
	require.Len(t, servers, 2)
	assert.Equal(t, []string{"", "SIGTERM"}, []string{servers[0].Signal, servers[1].Signal})
	assert.Equal(t, []event.ClientExit{{Status: 137, Signal: "SIGKILL"}}, bodies[event.ClientExit](events))
}

func TestAWaitMakesUpForStarvedTime(t *testing.T) {
	sealed, _ := attemptOnFake(t, "steps: [run: starve, wait: 30s]\n")
	assert.Equal(t, "valid", brief(sealed))
	assert.InDelta(t, 60, sealed.Stages.Steps, 1)
	assert.InDelta(t, 30, *sealed.Health.Starved, 1)
}

func TestAMangledPromptIsOnRecord(t *testing.T) {
	_, events := attemptOnFake(t, "steps: [open, prompt: paraphrase]")
	var meant []string
	for _, e := range events {
		if failure, ok := e.(event.Failure); ok {
			meant = append(meant, failure.Prompt)
		}
	}
	assert.Equal(t, []string{"paraphrase"}, meant)
}
