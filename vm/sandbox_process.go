package vm

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
	"termarium/vm/internal/wire"
)

// sandboxProcess is bwrap, with the agent as process 1 inside. The agent exits when its socket closes, however this
// process ends, and the kernel then ends all the rest.
type sandboxProcess struct {
	cmd    *exec.Cmd
	conn   net.Conn
	stderr host.Tail
}

// launchSandbox does not wait for the agent.
func launchSandbox(bwrap string, args []string) (*sandboxProcess, error) {
	conn, theirs, err := host.SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &sandboxProcess{cmd: exec.Command(bwrap, args...), conn: conn}
	p.cmd.Env = []string{}
	p.cmd.Stdin = theirs
	p.cmd.Stderr = &p.stderr
	p.cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true} // out of reach of Ctrl-C, which must leave time to collect
	if err := p.cmd.Start(); err != nil {
		conn.Close()
		return nil, err
	}
	return p, nil
}

// greet waits for the agent, and stops the process if it does not answer.
func (p *sandboxProcess) greet(ctx context.Context) (*Guest, error) {
	ctx, cancel := context.WithTimeout(ctx, wire.Silence)
	defer cancel()
	g, err := connect(ctx, p.conn)
	if err != nil {
		p.stop()
		return nil, fmt.Errorf("the sandbox did not start: %w\n%s", err, &p.stderr)
	}
	return g, nil
}

// stop ends the process, and reports whether it had to be killed.
func (p *sandboxProcess) stop() (killed bool) {
	const grace = 2 * time.Second
	p.conn.Close()
	timer := time.AfterFunc(grace, func() { _ = unix.Kill(-p.cmd.Process.Pid, unix.SIGKILL) })
	_ = p.cmd.Wait()
	return !timer.Stop()
}
