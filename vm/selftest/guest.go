package selftest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/stretchr/testify/require"

	"termarium/vm"
)

// use makes a guest the trial's. It is closed when the time is up, which ends every read from it.
func (t *trial) use(g *vm.Guest, err error) {
	require.NoError(t, err)
	t.guest = g
	context.AfterFunc(t.ctx, func() { g.Close() })
}

func (t *trial) restore() { t.use(t.machine.Restore(t.ctx)) }

// start starts a script, on a terminal if it has rows.
func (t *trial) start(rows int, script string) *vm.Process {
	p, err := t.guest.Start(t.ctx, vm.Command{Args: []string{"sh", "-c", script}, Rows: rows, Cols: 100})
	require.NoError(t, err)
	return p
}

func (t *trial) wait(p *vm.Process) int {
	status, err := p.Wait(t.ctx)
	require.NoError(t, err)
	return status
}

// sh runs a script that must succeed, and returns its output.
func (t *trial) sh(script string) string {
	p := t.start(0, script)
	out, err := io.ReadAll(p)
	require.NoError(t, err)
	require.Zero(t, t.wait(p), "%s: %s", script, out)
	return strings.TrimSpace(string(out))
}

func (t *trial) line(r *bufio.Reader) string {
	text, err := r.ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(text)
}

func (t *trial) label() string {
	label, err := t.guest.Label(t.ctx)
	require.NoError(t, err)
	return label
}

// leaveDaemon starts a process that sheds its parent, session and environment, and waits until its parent has exited.
func (t *trial) leaveDaemon() *vm.Process {
	p := t.start(24, `(setsid env -i sh -c 'trap "" HUP TERM; echo up; exec sleep 1000' &); read go; exit 3`)
	require.Equal(t, "up", t.line(bufio.NewReader(p)))
	fmt.Fprintln(p)
	require.Equal(t, 3, t.wait(p))
	return p
}

// countDaemons prints how many of leaveDaemon's processes run.
const countDaemons = `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' ' | grep -o 'sleep 100[0] ' | wc -l`

func (t *trial) awaitDaemons(want int) {
	t.sh(fmt.Sprintf(`for i in $(seq 200); do [ "$(%s)" = %d ] && exit; sleep 0.05; done; exit 1`, countDaemons, want))
}
