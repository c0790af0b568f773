package stage

import (
	"context"
	"slices"

	"termarium/runner/internal/lab"
	"termarium/vm"
)

// directErrors takes the standard error of a server that a step starts, which must not mix with its messages.
const directErrors = "/var/tmp/termarium-call.err"

// StartServer starts a process of a stdio server for a step to talk to, as a client would start it.
func (s *Stage) StartServer(ctx context.Context, name string) (*Process, error) {
	shell := []string{"sh", "-c", `exec "$@" 2>` + directErrors, "sh"}
	return s.Start(ctx, vm.Command{Args: slices.Concat(shell, s.serverArgv(name, name+lab.DirectSuffix)), Piped: true})
}

// ServerErrors returns the last lines that the process of StartServer wrote on its standard error.
func (s *Stage) ServerErrors(ctx context.Context) string {
	data, _ := s.Guest.ReadFile(ctx, directErrors) // without them, the failure is still reported
	tail := &Tail{}
	_, _ = tail.Write(data) // it cannot fail
	return tail.LastLines()
}
