package vm

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// doomedRunner starts an attempt on a back end, with an owner and a program's folder, and waits to be killed.
func doomedRunner(args []string) (err error) {
	ctx, programs := context.Background(), []Program{{Name: "greeter", Dir: args[2], ID: "1"}}
	var m Machine
	if args[0] == "sandbox" {
		m, err = OpenSandbox(ctx, SandboxConfig{Programs: programs, Key: args[1]})
	} else {
		m, err = OpenLibvirt(ctx, LibvirtConfig{Image: Image{Programs: programs, Setup: testSetup}, Owner: args[1]})
	}
	if err != nil {
		return err
	}
	g, err := m.Restore(ctx)
	if err != nil {
		return err
	}
	p, err := g.Start(ctx, Command{Args: []string{"sh", "-c", "echo kept >log; " + daemon + "; yes"}, Env: []string{"OWNER=" + args[1]}})
	if err := errors.Join(err, g.SetLabel(ctx, "run 1")); err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, p)
	return err
}

func killRunner(t *testing.T, args ...string) {
	self, err := os.Executable()
	require.NoError(t, err)
	runner := exec.Command(self, append([]string{"runner"}, args...)...)
	runner.Stderr = os.Stderr
	out, err := runner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, runner.Start())
	for r := bufio.NewReader(out); line(t, r) != "y"; {
		continue
	}
	require.NoError(t, runner.Process.Kill())
	require.Error(t, runner.Wait())
}

func checkRecovered(t *testing.T, m Machine) {
	g, err := m.Recover(t.Context())
	require.NoError(t, err)
	label, err := g.Label(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "run 1", label)
	require.NoError(t, g.StopUser(t.Context()))
	assert.Equal(t, "kept", sh(t, g, "cat log"))
	assert.Empty(t, sh(t, restore(t, m), "ls"))
}

func removeItem(t *testing.T, name string) {
	items, err := List()
	require.NoError(t, err)
	for _, item := range items {
		if item.Name == name {
			require.NoError(t, Remove(context.WithoutCancel(t.Context()), item))
			return
		}
	}
	require.Fail(t, "not listed", name)
}
