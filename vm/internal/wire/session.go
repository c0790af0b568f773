package wire

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// The handshake's lines. Each is followed by the host's nonce.
const (
	hello = "termarium-hello "
	here  = "termarium-here "
	start = "termarium-start "
	ready = "termarium-ready "
)

// Silence is how long the agent may leave a ping unanswered. It suits an emulated guest on a busy host.
const Silence = 30 * time.Second

// A greeting sent before the agent listens may be lost, so it is repeated. The pause grows because a guest that is
// still booting reads none of them.
const firstRepeat, lastRepeat = 50 * time.Millisecond, time.Second

type buffered struct {
	*bufio.Reader
	io.WriteCloser
}

func config(keepAlive bool) *yamux.Config {
	c := yamux.DefaultConfig()
	c.LogOutput = io.Discard
	c.EnableKeepAlive = keepAlive
	c.KeepAliveInterval = 2 * time.Second
	c.ConnectionWriteTimeout = Silence
	c.StreamCloseTimeout = 0 // a half-closed stream may stay so
	c.StreamOpenTimeout = 0
	return c
}

// Connect greets the agent and starts the host's side of a session. A channel can replay bytes of an earlier session,
// so everything before the answer to this call's nonce is dropped. On failure conn is closed.
func Connect(ctx context.Context, conn io.ReadWriteCloser) (*yamux.Session, error) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	r := bufio.NewReaderSize(conn, 64<<10)
	err := greet(r, conn, rand.Text())
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return yamux.Client(buffered{r, conn}, config(true))
}

func greet(r *bufio.Reader, conn io.WriteCloser, nonce string) error {
	answered := make(chan struct{})
	var repeating sync.WaitGroup
	repeating.Go(func() {
		for pause := firstRepeat; ; pause = min(2*pause, lastRepeat) {
			if _, err := fmt.Fprintf(conn, "\n%s%s\n", hello, nonce); err != nil {
				return
			}
			select {
			case <-answered:
				return
			case <-time.After(pause):
			}
		}
	})
	err := skipTo(r, here+nonce)
	close(answered)
	if err != nil {
		return err
	}
	repeating.Wait()
	if _, err := fmt.Fprintf(conn, "%s%s\n", start, nonce); err != nil {
		return err
	}
	return skipTo(r, ready+nonce)
}

func skipTo(r *bufio.Reader, want string) error {
	for {
		line, err := readLine(r)
		if err != nil || string(line) == want {
			return err
		}
	}
}

func readLine(r *bufio.Reader) ([]byte, error) {
	line, err := r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, nil
	}
	return bytes.TrimSuffix(line, []byte("\n")), err
}

// Accept answers a host's greeting and starts the agent's side of a session.
func Accept(conn io.ReadWriteCloser) (*yamux.Session, error) {
	r := bufio.NewReaderSize(conn, 64<<10)
	for {
		line, err := readLine(r)
		if err != nil {
			return nil, err
		}
		if nonce, ok := bytes.CutPrefix(line, []byte(hello)); ok {
			if _, err := fmt.Fprintf(conn, "\n%s%s\n", here, nonce); err != nil {
				return nil, err
			}
		} else if nonce, ok := bytes.CutPrefix(line, []byte(start)); ok {
			if _, err := fmt.Fprintf(conn, "%s%s\n", ready, nonce); err != nil {
				return nil, err
			}
			return yamux.Server(buffered{r, conn}, config(false))
		}
	}
}
