package aside

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func filled(t *testing.T, parent string) *Folder {
	f, err := New(parent)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Join(f.Path(), "runs"), 0o777))
	return f
}

func TestOnlyAbandonedFoldersAreCleared(t *testing.T) {
	parent := t.TempDir()
	running, killed := filled(t, parent), filled(t, parent)
	require.NoError(t, killed.owner.Close()) // as the kernel does for a killed process
	old := time.Now().Add(-2 * abandonedAfter)
	for _, name := range []string{".termarium-1", ".corpus-2", ".termarium-3", ".termarium-notes"} {
		require.NoError(t, os.MkdirAll(filepath.Join(parent, name, "campaign"), 0o777))
		require.NoError(t, os.Chtimes(filepath.Join(parent, name), old, old))
		if name != ".termarium-3" { // which an earlier release is still writing
			require.NoError(t, os.Chtimes(filepath.Join(parent, name, "campaign"), old, old))
		}
	}
	require.NoError(t, os.Mkdir(filepath.Join(parent, ".termarium-4"), 0o777))

	filled(t, parent).Remove()

	left, err := filepath.Glob(filepath.Join(parent, "*"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{running.dir, filepath.Join(parent, ".termarium-3"), filepath.Join(parent, ".termarium-notes")}, left)
	assert.DirExists(t, filepath.Join(running.Path(), "runs"))
}

func TestCommandsAtOnceKeepTheirFolders(t *testing.T) {
	parent := t.TempDir()
	var group errgroup.Group
	group.SetLimit(8)
	for range 400 {
		group.Go(func() error {
			f, err := New(parent)
			if err != nil {
				return err
			}
			defer f.Remove()
			if err := os.Mkdir(f.Path(), 0o777); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(f.Path(), "file"), nil, 0o666)
		})
	}
	require.NoError(t, group.Wait())
}
