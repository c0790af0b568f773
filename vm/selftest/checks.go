package selftest

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/vm"
)

var checks = []struct {
	name string
	do   func(*trial)
}{
	{"nothing of one repetition is left in the next", checkRestore},
	{"the clock is right and random bytes differ", checkClockAndRandom},
	{"the user, and what it may change", checkUser},
	{"a client can start a sandbox of its own", checkNesting},
	{"files", checkFiles},
	{"links and empty folders are the user's own", checkLinks},
	{"a terminal", checkTerminal},
	{"killing a command ends its daemons and no others", checkKill},
	{"the agent outlives a careless subject", checkCarelessSubject},
	{"a forwarded port", checkPort},
	{"relays", checkRelays},
	{"instruments get all that was sent", checkDrain},
	{"collection", checkCollection},
	{"recovery finds the files and the label", checkRecovery},
}

func checkRestore(t *trial) {
	const places = "~/left /tmp/left /var/tmp/left /dev/shm/left ~/work/left"
	t.sh("touch " + places + "; mkdir -p ~/locked/in; touch ~/locked/in/file; chmod 0 ~/locked/in ~/locked")
	t.leaveDaemon()
	t.awaitDaemons(1)
	require.NoError(t, t.guest.SetLabel(t.ctx, ownLabel))
	first := t.guest
	t.restore()
	assert.Empty(t, t.sh("ls -d ~/locked "+places+" 2>/dev/null; true"))
	assert.Equal(t, "0", t.sh(countDaemons))
	assert.Empty(t, t.label())
	require.ErrorIs(t, first.StopUser(t.ctx), vm.ErrLost)
}

func checkClockAndRandom(t *trial) {
	const random = "od -An -N16 -tx1 /dev/urandom"
	first := t.sh(random)
	t.restore()
	assert.NotEqual(t, first, t.sh(random))
	offset, uncertainty, err := t.guest.Clock(t.ctx)
	require.NoError(t, err)
	assert.Less(t, offset.Abs(), uncertainty+2*time.Second)
}

func checkUser(t *trial) {
	assert.Equal(t, "lab /home/lab/work /home/lab", t.sh(`[ $(id -u) != 0 ] && echo $(id -un) $PWD ~lab >/dev/stdout`))
	assert.Empty(t, t.sh("for f in "+vm.Binary+" /usr /etc; do if [ -w $f ]; then echo $f; fi; done"), "the user may write these")
	assert.Empty(t, t.sh("find -L /etc/ssl/certs/ -maxdepth 1 -type l | head -n 3"), "links to certificates dangle")
	assert.Contains(t, t.sh("getent hosts localhost"), "localhost")
	if !t.machine.Info().Network {
		assert.Equal(t, "lo:", t.sh(`awk 'NR > 2 && ($1 == "lo:" || $2 > 0) {print $1}' /proc/net/dev`), "interfaces that have received something")
	}
	_, err := t.guest.Start(t.ctx, vm.Command{Args: []string{"no-such-program"}})
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func checkNesting(t *trial) {
	problem, err := t.guest.ProbeNesting(t.ctx, nil)
	require.NoError(t, err)
	if problem != "" {
		t.Errorf("%s", problem)
	}
}

func checkFiles(t *trial) {
	g, data := t.guest, make([]byte, 1<<20+1)
	rand.Read(data)
	require.NoError(t, g.WriteFile(t.ctx, "~/a b/c", data, 0o750))
	assert.Equal(t, "lab 755\nlab 750", t.sh("mkfifo fifo; stat -c '%U %a' ~/'a b' ~/'a b/c'"))
	got, err := g.ReadFile(t.ctx, "../a b/c")
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, got))
	_, err = g.ReadFile(t.ctx, "missing")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = g.ReadFile(t.ctx, "fifo")
	require.ErrorContains(t, err, "not a regular file")
	require.Error(t, g.WriteFile(t.ctx, "fifo", data, 0o600))
	require.Error(t, g.WriteFile(t.ctx, "/etc/new", data, 0o600))
}

func checkLinks(t *trial) {
	require.NoError(t, t.guest.MkdirAll(t.ctx, "~/a/empty"))
	require.NoError(t, t.guest.WriteFile(t.ctx, "~/b/link", nil, 0o644))
	require.NoError(t, t.guest.Symlink(t.ctx, "~/../nowhere/", "~/b/link"))
	require.NoError(t, t.guest.Symlink(t.ctx, "self", "~/c/self"))
	assert.Equal(t, "a/empty d \nb/link l ~/../nowhere/\nc/self l self", t.sh(`cd; find a b c -mindepth 1 -user "$(id -u)" -printf '%p %y %l\n'`))
}

