// Package exits reads exit statuses.
package exits

import "golang.org/x/sys/unix"

// Signal returns the name of the signal that an exit status stands for, or "". Shells and launchers pass the death of a
// program by signal N on as the status 128 + N, and so does the agent.
func Signal(status int) string {
	if status <= 128 {
		return ""
	}
	return unix.SignalName(unix.Signal(status - 128))
}
