package stage

import (
	"cmp"
	"context"
	"io"
	"strings"
	"sync"
	"time"
)

// Finish copies a process's output and returns its exit status. The output normally ends with the exit, but never does if
// the process left something running that holds it, so it gets only that much longer.
func (p *Process) Finish(ctx context.Context, output io.Writer, linger time.Duration) (int, error) {
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(output, p) // a failed write is noted by the file, and a failed read by Wait
	}()
	status, err := p.Wait(ctx)
	if err != nil {
		return 0, err
	}
	select {
	case <-copied:
	case <-time.After(linger):
	}
	return status, nil
}

// TailBytes is how much a Tail keeps.
const TailBytes = 64 << 10

// Tail keeps the end of a command's output.
type Tail struct {
	mu      sync.Mutex
	data    []byte
	written int
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += len(p)
	t.data = append(t.data, p...)
	if len(t.data) > 2*TailBytes {
		t.data = t.data[:copy(t.data, t.data[len(t.data)-TailBytes:])]
	}
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data[max(0, len(t.data)-TailBytes):])
}

// Cut reports whether the start of the output is gone.
func (t *Tail) Cut() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written > TailBytes
}

// LastLines returns as much of the end as suits an error.
func (t *Tail) LastLines() string {
	const most = 500
	text := strings.TrimSpace(t.String())
	return cmp.Or(text[max(0, len(text)-most):], "it printed nothing")
}
