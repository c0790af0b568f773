package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"termarium": main})
}

// TestScripts runs testdata/script. Each script starts with a copy of testdata/study, a plan for a fake client.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir+"/.home")
			return errors.Join(os.CopyFS(env.WorkDir+"/study", os.DirFS("testdata/study")), os.CopyFS(env.WorkDir+"/formats", os.DirFS("testdata/formats")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": exitStatus, "upstream": startUpstream},
	})
}

// exitStatus is the script command `status N COMMAND…`, which expects that exit status.
func exitStatus(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, expected %s", got, args[0])
	}
}
