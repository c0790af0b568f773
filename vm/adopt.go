package vm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"termarium/vm/internal/host"
	"termarium/vm/internal/virt"
	"termarium/vm/internal/wire"
)

// An adopted domain gains two snapshots below the user's. In the first, a root shell waits on the agent's channel. The
// second is made from the first whenever this program or a client has changed, by sending them through that shell.

// loader starts the shell. It is what a user pastes into a guest that has no qemu-guest-agent. A port can be
// open only once; the subshell keeps the loop from holding it.
const loader = `setsid -f sh -c 'while sleep 1; do (exec sh <>/dev/$(grep -l ` + wire.Channel +
	` /sys/class/virtio-ports/*/name | cut -d/ -f5) >&0 2>&0); done' >/dev/null 2>&1`

// The start of the name, and of the description, of every snapshot that adoption makes and may delete.
const (
	ownPrefix = "termarium-"
	madeBy    = "Made by termarium from the snapshot "
)

func loaderSnapshot(user string) string { return ownPrefix + "loader-" + user }

// origin describes a snapshot of ours by the user's that it was made from, so that one taken anew is noticed.
func origin(user *virt.Snapshot) string {
	return madeBy + user.Name + " of time " + user.CreationTime + "."
}

// AdoptConfig names a domain to adopt.
type AdoptConfig struct {
	URI, Domain, Snapshot string
	KeepNetwork           bool              // otherwise the link of each network interface is set down
	NoGuestAgent          bool              // ask the user to start the loader, even if the guest has qemu-guest-agent
	Progress              func(line string) // also asks for the user's help, if the guest has no qemu-guest-agent
}

// Adopt makes an existing domain and snapshot fit for campaigns, and leaves the domain stopped. It first saves the
// domain's present state as a snapshot, whose name it returns. It changes none of the user's snapshots.
func Adopt(ctx context.Context, config AdoptConfig) (saved string, err error) {
	a, err := claimDomain(ctx, config.URI, config.Domain, 0, "termarium machine adopt")
	if err != nil {
		return "", err
	}
	defer a.Close()
	c, err := examine(ctx, a.domain, config)
	if err != nil {
		return "", err
	}
	if err := c.refuse(c.adoptionNeeds()); err != nil {
		return "", err
	}
	user := c.chosen()
	if user == nil {
		return "", inputErrorf("name the snapshot that runs are to start from")
	}
	saved = "before-termarium-" + time.Now().UTC().Format("20060102T150405Z")
	config.Progress("Saving the domain's present state as the snapshot " + saved + ".")
	if err := a.domain.TakeSnapshot(ctx, saved, "The state that `termarium machine adopt` found."); err != nil {
		return "", err
	}
	a.touched = true
	defer func() { err = errors.Join(err, a.discard(context.WithoutCancel(ctx))) }()
	if err := a.forget(ctx, func(s *virt.Snapshot) bool { return madeFrom(s, user.Name) }); err != nil {
		return saved, err
	}
	if err := installLoader(ctx, a.domain, user, config); err != nil {
		return saved, err
	}
	if err := a.provision(ctx, user, nil, config.Progress); err != nil {
		return saved, err
	}
	return saved, record{Name: config.Domain, URI: config.URI}.save()
}

func madeFrom(s *virt.Snapshot, user string) bool {
	return strings.HasPrefix(s.Description, madeBy+user+" of time ")
}

func installLoader(ctx context.Context, d virt.Domain, user *virt.Snapshot, config AdoptConfig) error {
	config.Progress("Starting the domain from the snapshot " + user.Name + ".")
	if err := d.Revert(ctx, user.Name); err != nil {
		return err
	}
	if virt.FindChannel(user.Domain, wire.Channel) == nil {
		if err := d.AddChannel(ctx); err != nil {
			return err
		}
	}
	if !config.KeepNetwork {
		if err := d.Unplug(ctx); err != nil {
			return err
		}
	}
	if err := d.Start(ctx); err != nil {
		return err
	}
	shell, err := awaitLoader(ctx, d, user, config)
	if err != nil {
		return err
	}
	shell.Close()
	time.Sleep(hangUpGap)
	return d.TakeSnapshot(ctx, loaderSnapshot(user.Name), origin(user))
}

// awaitLoader has qemu-guest-agent or the user start the loader, and returns its shell.
func awaitLoader(ctx context.Context, d virt.Domain, user *virt.Snapshot, config AdoptConfig) (*shell, error) {
	const patience = 15 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no shell answered on the agent's channel within %s", patience))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if config.NoGuestAgent || virt.FindChannel(user.Domain, virt.GuestAgentChannel) == nil {
		config.Progress("Open the domain's console, and run this as root:\n\n  " + loader + "\n")
		return openShell(ctx, d)
	}
	config.Progress("Waiting for qemu-guest-agent. If the guest has none, run this in it as root:\n\n  " + loader + "\n")
	go func() {
		if err := startLoader(ctx, d); err != nil {
			fail(fmt.Errorf("qemu-guest-agent cannot start the loader: %w\nAdopt the domain with --no-guest-agent, which gives you a line to run in its console", err))
		}
	}()
	return openShell(ctx, d)
}

