package vm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/vm"
	"termarium/vm/selftest"
)

func init() {
	vm.Conform = func(t *testing.T, m vm.Machine) {
		require.NoError(t, selftest.Run(t.Context(), m, func(r selftest.Result) { assert.True(t, r.OK, "%s: %s", r.Name, r.Detail) }))
	}
}

func TestSelftestSparesACampaignsFiles(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	open := func() vm.Machine {
		m, err := vm.OpenSandbox(t.Context(), vm.SandboxConfig{Key: "shared"})
		require.NoError(t, err)
		return m
	}
	m := open()
	g, err := m.Restore(t.Context())
	require.NoError(t, err)
	require.NoError(t, g.SetLabel(t.Context(), "run 1"))
	require.ErrorContains(t, selftest.Run(t.Context(), m, func(selftest.Result) { t.Error("a check ran") }), "a campaign that was killed")
	require.NoError(t, m.Close())

	m = open()
	defer m.Close()
	g, err = m.Recover(t.Context())
	require.NoError(t, err)
	label, err := g.Label(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "run 1", label)
}
