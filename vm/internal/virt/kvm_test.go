package virt

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRememberedKVM(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	_, known := RememberedKVM()
	assert.False(t, known)
	file, err := probeFile()
	require.NoError(t, err)
	for text, want := range map[string]KVMProbe{"true": {Boots: true}, "false": {}, "false\nIt hung.\nProbing EDD": {Failure: "It hung.\nProbing EDD"}} {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		probe, known := RememberedKVM()
		assert.True(t, known)
		assert.Equal(t, want, probe)
	}
}
