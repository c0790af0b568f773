package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"

	"termarium/vm/internal/host"
	"termarium/vm/internal/virt"
)

// place is the name of a domain, and the folder of its sockets and its private daemon.
type place struct {
	name   string
	daemon virt.Private
}

func newPlace(id string) (place, error) {
	runtime, err := host.Runtime()
	return place{"termarium-" + id, virt.Private(filepath.Join(runtime, id))}, err
}

func (p place) channel() string { return filepath.Join(string(p.daemon), "agent") }
func (p place) console() string { return filepath.Join(string(p.daemon), "console") }

// built is one machine's copy of a built image. It lives from the first restore until it is discarded.
type built struct {
	place
	image   string // the folder to copy from
	disk    string
	lock    *flock.Flock
	host    *virt.Host
	shared  bool // host is the user's daemon, not a private one
	touched bool
}

func openBuilt(ctx context.Context, config LibvirtConfig) (source, Info, error) {
	b := &built{shared: config.URI != ""}
	var err error
	if b.shared {
		if err := checkSharedDaemon(ctx, config.URI); err != nil {
			return nil, Info{}, err
		}
		if b.host, err = newHost(config.URI); err != nil {
			return nil, Info{}, err
		}
	}
	if config.Name != "" && !plainName.MatchString(config.Name) {
		return nil, Info{}, inputErrorf("%q cannot name a guest: use letters, digits, dots, dashes and underscores", config.Name)
	}
	// A named guest is one campaign's at a time. Campaigns that only share an image each have their own copy, as
	// do hosts that share a cache.
	here, _ := os.Hostname()
	if err := b.claim(host.Digest(here, cmp.Or(config.Domain, config.Key, config.Owner), config.Worker), config.Owner); err != nil {
		return nil, Info{}, refusal("the guest "+cmp.Or(config.Domain, b.name), err)
	}
	var info Info
	b.image, info, err = build(ctx, config)
	if err == nil && config.Name != "" {
		err = record{Name: config.Name, Recipe: &config.Image}.save()
	}
	if err != nil {
		return nil, Info{}, errors.Join(err, b.Close())
	}
	info.Domain = cmp.Or(config.Domain, config.Name, b.name)
	return b, info, nil
}

func (b *built) claim(id, owner string) error {
	dir, err := host.Cache("guests")
	if err != nil {
		return err
	}
	if b.place, err = newPlace(id); err != nil {
		return err
	}
	b.disk = filepath.Join(dir, id+".qcow2")
	b.lock, err = host.Lock(filepath.Join(dir, id+".lock"), owner)
	return err
}

// prepare starts from nothing, which mends whatever went wrong with the last daemon or guest.
func (b *built) prepare(ctx context.Context) (virt.Domain, string, error) {
	b.touched = true
	snap := new(virt.Snapshot)
	text, err := os.ReadFile(filepath.Join(b.image, snapshotFile))
	if err == nil {
		err = errors.Join(snap.Unmarshal(string(text)), b.discard(ctx))
	}
	if err == nil {
		err = host.Run(ctx, exec.Command("cp", "--reflink=auto", filepath.Join(b.image, overlayFile), b.disk))
	}
	if err == nil && b.shared {
		err = os.Mkdir(string(b.daemon), 0o700)
	} else if err == nil {
		b.host, err = b.daemon.Start(ctx, false)
	}
	if err != nil {
		return virt.Domain{}, "", fmt.Errorf("copying the built guest: %w", err)
	}
	clone := virt.Clone{Name: b.name, File: func(string) string { return b.disk }, Channel: b.channel(), Console: b.console()}
	d, err := b.host.DefineClone(ctx, snap, clone)
	return d, cleanSnapshot, err
}

// dial needs no daemon, so it finds a guest whose daemon has died.
func (b *built) dial(ctx context.Context) (net.Conn, error) {
	b.touched = true
	conn, err := new(net.Dialer).DialContext(ctx, "unix", b.channel())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNoGuest
	}
	return conn, err
}

func (b *built) discard(ctx context.Context) error {
	if !b.touched {
		return nil
	}
	if b.shared {
		if err := (virt.Domain{Host: b.host, Name: b.name}).Undefine(ctx); err != nil {
			return err
		}
	}
	err := errors.Join(b.daemon.Stop(), os.RemoveAll(b.disk))
	if b.host != nil {
		b.host.Close()
	}
	return err
}

func (b *built) Close() error {
	if b.host != nil {
		b.host.Close()
	}
	if _, err := os.Stat(b.disk); err != nil {
		os.Remove(b.lock.Path())
	}
	return b.lock.Close()
}
