package selftest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/vm"
)

// port is one that a service of an adopted guest is unlikely to have.
const port = 18_080

func checkPort(t *trial) {
	require.NoError(t, t.guest.Forward(t.ctx, port, func(c net.Conn) {
		defer c.Close()
		if req, err := http.ReadRequest(bufio.NewReader(c)); err == nil {
			fmt.Fprint(c, "HTTP/1.0 200 OK\r\n\r\n", strings.Repeat(req.URL.Path, 500_000))
		}
	}))
	assert.Equal(t, "1000000", t.sh(fmt.Sprintf(`bash -c 'exec 3<>/dev/tcp/127.0.0.1/%d; printf "GET /a HTTP/1.0\r\n\r\n" >&3; tail -n 1 <&3 | wc -c'`, port)))
}

func checkRelays(t *trial) {
	t.guest.OnRelay(func(r *vm.Relay) {
		got, _ := io.ReadAll(r) // the answer follows the client's half-close
		fmt.Fprintf(r, "%s: %s", r.Name, got)
	})
	assert.Equal(t, "lab: ping", t.sh("echo ping | env -i "+vm.Binary+" relay lab"))

	relays := make(chan *vm.Relay, 1)
	t.guest.OnRelay(func(r *vm.Relay) {
		relays <- r
		<-t.ctx.Done()
	})
	p := t.start(0, "mkfifo in; termarium relay lab 0<>in >out & echo $! $$; wait")
	var r *vm.Relay
	select {
	case r = <-relays:
	case <-t.ctx.Done():
		require.FailNow(t, "no relay reached the host")
	}
	assert.Equal(t, fmt.Sprint(r.PID, r.Parent), t.line(bufio.NewReader(p)))
	fmt.Fprint(r, "delivered")
	require.NoError(t, r.Flush(t.ctx))
	assert.Equal(t, "delivered", t.sh(fmt.Sprint("cat out; kill -9 ", r.PID)))
	<-r.Done()
	fmt.Fprint(r, "too late")
	require.Error(t, r.Flush(t.ctx))
	rest, err := io.ReadAll(r)
	require.NoError(t, err)
	assert.Empty(t, rest)
}

func checkDrain(t *trial) {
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
		require.NoError(t, t.guest.Drain(t.ctx))
		mu.Lock()
		defer mu.Unlock()
		defer func() { seen = nil }()
		return seen
	}
	require.NoError(t, t.guest.Forward(t.ctx, port, func(c net.Conn) {
		defer c.Close()
		record(c)
	}))
	t.sh(fmt.Sprintf("bash -c 'seq 3 >/dev/tcp/127.0.0.1/%d'", port))
	assert.Equal(t, []string{"1", "2", "3"}, drained())

	t.guest.OnRelay(func(r *vm.Relay) {
		fmt.Fprintln(r, "up")
		record(r)
		<-r.Done()
		record(strings.NewReader("exit"))
	})
	p := t.start(0, "mkfifo in; exec termarium relay lab 0<>in")
	require.Equal(t, "up", t.line(bufio.NewReader(p)))
	t.sh("seq 3 >in")
	assert.Equal(t, []string{"1", "2", "3"}, drained())
	require.NoError(t, p.Kill(t.ctx))
	assert.Equal(t, []string{"exit"}, drained())
}
