package lab

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/plans"
)

const twoRevisions = `
servers:
  lab:
    transport: %s
    era: %s
    revisions:
      A:
        - {name: note, description: Keeps a note., result: kept}
        - {name: old}
      B:
        - name: note
          description: Stores a note.
          schema: {type: object, properties: {text: {type: string}}}
        - {name: broken, fails: true, result: no luck}
  own: {command: [cat]}
`

// rig is a lab with its timeline.
type rig struct {
	*Lab
	t   *testing.T
	url string

	mu     sync.Mutex
	events []event.Body
	pids   int
}

func newRig(t *testing.T, plan string) *rig {
	t.Helper()
	node, err := yamlfile.Parse("plan.yaml", []byte(plan))
	require.NoError(t, err)
	var serving plans.Serving
	require.NoError(t, yamlfile.Decode(node, &serving, nil))
	r := &rig{t: t}
	r.Lab = New(serving, nil, func(body event.Body) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, body)
	})
	web := httptest.NewServer(r.Handler())
	r.url = web.URL
	t.Cleanup(func() {
		require.NoError(t, r.Close())
		web.Close()
	})
	return r
}

func standard(t *testing.T, transport, era string) *rig {
	t.Helper()
	return newRig(t, fmt.Sprintf(twoRevisions, transport, era))
}

func flushed(context.Context) error { return nil }

// relay returns the client's end of a new stdio connection.
func (r *rig) relay(server string, flush func(context.Context) error) net.Conn {
	client, host := net.Pipe()
	r.pids++
	go r.Serve(Conn{Server: server, PID: 100 + r.pids, Parent: 7, Stream: host, Flush: flush, Status: func(context.Context) (int, error) { return 0, nil }})
	return client
}

// client connects the SDK's own client. It subscribes if it is given a channel for the notifications.
func (r *rig) client(changed chan struct{}) *mcp.ClientSession {
	r.t.Helper()
	var options mcp.ClientOptions
	if changed != nil {
		options.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }
	}
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: r.url + "/mcp/lab", MaxRetries: -1}
	if r.servers["lab"].plan.Transport == "stdio" {
		pipe := r.relay("lab", flushed)
		transport = &mcp.IOTransport{Reader: pipe, Writer: pipe}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "tester"}, &options).Connect(r.t.Context(), transport, nil)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = session.Close() })
	return session
}

func (r *rig) change(to, signal string) {
	r.t.Helper()
	require.NoError(r.t, r.Change(r.t.Context(), plans.Change{To: to, Signal: signal}))
}

func all[T event.Body](r *rig) []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	var found []T
	for _, body := range r.events {
		if b, ok := body.(T); ok {
			found = append(found, b)
		}
	}
	return found
}

// await returns the events of a type once there are n.
func await[T event.Body](r *rig, n int) []T {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return len(all[T](r)) >= n }, 20*time.Second, time.Millisecond)
	found := all[T](r)
	require.Len(r.t, found, n)
	return found
}

// wire speaks to the server line by line.
type wire struct {
	t *testing.T
	net.Conn
	lines chan string
}

func (r *rig) wire(flush func(context.Context) error) wire {
	w := wire{r.t, r.relay("lab", flush), make(chan string, 16)}
	go func() {
		defer close(w.lines)
		for lines := bufio.NewScanner(w); lines.Scan(); {
			w.lines <- lines.Text()
		}
	}()
	return w
}

func (w wire) ask(line string) string {
	w.t.Helper()
	_, err := fmt.Fprintln(w, line)
	require.NoError(w.t, err)
	return <-w.lines
}
