package runner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis/analysistest"
)

func TestFurtherAttemptsKeepTheAccelerator(t *testing.T) {
	made := analysistest.New(t, "{version: 1, name: a, seed: 1, repetitions: 3, factors: {client: [one]}, machine: libvirt, steps: [wait: 1ms]}", nil)
	earlier := func(opts Options) string {
		c, err := newCampaign(made.Writer, opts)
		require.NoError(t, err)
		return c.earlierAccelerator()
	}
	assert.Empty(t, earlier(Options{}))
	made.Seal("one__r1", analysistest.Attempt{Attempt: evidence.Attempt{Backend: backendLibvirt, Machine: evidence.Machine{Accelerator: "kvm"}}})
	made.Seal("one__r2", analysistest.Attempt{Attempt: evidence.Attempt{Started: time.Now()}}) // in the sandbox
	assert.Equal(t, "kvm", earlier(Options{}))
	assert.Empty(t, earlier(Options{MixAccelerators: true}))
	assert.Empty(t, earlier(Options{Sandbox: true}))
}
