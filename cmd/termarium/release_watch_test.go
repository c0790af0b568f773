package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestReleaseWatch runs the example of that name on the releases of a fake client.
func TestReleaseWatch(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/release-watch.txtar"},
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir+"/.home")
			env.Setenv("PATH", env.WorkDir+"/bin:"+env.Getenv("PATH"))
			return os.CopyFS(env.WorkDir+"/example", os.DirFS("../../docs/examples/release-watch"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": exitStatus},
	})
}
