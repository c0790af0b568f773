package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"libvirt.org/go/libvirtxml"

	"termarium/vm/internal/host"
	"termarium/vm/internal/virt"
	"termarium/vm/internal/wire"
)

// adopted is a domain of the user's, or for a later worker a clone of it, which lives until it is discarded.
type adopted struct {
	domain   virt.Domain
	lock     io.Closer
	snapshot string
	clone    bool
	touched  bool // a domain that was only looked at is left as it was

	provisionLater func(context.Context) error // set while the snapshot has yet to be made
}

// cloneMark follows the name of a domain, or of a disk, in that of its clone. The worker's number comes after it.
const cloneMark = ".termarium-"

var errNoDomain = errors.New("libvirt has no domain")

func findDomain(ctx context.Context, d virt.Domain) (*libvirtxml.Domain, error) {
	spec, err := d.Spec(ctx)
	if virt.NotFound(err) {
		return nil, inputErrorf("%w %q. List them with: virsh -c '%s' list --all", errNoDomain, d.Name, d.Host)
	}
	return spec, err
}

func claimDomain(ctx context.Context, uri, name string, worker int, owner string) (*adopted, error) {
	h, err := newHost(uri)
	if err != nil {
		return nil, err
	}
	a := &adopted{domain: virt.Domain{Host: h, Name: name}}
	spec, err := findDomain(ctx, a.domain)
	if err == nil {
		if a.lock, err = h.Lock(ctx, host.Digest(spec.UUID, worker), owner); err != nil {
			err = refusal("the domain "+name, err)
		}
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return a, nil
}

func openAdopted(ctx context.Context, config LibvirtConfig) (source, Info, error) {
	a, err := claimDomain(ctx, config.URI, config.Domain, config.Worker, config.Owner)
	if err != nil {
		return nil, Info{}, err
	}
	info, err := a.open(ctx, config)
	if err != nil {
		return nil, info, errors.Join(err, a.discard(context.WithoutCancel(ctx)), a.Close())
	}
	return a, info, nil
}

// checkAdopted refuses a snapshot that was not adopted, or that was taken anew since.
func (c *candidate) checkAdopted() error {
	if base := c.snapshots[loaderSnapshot(c.Snapshot)]; c.chosen() == nil || base == nil || base.Description != origin(c.chosen()) {
		return notAdopted(c.Domain, c.Snapshot, "'"+c.URI+"'")
	}
	return nil
}

func (a *adopted) open(ctx context.Context, config LibvirtConfig) (Info, error) {
	c, err := examine(ctx, a.domain, config.adoption())
	if err != nil {
		return Info{}, err
	}
	if err := cmp.Or(c.checkAdopted(), c.refuse(c.campaignNeeds())); err != nil {
		return Info{}, err
	}
	user, base := c.chosen(), c.snapshots[loaderSnapshot(config.Snapshot)]
	if err := config.checkAccelerator(base.Domain.Type == "kvm"); err != nil {
		return Info{}, err
	}
	info := libvirtInfo(base.Domain.Type == "kvm")
	if cpus := base.Domain.VCPU; cpus != nil {
		warnOfEmulatedCPUs(base.Domain.Type == "kvm", cmp.Or(cpus.Current, cpus.Value), config.Progress)
	}
	info.Domain, info.Snapshot = config.Domain, config.Snapshot
	info.Network = base.Domain.Devices.VSock != nil || slices.ContainsFunc(base.Domain.Devices.Interfaces, func(nic libvirtxml.DomainInterface) bool {
		return nic.Link == nil || nic.Link.State != "down"
	})
	if a.snapshot, err = readySnapshot(user, config.Image.Programs); err != nil {
		return info, err
	}
	info.Image = strings.TrimPrefix(a.snapshot, ownPrefix)
	ready := c.snapshots[a.snapshot]
	switch {
	case config.Worker > 0 && info.Network:
		return info, inputErrorf("clones of %s would share its network address. Run one job, or adopt it without --keep-network", config.Domain)
	case config.Worker > 0 && ready == nil:
		return info, inputErrorf("%s cannot be cloned until the files that a killed run left in it are collected. Run once with one job", config.Domain)
	case config.Worker > 0:
		return info, a.makeClone(ctx, ready, config.Worker)
	case ready != nil:
		return info, nil
	}
	// Provisioning discards the running guest, so one that holds an attempt's files waits for the first restore.
	a.provisionLater = func(ctx context.Context) error {
		return a.provision(ctx, user, config.Image.Programs, config.Progress)
	}
	if a.holdsAttempt(ctx) {
		return info, nil
	}
	_, _, err = a.prepare(ctx)
	return info, err
}

func (a *adopted) holdsAttempt(ctx context.Context) bool {
	g, err := greet(ctx, a.domain.Dial, wire.Silence)
	if err != nil {
		return false
	}
	defer g.Close()
	label, _ := g.Label(ctx)
	return label != ""
}

// readySnapshot names the snapshot that holds this program and these others.
func readySnapshot(user *virt.Snapshot, programs []Program) (string, error) {
	self, err := host.SelfDigest()
	content := []any{user.Domain.UUID, origin(user), self}
	for _, p := range programs {
		content = append(content, p.Name, p.ID)
	}
	return ownPrefix + host.Digest(content...), err
}

// forget deletes those snapshots of ours that match.
func (a *adopted) forget(ctx context.Context, match func(*virt.Snapshot) bool) error {
	snapshots, err := a.domain.Snapshots(ctx)
	for name, s := range snapshots {
		if err == nil && strings.HasPrefix(name, ownPrefix) && match(s) {
			err = a.domain.DeleteSnapshot(ctx, name)
		}
	}
	return err
}

// zeroFreeMemory keeps the copied programs out of the snapshot's memory, which every restore would have to load.
const zeroFreeMemory = `sync; echo 3 >/proc/sys/vm/drop_caches; d=$(mktemp -d); mount -t tmpfs -o size=100% tmpfs "$d"
	free=$(awk '/^MemFree/ {print int($2 * 0.9 / 1024)}' /proc/meminfo)
	dd if=/dev/zero of="$d/zero" bs=1M count="$free" status=none || true; umount "$d"; rmdir "$d"; ` + Binary + " agent " + checkFlag

// provision makes the ready snapshot from the loader's, in place of any earlier one.
func (a *adopted) provision(ctx context.Context, user *virt.Snapshot, programs []Program, progress func(string)) error {
	name, err := readySnapshot(user, programs)
	if err != nil {
		return err
	}
	progress("Copying the agent and the clients into " + a.domain.Name + ".")
	defer host.Remind(progress, func() string { return "still copying" })()
	base := loaderSnapshot(user.Name)
	if err := a.domain.Revert(ctx, base); err != nil {
		return err
	}
	if err := a.forget(ctx, func(s *virt.Snapshot) bool { return s.Name != base && madeFrom(s, user.Name) }); err != nil {
		return err
	}
	g, err := loadAgent(ctx, a.domain)
	if err != nil {
		return err
	}
	defer g.Close()
	var commands []string
	for _, p := range programs {
		if err := g.install(ctx, p); err != nil {
			return fmt.Errorf("copying %s into the guest: %w", p.Name, err)
		}
		commands = []string{zeroFreeMemory}
	}
	return finishGuest(ctx, g, a.domain, commands, name, origin(user))
}

func (g *Guest) install(ctx context.Context, p Program) error {
	r, w := io.Pipe()
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		defer w.Close()
		tar := exec.Command("tar", "-c", "--owner=0", "--group=0", "--mode=a+rX,go-w", "-C", p.Dir, ".")
		tar.Stdout = w
		return host.Run(ctx, tar)
	})
	tasks.Go(func() error {
		defer r.Close()
		return g.asRoot(ctx, `rm -rf "$1"; mkdir "$1"; tar -x --warning=no-timestamp -C "$1"`, r, ProgramDir(p.Name))
	})
	return tasks.Wait()
}