func checkTerminal(t *trial) {
	p := t.start(30, `stty -echo; stty size </dev/tty; read word; echo "got $word $TERM"; exec sleep 1000`)
	r := bufio.NewReader(p)
	assert.Equal(t, "30 100", t.line(r))
	fmt.Fprint(p, "日本\r")
	assert.Equal(t, "got 日本 xterm-256color", t.line(r))
	require.NoError(t, p.Signal(t.ctx, syscall.SIGTERM))
	assert.Equal(t, 128+15, t.wait(p))
	_, err := r.ReadByte()
	assert.Equal(t, io.EOF, err)
}

func checkKill(t *trial) {
	first := t.leaveDaemon()
	t.leaveDaemon()
	t.awaitDaemons(2)
	require.NoError(t, first.Kill(t.ctx))
	t.awaitDaemons(1)
	require.NoError(t, t.guest.StopUser(t.ctx))
	t.awaitDaemons(0)
}

func checkCarelessSubject(t *trial) {
	require.NoError(t, t.guest.SetLabel(t.ctx, ownLabel))
	t.guest.OnRelay(func(r *vm.Relay) { fmt.Fprint(r, "still here") })
	t.sh(`[ $(id -un) = lab ] && [ $HOME = /home/lab ] || exit 1
		exec 2>/dev/null; rm -rf ~ /tmp/*; kill -9 -1; for s in TERM INT QUIT STOP KILL; do kill -s $s $PPID; done; mkdir ~/work`)
	assert.Equal(t, "still here", t.sh("termarium relay x"))
	assert.Equal(t, ownLabel, t.label())
}

func checkCollection(t *trial) {
	t.sh(`cd; mkdir -p logs/deep/er whole/sub locked real db
		echo a >logs/deep/er/a.jsonl; echo b >logs/b.txt; : >empty; echo w >whole/sub/w; echo s >real/secret
		for f in db/x.sqlite db/x.sqlite-wal db/x.sqlite-shm db/other app.log.1 app.log.2.gz app.log-20260101 app.logger; do echo x >$f; done
		mkdir odd; echo n >'odd/new
line'; echo n >"$(printf 'odd/\377')"; mkfifo odd/fifo; ln -s /etc/passwd odd/link; ln -s real linked
		echo l >locked/log; chmod 0 locked; truncate -s 10G huge`)
	want := map[string]vm.Status{
		"~/logs/**/*.jsonl": vm.Collected, "~/whole": vm.Collected, "~/db/*.sqlite": vm.Collected, "~/app.log": vm.Collected,
		"~/empty": vm.Empty, "~/none": vm.Absent, "~/none/**": vm.Absent, "~/odd/**": vm.Skipped, "~/linked/secret": vm.Skipped,
		"~/linked/**": vm.Skipped, "~/huge": vm.Truncated, "~/locked/**": vm.Failed,
	}
	files := []string{
		"logs/deep/er/a.jsonl", "whole/sub/w", "db/x.sqlite", "db/x.sqlite-wal", "db/x.sqlite-shm", "app.log.1",
		"app.log.2.gz", "app.log-20260101", "empty", "odd/new%0Aline", "odd/%FF", "huge",
	}
	if t.machine.Info().Backend == "libvirt" { // where the agent is root
		want["~/locked/**"] = vm.Collected
		files = append(files, "locked/log")
	}
	var saved []string
	var total int64
	c, err := t.guest.Collect(t.ctx, slices.Collect(maps.Keys(want)), 1<<20, func(path string, r io.Reader) error {
		n, err := io.Copy(io.Discard, r)
		saved = append(saved, strings.TrimPrefix(path, "home/lab/"))
		total += n
		return err
	})
	require.NoError(t, err)
	assert.ElementsMatch(t, files, saved)
	assert.EqualValues(t, 1<<20, total)
	assert.Equal(t, total, c.Bytes)
	for _, p := range c.Patterns {
		assert.Equal(t, want[p.Pattern], p.Status, p.Pattern)
	}

	_, err = t.guest.Collect(t.ctx, []string{"~/huge"}, 1<<20, func(string, io.Reader) error { return syscall.ENOSPC })
	require.ErrorIs(t, err, syscall.ENOSPC)
	assert.Equal(t, "alive", t.sh("echo alive"))
}

func checkRecovery(t *trial) {
	require.NoError(t, t.guest.SetLabel(t.ctx, ownLabel))
	t.start(24, "yes") // leaves the channel in mid-stream
	t.sh("echo kept > log")
	t.use(t.machine.Recover(t.ctx))
	assert.Equal(t, ownLabel, t.label())
	assert.Equal(t, "kept", t.sh("cat log"))
}
