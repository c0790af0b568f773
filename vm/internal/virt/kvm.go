package virt

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
)

// kvmProbeTimeout is many times what a kernel needs to boot where KVM works.
const kvmProbeTimeout = 15 * time.Second

// Identity changes with this host, its kernel and its QEMU: with what a probe or a memory snapshot depends on.
func Identity() string {
	var name unix.Utsname
	_ = unix.Uname(&name)
	path, _ := QEMU.Find()
	var qemu unix.Stat_t
	_ = unix.Stat(path, &qemu)
	return host.Digest(name.Nodename, name.Release, qemu.Size, qemu.Mtim)
}

// OpenKVM checks that this user may use KVM at all.
func OpenKVM() error {
	kvm, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	if err == nil {
		kvm.Close()
	}
	return err
}

func probeFile() (string, error) {
	dir, err := host.Cache("kvm")
	return filepath.Join(dir, Identity()), err
}

// KVMProbe is what came of booting a kernel under KVM.
type KVMProbe struct {
	Boots   bool
	Failure string // what QEMU and the kernel printed, if it did not
}

// RememberedKVM returns what an earlier probe found. Its file holds true or false, and then the failure.
func RememberedKVM() (probe KVMProbe, known bool) {
	file, _ := probeFile()
	data, _ := os.ReadFile(file)
	verdict, failure, _ := strings.Cut(string(data), "\n")
	boots, err := strconv.ParseBool(verdict)
	return KVMProbe{boots, failure}, err == nil
}

// KVMBoots reports whether a kernel boots under KVM, which a nested host may offer and still not deliver. With no disk
// the kernel gets as far as a panic.
func KVMBoots(ctx context.Context, kernel string, progress func(string)) (bool, error) {
	if usable := OpenKVM() == nil; !usable {
		return false, nil
	}
	if probe, known := RememberedKVM(); known {
		return probe.Boots, nil
	}
	progress("Checking whether KVM boots a kernel here.")
	probe, cancel := context.WithTimeout(ctx, kvmProbeTimeout)
	defer cancel()
	var console strings.Builder
	cmd := exec.Command(QEMU.Name, "-accel", "kvm", "-cpu", "host", "-smp", "2", "-m", "256", "-nodefaults", "-display", "none",
		"-serial", "stdio", "-no-reboot", "-kernel", kernel, "-append", "console=ttyS0 quiet panic=-1")
	cmd.Stdout = &console
	failure := host.Run(probe, cmd)
	file, err := probeFile()
	if err != nil {
		return false, err
	} else if ctx.Err() != nil {
		return false, ctx.Err()
	}
	if strings.Contains(console.String(), "Unable to mount root fs") {
		return true, os.WriteFile(file, []byte("true"), 0o600)
	}
	ending := "QEMU ended before the kernel had started."
	if probe.Err() != nil {
		ending = fmt.Sprintf("The kernel had not started after %s.", kvmProbeTimeout)
	} else if failure != nil {
		ending = failure.Error()
	}
	var shown host.Tail
	fmt.Fprint(&shown, console.String())
	return false, os.WriteFile(file, fmt.Appendf(nil, "false\n%s\n%s", ending, shown.LastLine()), 0o600)
}