// makeClone copies the domain's disks and UEFI variables beside themselves, unless a killed run left a clone of the same snapshot.
func (a *adopted) makeClone(ctx context.Context, ready *virt.Snapshot, worker int) error {
	suffix := fmt.Sprint(cloneMark, worker)
	original, h := a.domain, a.domain.Host
	a.domain, a.clone = virt.Domain{Host: h, Name: original.Name + suffix}, true
	if snapshots, _ := a.domain.Snapshots(ctx); snapshots[ready.Name] != nil {
		return nil
	} else if a.holdsAttempt(ctx) {
		return inputErrorf("the clone %[1]s holds the files of a killed run that had other clients or another termarium. "+
			"Resume that campaign as it was, or give the files up with: virsh -c '%[2]s' destroy %[1]s", a.domain.Name, h)
	}
	a.touched = true
	if err := a.discard(ctx); err != nil {
		return err
	}
	if original.Pause(ctx) == nil { // it fails if the domain is stopped, as it mostly is
		defer func() { _ = original.Start(context.WithoutCancel(ctx)) }()
	}
	for _, file := range virt.WritableFiles(ready.Domain) {
		if err := h.CopyFile(ctx, *file, suffix); err != nil {
			return fmt.Errorf("cloning %s: %w", original.Name, err)
		}
	}
	_, err := h.DefineClone(ctx, ready, virt.Clone{Name: a.domain.Name, File: func(path string) string { return path + suffix }, Console: "/dev/null"})
	return err
}

func (a *adopted) prepare(ctx context.Context) (virt.Domain, string, error) {
	a.touched = true
	err := a.domain.Stop(ctx)
	if err == nil && a.provisionLater != nil {
		if err = a.provisionLater(ctx); err == nil {
			a.provisionLater, err = nil, a.domain.Stop(ctx)
		}
	}
	return a.domain, a.snapshot, err
}

func (a *adopted) dial(ctx context.Context) (net.Conn, error) {
	conn, err := a.domain.Dial(ctx)
	if errors.Is(err, virt.ErrNoChannel) {
		a.touched = a.touched || a.clone
		return nil, ErrNoGuest
	}
	a.touched = a.touched || err == nil
	return conn, err
}

func (a *adopted) discard(ctx context.Context) error {
	switch {
	case !a.touched:
		return nil
	case a.clone:
		return removeClone(ctx, a.domain)
	}
	return a.domain.Stop(ctx)
}

func removeClone(ctx context.Context, d virt.Domain) error {
	spec, err := d.Spec(ctx)
	if virt.NotFound(err) {
		return nil
	} else if err == nil {
		err = d.Undefine(ctx)
	}
	if err != nil {
		return err
	}
	for _, file := range virt.WritableFiles(spec) {
		if strings.HasSuffix(*file, d.Name[strings.LastIndex(d.Name, cloneMark):]) {
			err = errors.Join(err, d.Host.RemoveFile(ctx, *file))
		}
	}
	return err
}

func (a *adopted) Close() error {
	defer a.domain.Host.Close()
	return a.lock.Close()
}
