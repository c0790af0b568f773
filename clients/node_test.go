package clients_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
)

// fakeConda writes the folder's path into a text file and into a binary one, as conda does.
const fakeConda = `#!/bin/sh
PATH=/usr/bin:/bin
for word; do [ "$last" = --prefix ] && prefix=$word; last=$word; done
mkdir -p "$prefix/bin"
echo "$last $prefix/ssl" >"$prefix/text"
printf '\0%s/ssl\0end' "$prefix" >"$prefix/binary"
`

func TestChoiceOfNode(t *testing.T) {
	const alone, linked = "/usr/bin/true", "/usr/bin/bash" // which needs a terminal library
	for name, c := range map[string]struct {
		own, variable string
		conda         bool
		sandbox       bool
		version, err  string
	}{
		"one that fits":             {own: "22.1.0 " + alone, conda: true, version: "22.1.0"},
		"a later one":               {own: "24.0.1 " + alone, version: "24.0.1"},
		"an earlier one":            {own: "20.9.0 " + alone, conda: true, version: "22.22.3"},
		"an earlier one, no conda":  {own: "20.9.0 " + alone, err: "your own Node.js is 20.9.0. Put Node.js 22 or later"},
		"none":                      {err: "none of micromamba, mamba and conda"},
		"the system's in a sandbox": {own: "22.1.0 " + linked, sandbox: true, version: "22.1.0"},
		"the system's in a guest":   {own: "22.1.0 " + linked, err: "needs libraries that the guest lacks"},
		"passed over":               {own: "22.1.0 " + alone, variable: "conda-forge", conda: true, version: "22.22.3"},
	} {
		t.Run(name, func(t *testing.T) {
			p, calls := fakeNPM(t, "")
			p.Install.Node = 22
			t.Setenv("TERMARIUM_NODE", c.variable)
			if c.own != "" {
				require.NoError(t, os.WriteFile(filepath.Join(calls, "../node"), []byte("#!/bin/sh\necho "+c.own), 0o755))
			}
			if c.conda {
				require.NoError(t, os.WriteFile(filepath.Join(calls, "../conda"), []byte(fakeConda), 0o755))
			}
			installer := clients.Installer{Sandbox: c.sandbox}
			checked := installer.Check(t.Context(), p, "")
			assert.NoFileExists(t, calls, "a check installs nothing")
			folders, err := installer.Install(t.Context(), p, "")
			if c.err != "" {
				require.ErrorContains(t, checked, c.err)
				require.ErrorContains(t, err, c.err)
				return
			}
			require.NoError(t, checked)
			require.NoError(t, err)
			assert.Equal(t, c.version, folders[1].Version)
			if c.version != "22.22.3" {
				assert.FileExists(t, filepath.Join(folders[1].Dir, "bin/node"))
				return
			}
			text, _ := os.ReadFile(filepath.Join(folders[1].Dir, "text"))
			binary, _ := os.ReadFile(filepath.Join(folders[1].Dir, "binary"))
			assert.Equal(t, "nodejs=22.22.3 /opt/nodejs/ssl\n", string(text))
			assert.Regexp(t, `^\x00/opt/nodejs/ssl\x00+end$`, string(binary))
			assert.Len(t, binary, len("\x00"+folders[1].Dir+".partial/new/ssl\x00end"))
		})
	}
}

func TestPackagesOfAFolder(t *testing.T) {
	dir := t.TempDir()
	for name, version := range map[string]string{"a": "1.0.0", "@x/b": "2.0.0", "@x/b/node_modules/a": "0.9.0", "a/example": "0"} {
		file := filepath.Join(dir, "node_modules", name, "package.json")
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(t, os.WriteFile(file, []byte(`{"version": "`+version+`"}`), 0o644))
	}
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "venv/lib/python3.12/site-packages/c-3.dist-info"), 0o755))
	assert.Equal(t, []string{"node_modules/@x/b@2.0.0", "node_modules/@x/b/node_modules/a@0.9.0", "node_modules/a@1.0.0", "c-3.dist-info"},
		clients.Installed{Dir: dir}.Packages())
}
