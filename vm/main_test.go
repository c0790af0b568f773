package vm

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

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
	"runner": doomedRunner,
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

const (
	daemon   = `(setsid env -i sh -c 'trap "" HUP TERM; echo up; exec sleep 1000' &)`
	sleepers = `cat /proc/[0-9]*/comm 2>/dev/null | grep -c '^sleep$' || true`
)

// leaveDaemon starts a process that sheds its parent, session and environment, and waits until its parent has exited.
func leaveDaemon(t testing.TB, g *Guest) *Process {
	p := start(t, g, 24, daemon+"; read go; exit 3")
	require.Equal(t, "up", line(t, bufio.NewReader(p)))
	fmt.Fprintln(p)
	status, err := p.Wait(t.Context())
	require.NoError(t, err)
	require.Equal(t, 3, status)
	return p
}

func awaitSleepers(t testing.TB, g *Guest, want int) {
	t.Helper()
	sh(t, g, fmt.Sprintf(`for i in $(seq 200); do [ "$(%s)" = %d ] && exit; sleep 0.05; done; exit 1`, sleepers, want))
}

// conformance is what every back end must do. Each case starts from a restore.
var conformance = map[string]func(t *testing.T, m Machine, g *Guest){
	"nothing of one repetition is left in the next": func(t *testing.T, m Machine, g *Guest) {
		const places = "~/file /tmp/file /var/tmp/file /dev/shm/file"
		sh(t, g, "touch "+places+"; mkdir -p ~/locked/in; touch ~/locked/in/file; chmod 0 ~/locked/in ~/locked")
		leaveDaemon(t, g)
		awaitSleepers(t, g, 1)
		require.NoError(t, g.SetLabel(t.Context(), "first"))
		next := restore(t, m)
		assert.Empty(t, sh(t, next, "ls -d ~/locked "+places+" 2>/dev/null; ls -A ~/work"))
		assert.Equal(t, "0", sh(t, next, sleepers))
		label, err := next.Label(t.Context())
		require.NoError(t, err)
		assert.Empty(t, label)
		<-g.Lost()
		require.ErrorIs(t, g.StopUser(t.Context()), ErrLost)
	},
	"links and empty folders are the user's own": func(t *testing.T, _ Machine, g *Guest) {
		require.NoError(t, g.MkdirAll(t.Context(), "~/a/empty"))
		require.NoError(t, g.WriteFile(t.Context(), "~/b/link", nil, 0o644))
		require.NoError(t, g.Symlink(t.Context(), "~/../nowhere/", "~/b/link"))
		require.NoError(t, g.Symlink(t.Context(), "self", "~/c/self"))
		assert.Equal(t, "a/empty d \nb/link l ~/../nowhere/\nc/self l self",
			sh(t, g, `cd; find a b c -mindepth 1 -user "$(id -u)" -printf '%p %y %l\n'`))
	},
	"the clock is right and random bytes differ": func(t *testing.T, m Machine, g *Guest) {
		const random = "od -An -N16 -tx1 /dev/urandom"
		first := sh(t, g, random)
		g = restore(t, m)
		assert.NotEqual(t, first, sh(t, g, random))
		offset, uncertainty, err := g.Clock(t.Context())
		require.NoError(t, err)
		assert.Less(t, offset.Abs(), uncertainty+2*time.Second)
	},
	"the user and the programs": func(t *testing.T, _ Machine, g *Guest) {
		assert.Equal(t, "lab /home/lab/work /home/lab", sh(t, g, `[ $(id -u) != 0 ] && echo $(id -un) $PWD ~lab >/dev/stdout`))
		assert.Equal(t, "hello", sh(t, g, "/opt/termarium/greeter/link && ! touch /opt/termarium/greeter/x /usr/x 2>/dev/null"))
		assert.Equal(t, "127.0.0.1", sh(t, g, `git init -q . && test -s /etc/ssl/certs/ca-certificates.crt &&
			python3 -c 'import socket; print(socket.gethostbyname("localhost"))'`))
		assert.Equal(t, "lo:", sh(t, g, `awk 'NR > 2 && $1 ~ /^(lo|e)/ {print $1}' /proc/net/dev`))
		_, err := g.Start(t.Context(), Command{Args: []string{"hello"}})
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, `no program "hello" in PATH`)
		_, err = g.Start(t.Context(), Command{Args: []string{"hello"}, Env: []string{"PATH=" + ProgramDir("greeter")}})
		require.NoError(t, err)
	},
	"files": func(t *testing.T, _ Machine, g *Guest) {
		data := make([]byte, 1<<20+1)
		rand.Read(data)
		require.NoError(t, g.WriteFile(t.Context(), "~/a b/c", data, 0o750))
		assert.Equal(t, "lab 755\nlab 750", sh(t, g, "mkfifo fifo; stat -c '%U %a' ~/a*b ~/a*b/c"))
		got, err := g.ReadFile(t.Context(), "../a b/c")
		require.NoError(t, err)
		assert.True(t, bytes.Equal(data, got))
		_, err = g.ReadFile(t.Context(), "missing")
		require.ErrorIs(t, err, fs.ErrNotExist)
		_, err = g.ReadFile(t.Context(), "fifo")
		require.ErrorContains(t, err, "not a regular file")
		require.Error(t, g.WriteFile(t.Context(), "fifo", data, 0o600))
		require.Error(t, g.WriteFile(t.Context(), "/etc/new", data, 0o600))
	},
	"a terminal": func(t *testing.T, _ Machine, g *Guest) {
		p := start(t, g, 30, `stty -echo; stty size </dev/tty; read word; echo "got $word $TERM"; exec sleep 1000`)
		r := bufio.NewReader(p)
		assert.Equal(t, "30 100", line(t, r))
		fmt.Fprint(p, "日本\r")
		assert.Equal(t, "got 日本 xterm-256color", line(t, r))
		require.NoError(t, p.Signal(t.Context(), syscall.SIGTERM))
		status, err := p.Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 128+15, status)
		_, err = r.ReadByte()
		assert.Equal(t, io.EOF, err)
	},
	"Kill ends a command's daemons and no others": func(t *testing.T, _ Machine, g *Guest) {
		first := leaveDaemon(t, g)
		leaveDaemon(t, g)
		awaitSleepers(t, g, 2)
		require.NoError(t, first.Kill(t.Context()))
		awaitSleepers(t, g, 1)
		require.NoError(t, g.StopUser(t.Context()))
		awaitSleepers(t, g, 0)
	},
	"the agent outlives a careless subject": func(t *testing.T, _ Machine, g *Guest) {
		require.NoError(t, g.SetLabel(t.Context(), "mine"))
		g.OnRelay(func(r *Relay) { fmt.Fprint(r, "still here") })
		sh(t, g, `[ $(id -un) = lab ] && [ $HOME = /home/lab ] || exit 1
			exec 2>/dev/null; rm -rf ~ /tmp/*; kill -9 -1; for s in TERM INT QUIT STOP KILL; do kill -s $s $PPID; done; mkdir ~/work`)
		assert.Equal(t, "still here", sh(t, g, "termarium relay x"))
		label, err := g.Label(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "mine", label)
	},
	"a forwarded port": func(t *testing.T, _ Machine, g *Guest) {
		require.NoError(t, g.Forward(t.Context(), 8080, func(c net.Conn) {
			defer c.Close()
			if req, err := http.ReadRequest(bufio.NewReader(c)); err == nil {
				fmt.Fprint(c, "HTTP/1.0 200 OK\r\n\r\n", strings.Repeat(req.URL.Path, 500_000))
			}
		}))
		assert.Equal(t, "1000000", sh(t, g, `bash -c 'exec 3<>/dev/tcp/127.0.0.1/8080; printf "GET /a HTTP/1.0\r\n\r\n" >&3; tail -n 1 <&3 | wc -c'`))
	},
	"relays":     testRelays,
	"Drain":      testDrain,
	"collection": testCollection,
	"Recover finds the files and the label": func(t *testing.T, m Machine, g *Guest) {
		require.NoError(t, g.SetLabel(t.Context(), "run 1"))
		start(t, g, 24, "yes") // leaves the channel in mid-stream
		sh(t, g, "echo kept > log")
		g, err := m.Recover(t.Context())
		require.NoError(t, err)
		label, err := g.Label(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "run 1", label)
		assert.Equal(t, "kept", sh(t, g, "cat log"))
	},
}

