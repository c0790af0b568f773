package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"termarium/vm/internal/host"
	"termarium/vm/internal/image"
	"termarium/vm/internal/virt"
	"termarium/vm/internal/wire"
)

// The files of a built image, and its snapshot. An image is never run after its build; each machine runs a copy.
const (
	overlayFile   = "disk.qcow2"
	snapshotFile  = "snapshot.xml"
	cleanSnapshot = "clean"
)

const bootTimeout = 5 * time.Minute

func (i Image) check() error {
	for _, p := range i.Packages {
		if err := image.CheckPackage(p); err != nil {
			return inputError{err}
		}
	}
	switch {
	case len(i.Programs) >= image.MaxDisks:
		return inputErrorf("a built guest holds at most %d programs", image.MaxDisks-1)
	case i.CPUs < 0 || i.CPUs > 255 || i.MemoryMiB != 0 && i.MemoryMiB < 256:
		return inputErrorf("a guest needs 1 to 255 processors and at least 256 MiB of memory")
	}
	return nil
}

func checkArchitecture() error {
	if runtime.GOARCH != "amd64" {
		return errors.New("guests can be built only on x86-64; use the sandbox, or adopt a domain")
	}
	return nil
}

// build returns the folder of an image, and builds each layer of it that is not in the cache.
func build(ctx context.Context, config LibvirtConfig) (string, Info, error) {
	img, progress := config.Image, config.Progress
	if err := cmp.Or(img.check(), checkArchitecture(), image.CheckSelf(), host.FindAll(virt.Tools())); err != nil {
		return "", Info{}, err
	}
	parts, err := buildParts(ctx, config)
	if err != nil {
		return "", Info{}, err
	}
	packages, err := parts.Base.Identity()
	if err != nil {
		return "", Info{}, err
	}
	info := libvirtInfo(parts.KVM)
	content := []any{packages, img.Setup, parts.CPUs, parts.MemoryMiB}
	for _, d := range parts.Disks {
		content = append(content, filepath.Base(filepath.Dir(d.Path)))
	}
	info.Image, info.Snapshot = host.Digest(content...), cleanSnapshot
	trees := img.treesToStore()
	stored, err := digestTrees(trees)
	if err != nil {
		return "", Info{}, err
	}
	dir, err := host.Once(ctx, "images", host.Digest(info.Image, stored, parts, parts.Stamp(), virt.Identity()), progress, func(dir string) error {
		if len(trees) > 0 {
			progress("Copying the plan's large folders into the guest, once.")
		}
		if !parts.KVM {
			progress(fmt.Sprintf("Note: %v", checkKVM()))
		}
		progress(fmt.Sprintf("Booting the guest (%s) and taking its clean snapshot.", info.Accelerator))
		defer host.Remind(progress, func() string { return "still preparing the snapshot" })()
		return bootOnce(ctx, dir, parts, trees, img.Setup)
	})
	return dir, info, err
}

func buildParts(ctx context.Context, config LibvirtConfig) (image.Guest, error) {
	img, progress := config.Image, config.Progress
	parts := image.Guest{MemoryMiB: uint(cmp.Or(img.MemoryMiB, 2048))}
	var err error
	if parts.Base, err = image.BuildBase(ctx, img.Packages, progress); err != nil {
		return parts, err
	}
	if parts.KVM, err = virt.KVMBoots(ctx, parts.Base.Kernel(), progress); err != nil {
		return parts, err
	}
	if err := config.checkAccelerator(parts.KVM); err != nil {
		return parts, err
	}
	defaultCPUs := 1
	if parts.KVM {
		defaultCPUs = 2
	}
	parts.CPUs = uint(cmp.Or(img.CPUs, defaultCPUs))
	warnOfEmulatedCPUs(parts.KVM, parts.CPUs, progress)
	self, err := host.SelfDigest()
	if err != nil {
		return parts, err
	}
	disk, err := image.BuildSelfDisk(ctx, self, progress)
	parts.Disks = append(parts.Disks, disk)
	for _, p := range img.Programs {
		if err == nil {
			disk, err = image.BuildDisk(ctx, p.Name, p.ID, p.Dir, progress)
			parts.Disks = append(parts.Disks, disk)
		}
	}
	return parts, err
}

