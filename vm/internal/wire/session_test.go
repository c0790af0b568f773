package wire

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stale is a channel that first replays the bytes of an earlier session.
type stale struct {
	io.Reader
	io.WriteCloser
}

func TestHandshakeDropsStaleBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, guest := net.Pipe()
		junk := strings.Repeat("\x00\x01", 100_000) + "\n" + here + "OLD\n" + ready + "OLD\nhalf a line"
		go func() {
			_, _ = io.CopyN(io.Discard, guest, 20) // the first greeting is torn
			mux, err := Accept(guest)
			if assert.NoError(t, err) {
				stream, _ := mux.Open()
				fmt.Fprint(stream, "fresh")
				stream.Close()
			}
		}()
		mux, err := Connect(t.Context(), stale{io.MultiReader(strings.NewReader(junk), host), host})
		require.NoError(t, err)
		defer mux.Close()
		stream, err := mux.Accept()
		require.NoError(t, err)
		got, err := io.ReadAll(stream)
		require.NoError(t, err)
		assert.Equal(t, "fresh", string(got))
	})
}

func TestConnectGivesUpOnASilentGuest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, _ := net.Pipe()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := Connect(ctx, host)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestAnOversizeMessageIsRefusedUnread(t *testing.T) {
	require.ErrorContains(t, Receive(strings.NewReader("\xff\xff\xff\xff"), new(Reply)), "over the limit")
}