func conform(t *testing.T, m Machine) {
	for name, test := range conformance {
		t.Run(name, func(t *testing.T) { test(t, m, restore(t, m)) })
	}
}

func testRelays(t *testing.T, _ Machine, g *Guest) {
	g.OnRelay(func(r *Relay) {
		got, _ := io.ReadAll(r) // the answer follows the client's half-close
		fmt.Fprintf(r, "%s: %s", r.Name, got)
	})
	assert.Equal(t, "lab: ping", sh(t, g, "echo ping | env -i "+Binary+" relay lab"))
	assert.Equal(t, "tap: from the guest", sh(t, g, "termarium dial tap"))

	relays := make(chan *Relay)
	g.OnRelay(func(r *Relay) {
		relays <- r
		<-t.Context().Done()
	})
	p := start(t, g, 0, "mkfifo in; termarium relay lab 0<>in >out & echo $! $$; wait")
	r := <-relays
	assert.Equal(t, fmt.Sprint(r.PID, r.Parent), line(t, bufio.NewReader(p)))
	fmt.Fprint(r, "delivered")
	require.NoError(t, r.Flush(t.Context()))
	assert.Equal(t, "delivered", sh(t, g, fmt.Sprint("cat out; kill -9 ", r.PID)))
	<-r.Done()
	fmt.Fprint(r, "too late")
	require.Error(t, r.Flush(t.Context()))
	rest, err := io.ReadAll(r)
	require.NoError(t, err)
	assert.Empty(t, rest)
}