// unlessConfined ends a script that runs in SELinux's domain for qemu-guest-agent, where it could not open the channel.
const unlessConfined = `if grep -qs virt_qemu_ga_t /proc/self/attr/current && grep -qs 1 /sys/fs/selinux/enforce; then
	echo "SELinux confines what it runs" >&2; exit 1; fi; `

func startLoader(ctx context.Context, d virt.Domain) error {
	if err := d.AwaitGuestAgent(ctx); err != nil {
		return err
	}
	exec, err := d.GuestExec(ctx, unlessConfined+loader)
	if err == nil && exec.Status != 0 {
		return fmt.Errorf("exit status %d: %s", exec.Status, clip(strings.TrimSpace(string(exec.Stderr))))
	}
	return err
}

// shell is the loader's root shell.
type shell struct {
	net.Conn
	lines *bufio.Scanner
}

// openShell waits for the loader. It sends one line on each connection, so that no second one is left unread.
func openShell(ctx context.Context, d virt.Domain) (*shell, error) {
	for ; ctx.Err() == nil; time.Sleep(hangUpGap) {
		slog.Debug("waiting for the loader's shell", "domain", d.Name)
		conn, err := d.Dial(context.WithoutCancel(ctx))
		if err != nil {
			return nil, err
		}
		s := &shell{conn, bufio.NewScanner(conn)}
		round, cancel := context.WithTimeout(ctx, greetingRound)
		err = s.run(round, "true", nil)
		if cancel(); err == nil {
			return s, nil
		}
		conn.Close()
	}
	return nil, context.Cause(ctx)
}

// run runs a line of commands, which may read all of input.
func (s *shell) run(ctx context.Context, commands string, input io.Reader) error {
	defer context.AfterFunc(ctx, func() { s.Close() })()
	mark := host.Digest(time.Now())
	fmt.Fprintf(s, "echo %[1]s reading; (set -e; %[2]s); echo %[1]s $?\n", mark, commands)
	var output host.Tail
	for s.lines.Scan() {
		switch status, marked := strings.CutPrefix(s.lines.Text(), mark+" "); {
		case !marked:
			fmt.Fprintln(&output, s.lines.Text())
		case status == "0":
			return nil
		case status != "reading":
			return fmt.Errorf("exit status %s\n%s", clip(status), &output)
		case input != nil:
			go func() { _, _ = io.Copy(s, input) }() // a failure shows as the command's
		}
	}
	return errors.Join(errors.New("the guest's shell stopped answering"), ctx.Err())
}

const prepareUser = `PATH=$PATH:/usr/sbin:/sbin; id lab >/dev/null 2>&1 || useradd --create-home --shell /bin/bash lab; ` +
	`[ "$(echo ~lab)" = ` + Home + ` ] && [ "$(id -u lab)" != 0 ] || { echo "the user lab must not be root, and must live in ` + Home + `"; exit 1; }; ` +
	`[ -d ` + Work + ` ] || install -d -o lab -g "$(id -g lab)" ` + Work + `; install -d ` + wire.Programs + ` ` + wire.Programs + `/bin`

// loadAgent sends this program through the loader, and has it take the shell's place.
func loadAgent(ctx context.Context, d virt.Domain) (*Guest, error) {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	s, err := openShell(ctx, d)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	self, err := os.Open(host.Self)
	if err != nil {
		return nil, err
	}
	defer self.Close()
	info, err := self.Stat()
	if err != nil {
		return nil, err
	}
	if err := s.run(ctx, prepareUser, nil); err != nil {
		return nil, fmt.Errorf("preparing the user %s: %w", User, err)
	}
	if err := s.run(ctx, fmt.Sprintf("head -c %d >%[2]s; chmod 755 %[2]s; %[2]s agent %[3]s", info.Size(), Binary, checkFlag), self); err != nil {
		return nil, fmt.Errorf("installing the agent, which needs Linux 5.6 or later on the host's kind of processor: %w", err)
	}
	fmt.Fprintf(s, "echo; exec %s agent </dev/null >/dev/null 2>&1\n", Binary)
	defer context.AfterFunc(ctx, func() { s.Close() })()
	s.lines.Scan() // hanging up before the shell has read that line could drop it
	s.Close()
	return greet(ctx, d.Dial, 2*wire.Silence)
}
