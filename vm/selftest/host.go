package selftest

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
	"termarium/vm/internal/virt"
)

// DescribeHost returns the versions that a bug report needs, one on each line, with no name of the host or the user.
// The URI is that of the daemon in use, or empty for a private one.
func DescribeHost(ctx context.Context, uri string) []string {
	var kernel unix.Utsname
	_ = unix.Uname(&kernel) // it fails only on a wrong argument
	lines := []string{fmt.Sprintf("%s, Linux %s, %s, %d processors",
		host.Distribution(), unix.ByteSliceToString(kernel.Release[:]), runtime.GOARCH, runtime.GOMAXPROCS(0))}
	for _, tool := range append([]host.Tool{{Name: "bwrap"}}, virt.Tools()...) {
		if path, err := tool.Find(); err == nil {
			cmd := exec.CommandContext(ctx, path, "--version")
			cmd.Args[0] = tool.Name
			printed, _ := cmd.Output()
			first, _, _ := strings.Cut(string(printed), "\n")
			lines = append(lines, first)
		}
	}
	if address, err := virt.Parse(uri); err == nil {
		h := &virt.Host{Address: address}
		defer h.Close()
		libvirt, _ := h.Version(ctx) // a daemon that does not answer fails the checks
		qemu, _ := h.QEMUVersion(ctx)
		lines = append(lines, fmt.Sprintf("the daemon in use has libvirt %s and QEMU %s", libvirt, qemu))
	}
	return lines
}