// bootOnce boots a guest under a daemon of its own, stores the trees, runs the set-up commands, and saves the
// snapshot in dir.
func bootOnce(ctx context.Context, dir string, parts image.Guest, trees []Tree, setup []string) (err error) {
	overlay := filepath.Join(dir, overlayFile)
	if err := host.Run(ctx, exec.Command(virt.QEMUImg.Name, "create", "-f", "qcow2", "-F", "raw", "-b", parts.Base.Root(), overlay)); err != nil {
		return err
	}
	place, err := newPlace(host.Digest(dir))
	if err != nil {
		return err
	}
	h, err := place.daemon.Start(ctx, true)
	if err != nil {
		return err
	}
	defer func() {
		h.Close()
		err = errors.Join(err, place.daemon.Stop())
	}()
	d, err := h.Define(ctx, parts.Spec(place.name, overlay, place.channel(), place.console()))
	if err != nil {
		return err
	}
	if len(trees) > 0 {
		// They get a boot of their own. Else the snapshot would hold them in its memory too, for each restore to load.
		g, err := boot(ctx, d, place)
		if err != nil {
			return err
		}
		err = g.storeTrees(ctx, trees)
		g.Close()
		if err := errors.Join(err, d.Stop(ctx)); err != nil {
			return err
		}
		setup = append(slices.Clone(setup), "du -s "+storeDir) // their inodes are worth holding there
	}
	g, err := boot(ctx, d, place)
	if err != nil {
		return err
	}
	if err := finishGuest(ctx, g, d, setup, cleanSnapshot, ""); err != nil {
		return err
	}
	snapshots, err := d.Snapshots(ctx)
	if err != nil {
		return err
	}
	text, err := snapshots[cleanSnapshot].Marshal()
	return errors.Join(err, d.Stop(ctx), os.WriteFile(filepath.Join(dir, snapshotFile), []byte(text), 0o600))
}

func boot(ctx context.Context, d virt.Domain, place place) (*Guest, error) {
	if err := d.Start(ctx); err != nil {
		return nil, err
	}
	g, err := greet(ctx, d.Dial, bootTimeout)
	if err != nil {
		return nil, fmt.Errorf("the guest did not boot: %w\nThe end of its console:\n%s\n`termarium machine doctor` checks the host", err, host.FileTail(place.console()))
	}
	return g, nil
}

// finishGuest runs commands as root, closes the guest, and takes a snapshot in which the agent waits for a host.
func finishGuest(ctx context.Context, g *Guest, d virt.Domain, commands []string, snapshot, description string) error {
	defer g.Close()
	if err := g.reset(ctx); err != nil {
		return err
	}
	for _, command := range commands {
		if err := g.asRoot(ctx, command, nil); err != nil {
			return fmt.Errorf("the set-up command %q failed: %w", command, err)
		}
	}
	if err := g.asRoot(ctx, "sync", nil); err != nil {
		return err
	}
	g.Close()
	time.Sleep(hangUpGap)
	return d.TakeSnapshot(ctx, snapshot, description)
}

// asRoot runs a shell script as root, with input if it is not nil. Its error holds the last output.
func (g *Guest) asRoot(ctx context.Context, script string, input io.Reader, args ...string) error {
	p, err := g.start(ctx, wire.Command{
		Args: append([]string{"sh", "-ec", script, "sh"}, args...), Dir: "/", Root: true, Input: input != nil,
		Env: []string{"HOME=/root", "LANG=C.UTF-8", "PATH=" + Path + ":/usr/local/sbin:/usr/sbin:/sbin"},
	})
	if err != nil {
		return err
	}
	var output host.Tail
	read := make(chan struct{})
	go func() { // goes on while a daemon holds the pipe, which must not break under it
		_, _ = io.Copy(&output, p)
		close(read)
	}()
	if input != nil {
		defer context.AfterFunc(ctx, func() { p.Close() })()
		if _, err := io.Copy(p, input); err != nil {
			return err
		}
		_ = p.flow.CloseWrite()
	}
	status, err := p.Wait(ctx)
	if err != nil || status == 0 {
		return err
	}
	select {
	case <-read:
	case <-time.After(time.Second):
	}
	return fmt.Errorf("exit status %d\n%s", status, &output)
}
