//go:build long

package vm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachAttemptStartsAlikeInAGuest(t *testing.T) {
	config, tree := builtConfig(t), testTree(t, 100, 10)
	config.Image.Trees = []Tree{tree}
	m := openLibvirt(t, config)
	conformToLaying(t, m)
	checkEachAttemptStartsAlike(t, m, tree, vandalism[1:3])

	g := restore(t, m)
	assert.Equal(t, "hidden", sh(t, g, "cd "+storedPath(tree)+" 2>/dev/null || echo hidden"))
	g = restore(t, m)
	require.NoError(t, g.WriteFile(t.Context(), "d0/earlier", nil, 0o644))
	require.NoError(t, g.Lay(t.Context(), Work, tree))
	require.NoError(t, g.Lay(t.Context(), "~/again", tree))
	assert.Equal(t, "203", sh(t, g, "find ~/work ~/again -type f -user lab | wc -l"))

	require.NoError(t, g.asRoot(t.Context(), `cd "$1"; chown -R root .; chmod -R 500 .`, nil, Work))
	require.NoError(t, g.Clear(t.Context(), Work, tree))
	require.NoError(t, g.Lay(t.Context(), Work, tree))
	assert.Equal(t, "101", sh(t, g, "find ~/work -type f -user lab | wc -l"))
}