func testDrain(t *testing.T, _ Machine, g *Guest) {
	var mu sync.Mutex
	var seen []string
	record := func(r io.Reader) {
		for lines := bufio.NewScanner(r); lines.Scan(); {
			time.Sleep(20 * time.Millisecond) // a slow instrument
			mu.Lock()
			seen = append(seen, lines.Text())
			mu.Unlock()
		}
	}
	drained := func() []string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.NoError(t, g.Drain(ctx))
		mu.Lock()
		defer mu.Unlock()
		defer func() { seen = nil }()
		return seen
	}
	require.NoError(t, g.Forward(t.Context(), 8080, func(c net.Conn) {
		defer c.Close()
		record(c)
	}))
	sh(t, g, "bash -c 'seq 3 >/dev/tcp/127.0.0.1/8080'")
	assert.Equal(t, []string{"1", "2", "3"}, drained())

	g.OnRelay(func(r *Relay) {
		fmt.Fprintln(r, "up")
		record(r)
		<-r.Done()
		record(strings.NewReader("exit"))
	})
	p := start(t, g, 0, "mkfifo in; exec termarium relay lab 0<>in")
	require.Equal(t, "up", line(t, bufio.NewReader(p)))
	sh(t, g, "seq 3 >in")
	assert.Equal(t, []string{"1", "2", "3"}, drained())
	require.NoError(t, p.Kill(t.Context()))
	assert.Equal(t, []string{"exit"}, drained())
}

func testCollection(t *testing.T, m Machine, g *Guest) {
	sh(t, g, `cd; mkdir -p logs/deep/er whole/sub locked real db
		echo a >logs/deep/er/a.jsonl; echo b >logs/b.txt; : >empty; echo w >whole/sub/w; echo s >real/secret
		for f in db/x.sqlite db/x.sqlite-wal db/x.sqlite-shm db/other app.log.1 app.log.2.gz app.log-20260101 app.logger; do echo x >$f; done
		mkdir odd; echo n >'odd/new
line'; echo n >"$(printf 'odd/\377')"; mkfifo odd/fifo; ln -s /etc/passwd odd/link; ln -s real linked
		echo l >locked/log; chmod 0 locked; truncate -s 10G huge`)
	want := map[string]Status{
		"~/logs/**/*.jsonl": Collected, "~/whole": Collected, "~/db/*.sqlite": Collected, "~/app.log": Collected,
		"~/empty": Empty, "~/none": Absent, "~/none/**": Absent, "~/odd/**": Skipped, "~/linked/secret": Skipped,
		"~/linked/**": Skipped, "~/huge": Truncated, "~/locked/**": Failed,
	}
	files := []string{
		"logs/deep/er/a.jsonl", "whole/sub/w", "db/x.sqlite", "db/x.sqlite-wal", "db/x.sqlite-shm", "app.log.1",
		"app.log.2.gz", "app.log-20260101", "empty", "odd/new%0Aline", "odd/%FF", "huge",
	}
	if m.Info().Backend == "libvirt" { // where the agent is root
		want["~/locked/**"], files = Collected, append(files, "locked/log")
	}
	var patterns, saved []string
	for p := range want {
		patterns = append(patterns, p)
	}
	var total int64
	c, err := g.Collect(t.Context(), patterns, 1<<20, func(path string, r io.Reader) error {
		n, err := io.Copy(io.Discard, r)
		saved, total = append(saved, strings.TrimPrefix(path, "home/lab/")), total+n
		return err
	})
	require.NoError(t, err)
	assert.ElementsMatch(t, files, saved)
	assert.EqualValues(t, 1<<20, total)
	assert.Equal(t, total, c.Bytes)
	for _, p := range c.Patterns {
		assert.Equal(t, want[p.Pattern], p.Status, p.Pattern)
	}

	_, err = g.Collect(t.Context(), []string{"~/huge"}, 1<<20, func(string, io.Reader) error { return syscall.ENOSPC })
	require.ErrorIs(t, err, syscall.ENOSPC)
	assert.Equal(t, "alive", sh(t, g, "echo alive"))
}
