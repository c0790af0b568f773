// Package image builds the disks of a Debian guest, in layers that are cached apart: one root file system for each set
// of packages, and one small read-only disk for each program.
package image

import (
	"context"
	_ "embed" // the scripts
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"termarium/vm/internal/host"
)

const (
	suite   = "bookworm"
	keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
	// mirrorVariable names a source of Debian packages in place of Debian's own, in any form that mmdebstrap takes.
	mirrorVariable = "TERMARIUM_DEBIAN_MIRROR"
	// Init is process 1 of the guest.
	Init = "/sbin/termarium-init"
)

var (
	//go:embed init.sh
	initScript string
	//go:embed customize.sh
	customizeScript string

	// systemd is here for its journal alone, and libstdc++6 for clients that take it for granted.
	basePackages = []string{
		"linux-image-cloud-amd64", "tiny-initramfs", "iproute2", "mount", "passwd", "procps", "mawk", "ca-certificates",
		"git", "python3", "auditd", "nftables", "systemd", "libstdc++6",
	}
	// The virtio drivers are modules, and the build host's hardware says nothing about the guest's.
	initramfsConfig = "AUTO_MODULES=no\nMICROCODE=no\nINCLUDE_MODULES=virtio_pci,virtio_blk,virtio_console\n"
	packageName     = regexp.MustCompile(`^[a-z0-9][a-z0-9.+-]+(=[A-Za-z0-9.+~:-]+)?$`)
)

// The programs that a build needs. Only a new root file system needs Mmdebstrap.
var (
	Mmdebstrap = host.Tool{Name: "mmdebstrap", Package: "mmdebstrap"}
	DiskTools  = []host.Tool{{Name: "fakeroot", Package: "fakeroot"}, mke2fs}
	mke2fs     = host.Tool{Name: "mke2fs", Package: "e2fsprogs"}
)

// CheckKeyring looks for Debian's archive keys, which Ubuntu does not install by default.
func CheckKeyring() error {
	if _, err := os.Stat(keyring); err != nil {
		return fmt.Errorf("the keys of the Debian archive are missing. %s", host.HowToInstall("debian-archive-keyring"))
	}
	return nil
}

// CheckUserIDs checks that this user may make a file system whose files have several owners.
func CheckUserIDs() error {
	if os.Getuid() == 0 {
		return nil
	}
	if _, err := (host.Tool{Name: "newuidmap", Package: "uidmap"}).Find(); err != nil {
		return err
	}
	u, err := user.Current()
	if err != nil {
		return err
	}
	if ranges, _ := os.ReadFile("/etc/subuid"); !strings.Contains("\n"+string(ranges), "\n"+u.Username+":") {
		return fmt.Errorf("%s has no range in /etc/subuid. Add one with: sudo usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 %[1]s", u.Username)
	}
	return nil
}

// CheckPackage checks a Debian package's name, with or without =VERSION.
func CheckPackage(name string) error {
	if !packageName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a Debian package", name)
	}
	return nil
}

// Base is the folder of a root file system, with its kernel.
type Base string

// Root is the raw disk.
func (b Base) Root() string { return filepath.Join(string(b), "root.raw") }

// Kernel is the kernel to boot.
func (b Base) Kernel() string { return filepath.Join(string(b), "kernel") }

// Initrd is its initial RAM disk.
func (b Base) Initrd() string { return filepath.Join(string(b), "initrd") }

// Identity changes with the version of any installed package.
func (b Base) Identity() (string, error) {
	status, err := os.ReadFile(filepath.Join(string(b), "status"))
	return host.Digest(filepath.Base(string(b)), status), err
}

func allPackages(extra []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(basePackages, extra))))
}

func baseName(extra []string) string {
	return host.Digest(suite, allPackages(extra), initScript, customizeScript, initramfsConfig)
}

// HasBase reports whether the root file system with these extra packages is in the cache.
func HasBase(extra []string) bool {
	cache, err := host.Cache("bases")
	if err == nil {
		_, err = os.Stat(filepath.Join(cache, baseName(extra)))
	}
	return err == nil
}

// BuildBase returns the root file system with these extra packages, and builds it if need be.
func BuildBase(ctx context.Context, extra []string, progress func(string)) (Base, error) {
	dir, err := host.Once(ctx, "bases", baseName(extra), progress, func(dir string) error {
		if err := errors.Join(host.FindAll(append([]host.Tool{Mmdebstrap}, DiskTools...)), CheckKeyring(), CheckUserIDs()); err != nil {
			return err
		}
		progress("Building a Debian root file system. This downloads about 100 MB and takes a few minutes, once.")
		var log host.Tail
		defer host.Remind(progress, func() string { return strings.TrimPrefix(log.LastLine(), "I: ") })()
		if err := bootstrap(ctx, dir, allPackages(extra), &log); err != nil {
			return fmt.Errorf("building the guest's root file system: %w\nWhere Debian's own servers cannot be reached, name a mirror in %s", err, mirrorVariable)
		}
		fmt.Fprintln(&log, "writing the disk")
		return fakeroot(ctx, dir, `mkdir tree; tar -xpf root.tar --numeric-owner -C tree --exclude './dev/*'
			cp tree/boot/kernel tree/boot/initrd tree/var/lib/dpkg/status .
			"$0" -q -t ext4 -O ^has_journal -d tree root.raw 32G; rm root.tar`)
	})
	return Base(dir), err
}

func bootstrap(ctx context.Context, dir string, packages []string, log io.Writer) error {
	tar, err := os.Create(filepath.Join(dir, "root.tar"))
	if err != nil {
		return err
	}
	defer tar.Close()
	// Without root the hooks run as another user, who cannot read the cache, so the scripts travel in the environment.
	cmd := exec.Command("mmdebstrap", "--variant=essential", "--format=tar", "--architectures=amd64", "--keyring="+keyring,
		"--include="+strings.Join(packages, ","),
		"--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
		`--setup-hook=mkdir -p "$1/etc/tiny-initramfs" && printf %s "$INITRAMFS" >"$1/etc/tiny-initramfs/tiny-initramfs.conf"`,
		`--customize-hook=printf %s "$INIT" >"$1`+Init+`" && chroot "$1" sh -c "$CUSTOMIZE"`,
		suite, "-")
	if mirror := os.Getenv(mirrorVariable); mirror != "" {
		// The mirror's address can hold a password, which the subject must not find.
		cmd.Args = append(cmd.Args, `--customize-hook=rm -f "$1"/etc/apt/sources.list "$1"/etc/apt/sources.list.d/*`, "--", mirror)
	}
	if os.Getuid() != 0 {
		cmd.Args = slices.Insert(cmd.Args, 1, "--mode=unshare")
	}
	cmd.Env = append(os.Environ(), "TMPDIR=/var/tmp", "INITRAMFS="+initramfsConfig, "INIT="+initScript, "CUSTOMIZE="+customizeScript)
	cmd.Dir = "/"
	cmd.Stdout = tar
	cmd.Stderr = log
	return host.Run(ctx, cmd)
}

// fakeroot runs a script in dir, where files seem to be root's, with mke2fs as $0. It then removes dir/tree.
func fakeroot(ctx context.Context, dir, script string, args ...string) error {
	if err := host.FindAll(DiskTools); err != nil {
		return err
	}
	path, _ := mke2fs.Find()
	cmd := exec.Command("fakeroot", append([]string{"sh", "-ec", script, path}, args...)...)
	cmd.Dir = dir
	return errors.Join(host.Run(ctx, cmd), host.RemoveAll(filepath.Join(dir, "tree")))
}
