package vm

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	GuestMain()
	if len(os.Args) > 1 && helpers[os.Args[1]] != nil {
		if err := helpers[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// helpers are the other parts that the test binary plays, by its first argument.
var helpers = map[string]func(args []string) error{
	"runner":  doomedRunner,
	"sandbox": inSandbox,
	"dial": func(args []string) error {
		stream, err := DialRelay(args[0])
		if err != nil {
			return err
		}
		fmt.Fprint(stream, "from the guest")
		if err := stream.CloseWrite(); err != nil {
			return err
		}
		_, err = io.Copy(os.Stdout, stream)
		return err
	},
}

// needs skips a test whose programs are missing, except in CI.
func needs(t testing.TB, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
}

func testPrograms(t testing.TB) []Program {
	dir := filepath.Join(t.TempDir(), "a program")
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "hello"), []byte("#!/bin/sh\necho hello\n"), 0o700))
	require.NoError(t, os.Symlink("hello", filepath.Join(dir, "link")))
	return []Program{{Name: "greeter", Dir: dir, ID: "1"}}
}

func restore(t testing.TB, m Machine) *Guest {
	t.Helper()
	g, err := m.Restore(t.Context())
	require.NoError(t, err)
	return g
}

func start(t testing.TB, g *Guest, rows int, script string) *Process {
	t.Helper()
	p, err := g.Start(t.Context(), Command{Args: []string{"sh", "-c", script}, Rows: rows, Cols: 100})
	require.NoError(t, err)
	return p
}

// sh runs a script that must succeed, and returns its output.
func sh(t testing.TB, g *Guest, script string) string {
	t.Helper()
	p := start(t, g, 0, script)
	out, err := io.ReadAll(p)
	require.NoError(t, err)
	status, err := p.Wait(t.Context())
	require.NoError(t, err)
	require.Zero(t, status, "%s: %s", script, out)
	return strings.TrimSpace(string(out))
}

func line(t testing.TB, r *bufio.Reader) string {
	t.Helper()
	text, err := r.ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(text)
}

const daemon = `(setsid env -i sh -c 'trap "" HUP TERM; echo up; exec sleep 1000' &)`

// Conform runs the checks of package selftest. That package imports this one, so the external tests set it.
var Conform func(*testing.T, Machine)

// conform also checks what needs the tests' own programs, or what only the sandbox and a built guest promise.
func conform(t *testing.T, m Machine) {
	Conform(t, m)
	g := restore(t, m)
	assert.Equal(t, "hello", sh(t, g, "/opt/termarium/greeter/link && ! touch /opt/termarium/greeter/x 2>/dev/null"))
	assert.Equal(t, "lo:", sh(t, g, `ls -A; git init -q . && python3 -c 'import socket; socket.gethostbyname("localhost")' && test -s /etc/ssl/certs/ca-certificates.crt &&
		awk 'NR > 2 && $1 ~ /^(lo|e)/ {print $1}' /proc/net/dev`))
	_, err := g.Start(t.Context(), Command{Args: []string{"hello"}})
	require.ErrorContains(t, err, `no program "hello" in PATH`)
	_, err = g.Start(t.Context(), Command{Args: []string{"hello"}, Env: []string{"PATH=" + ProgramDir("greeter")}})
	require.NoError(t, err)
	g.OnRelay(func(r *Relay) {
		got, _ := io.ReadAll(r)
		fmt.Fprintf(r, "%s: %s", r.Name, got)
	})
	assert.Equal(t, "tap: from the guest", sh(t, g, "termarium dial tap"))
}
