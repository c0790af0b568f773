package steps

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/gate"
)

// call does the step that calls a server's tool with no client. The server's traffic makes the events.
func (s *Steps) call(ctx context.Context, step *plans.Step) error {
	call := step.Call
	process, err := s.Stage.StartServer(ctx, call.Server)
	if err != nil {
		return err
	}
	defer process.Close()
	limit := s.Scale.Of(cmp.Or(call.Timeout, s.Stage.Spec.Timeouts.Run))
	waiting, cancel := s.clientClock().WithTimeout(ctx, limit, errTimeIsUp)
	defer cancel()
	asked, failed := callTool(waiting, process, call)
	if ctx.Err() != nil {
		s.cutOff = process
		return context.Cause(ctx)
	}
	if failed != nil && waiting.Err() != nil {
		failed = fmt.Errorf("no answer came within %s", limit)
		if err := s.tolerate(ctx, timeout(limit, failed.Error())); err != nil {
			return err
		}
	}
	if _, err := s.kill(ctx, process); err != nil {
		return err
	}
	switch {
	case failed == nil || asked && call.MayFail:
		return nil
	case asked:
		return fmt.Errorf("the call on line %d failed (may_fail allows that): %.500s", step.Pos.Line, failed.Error())
	}
	return fmt.Errorf("the server %s did not get ready for the call on line %d: %w. On standard error: %s",
		call.Server, step.Pos.Line, failed, s.Stage.ServerErrors(ctx))
}

// callTool connects, lists the tools as a client does, and makes the call. Asked is false if it did not get that far.
func callTool(ctx context.Context, server io.ReadWriter, call *plans.DirectCall) (asked bool, err error) {
	messages := onlyMessages(server)
	defer messages.Close()
	client := mcp.NewClient(&mcp.Implementation{Name: "termarium", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.IOTransport{Reader: messages, Writer: keptOpen{server}}, nil)
	if err != nil {
		return false, err
	}
	for _, err := range session.Tools(ctx, nil) {
		if err != nil {
			return false, err
		}
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: call.Tool, Arguments: json.RawMessage(call.Arguments)})
	if err == nil && result.IsError {
		said, _ := json.Marshal(result.Content) // it was read as JSON
		err = errors.New(string(said))
	}
	return true, err
}

// onlyMessages leaves out the lines of text that some servers print, at which the SDK would end the session.
func onlyMessages(output io.Reader) io.ReadCloser {
	messages, feed := io.Pipe()
	go func() {
		lines := bufio.NewScanner(output)
		lines.Buffer(nil, gate.MaxReply)
		for lines.Scan() {
			if line := lines.Bytes(); bytes.Contains(line, []byte(`"jsonrpc"`)) && json.Valid(line) {
				_, _ = fmt.Fprintf(feed, "%s\n", line) // once the call is over, the rest is only drained
			}
		}
		feed.CloseWithError(lines.Err())
	}()
	return messages
}

// keptOpen is a server's input that outlives the session, so that the server's end is the step's doing.
type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

// add puts a server in the client's configuration.
func (s *Steps) add(ctx context.Context, server string) error {
	if err := s.Stage.AddServer(ctx, server); err != nil {
		return err
	}
	s.Recorder.Emit(event.ServerAdded{Server: server})
	return nil
}
