package clients_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/vm"
)

// fakeMamba makes environments in which Python and uv are one script. It notes each call, and as uv lays out a package
// and one that it depends on.
const fakeMamba = `#!/bin/sh
PATH=/usr/bin:/bin
echo "${0##*/} $*" >>"$CALLS"
for word; do [ "$last" = --prefix ] && prefix=$word; last=$word; done
case ${0##*/} in
micromamba) mkdir -p "$prefix/bin"; cp "$0" "$prefix/bin/python3"; cp "$0" "$prefix/bin/uv";;
uv)
	site=$prefix/lib/python3.12/site-packages
	mkdir -p "$prefix/bin" "$site/My_Tool-1.0rc1.dist-info" "$site/my_tool_extra-2.dist-info"
	printf 'tool.py,,\n../../../bin/tool,,\n' >"$site/My_Tool-1.0rc1.dist-info/RECORD"
	printf '../../../bin/extra,,\n' >"$site/my_tool_extra-2.dist-info/RECORD"
	printf '#!%s/python3\nimport tool\n' "$prefix" >"$prefix/bin/tool"
	printf "#!/bin/sh\n'''exec' '%s/python3' \"\$0\"\n' '''\nimport extra\n" "$prefix" >"$prefix/bin/extra";;
esac
`

func TestInstallFromPyPI(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "micromamba"), []byte(fakeMamba), 0o755))
	t.Setenv("PATH", bin)
	t.Setenv("CALLS", filepath.Join(bin, "calls"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	read := func(path ...string) string {
		text, err := os.ReadFile(filepath.Join(path...))
		require.NoError(t, err)
		return string(text)
	}
	p := &clients.Profile{Name: "a", Install: &clients.Package{PyPI: "my.tool[fast]", Version: "1.0rc1"}}
	folders, err := clients.Install(t.Context(), p, "", nil)
	require.NoError(t, err)
	require.Len(t, folders, 1)
	dir, guest := folders[0].Dir, vm.ProgramDir(folders[0].ID)
	assert.Equal(t, []string{"bin"}, folders[0].Bin)
	commands, _ := filepath.Glob(filepath.Join(dir, "bin", "*"))
	assert.Equal(t, []string{dir + "/bin/my-tool-python", dir + "/bin/tool"}, commands, "neither Python nor another package's command")
	assert.Equal(t, "#!"+guest+"/venv/bin/python\nimport tool\n", read(dir, "bin/tool"))
	assert.Equal(t, "#!"+guest+"/venv/bin/python\nimport extra\n", read(dir, "venv/bin/extra"))
	assert.Contains(t, read(dir, "venv/pyvenv.cfg"), "home = "+guest+"/python/bin\n")
	calls := read(bin, "calls")
	assert.Regexp(t, `--relocate-prefix `+guest+`/python .* python=3\.12\n`, calls)
	assert.Regexp(t, `uv pip install .*--no-build .* my\.tool\[fast\]==1\.0rc1\n`, calls)
	assert.Regexp(t, `python3 -I -S -m compileall .*unchecked-hash`, calls)
	assert.Equal(t, []string{"1.0rc1"}, p.InstalledVersions())

	p.Install.Python = "3.13"
	assert.Empty(t, p.InstalledVersions())
}

func TestPyPIVersions(t *testing.T) {
	p := clients.Package{PyPI: "a"}
	for _, version := range []string{"1", "2026.8", "1.2.3.4", "1.0a1", "1.0rc2.post1.dev3", "1.0+cpu.1"} {
		require.NoError(t, p.CheckVersion(version))
	}
	for _, version := range []string{"", "latest", "1.*", ">=1", "1.0-rc1", "1!2", "1.0;x", "1,<2"} {
		require.Error(t, p.CheckVersion(version), version)
	}
	assert.Equal(t, "1.2.3rc1.dev4", clients.ParseVersion("tool 1.2.3rc1.dev4"))
	assert.Equal(t, "2026.8", clients.ParseVersion("tool 2026.8."))
	assert.Equal(t, "1.2.3", clients.ParseVersion("Python 3.12, tool 1.2.3"))
}
