package plans

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

// A lock holds a profile as lines, from which only a file with plain line ends can be made again.
func TestBundledProfilesCanBeMadeFromALock(t *testing.T) {
	require.Len(t, bundledProfiles(), len(clients.Library{}.Names()))
	for name, file := range bundledProfiles() {
		assert.Equal(t, string(file.Data), strings.Join(yamlfile.Lines(file.Data), "\n")+"\n", name)
	}
}

func TestAnExtendedProfileComesFromTheLock(t *testing.T) {
	for own, locked := range map[string]string{"mine": "clients/codex.yaml", "codex": "clients/bundled/codex.yaml"} {
		path := folder(t, edit("[one, two]", "["+own+"]"))
		profile := "version: 1\nname: " + own + "\nextends: codex\n"
		require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "clients", own+".yaml"), []byte(profile), 0o666))
		earlier := lockOf(t, path)
		for i, f := range earlier.Files {
			if f.Path == locked {
				earlier.Files[i].Lines = append(earlier.Files[i].Lines, "# of an earlier release")
				earlier.Files[i].SHA256 = sum([]byte(string(f.data) + "# of an earlier release\n"))
			}
		}
		require.NotEmpty(t, earlier.Diff(lockOf(t, path)))
		require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "plan.lock"), earlier.Bytes(), 0o666))
		assert.Empty(t, earlier.Diff(lockOf(t, path)))
	}
}

func TestAnUnchangedPlanLoadsThoughChecksRefuseIt(t *testing.T) {
	path := folder(t, clean)
	lock := lockOf(t, path)
	_, err := LoadUnder(path, lock, func(*Plan, *Spec) error { return errors.New("stricter") })
	require.Error(t, err)
	assert.NotNil(t, LoadUnchanged(path, lock))
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "tool.py"), nil, 0o666))
	assert.Nil(t, LoadUnchanged(path, lock))
}
