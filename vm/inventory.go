package vm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"termarium/vm/internal/host"
	"termarium/vm/internal/virt"
)

// Item is something that this package keeps in the user's cache.
type Item struct {
	Name   string    `json:"name"`
	Kind   string    `json:"kind"`
	Bytes  int64     `json:"bytes"`
	Used   time.Time `json:"used"`
	Detail string    `json:"detail,omitempty"`
	// Held is true for what a campaign may still need: a guest that runs or has files to recover, or a domain's record.
	Held bool `json:"held"`

	path string
}

// kinds names the items in each folder of the cache.
var kinds = []struct{ folder, kind string }{
	{"domains", "domain"}, {"guests", "guest"}, {"sandboxes", "sandbox"},
	{"images", "image"}, {"disks", "disk"}, {"bases", "base"}, {"kvm", "kvm-probe"},
}

// List returns what is in the cache.
func List() ([]Item, error) {
	items := []Item{}
	for _, k := range kinds {
		dir, err := host.Cache(k.folder)
		if err != nil {
			return nil, err
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if info, err := e.Info(); err == nil && filepath.Ext(e.Name()) != ".lock" {
				items = append(items, describe(k.kind, filepath.Join(dir, e.Name()), info))
			}
		}
	}
	return items, nil
}

func (i Item) stem() string {
	return strings.TrimSuffix(strings.TrimSuffix(i.path, ".qcow2"), ".draft")
}

func describe(kind, path string, info fs.FileInfo) Item {
	item := Item{Kind: kind, Used: info.ModTime(), path: path}
	item.Name = kind + "-" + strings.TrimSuffix(info.Name(), ".qcow2")
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			item.Bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	switch kind {
	case "kvm-probe":
		item.Name = kind
	case "guest", "sandbox":
		owner, _ := os.ReadFile(item.stem() + ".lock")
		item.Held, item.Detail = true, "of "+strings.Join(strings.Fields(string(owner)), " ")
	case "domain":
		r, err := readRecord(path)
		switch item.Held = true; {
		case err != nil:
			item.Detail = err.Error()
		case r.Recipe != nil:
			item.Name, item.Detail = r.Name, "built"
		default:
			item.Name, item.Detail = r.Name, "adopted at "+r.URI
		}
	}
	return item
}

// Remove removes an item that List returned. An adopted domain loses only what adoption added.
func Remove(ctx context.Context, item Item) error {
	var err error
	switch item.Kind {
	case "domain":
		if r, _ := readRecord(item.path); r.URI != "" {
			err = disown(ctx, r)
		}
	case "image", "disk", "base":
		err = checkNoGuests()
	}
	if err == nil {
		err = removeFiles(item)
	}
	if err != nil {
		return fmt.Errorf("cannot remove %s: %w", item.Name, err)
	}
	return nil
}

func removeFiles(item Item) error {
	lock, err := host.Lock(item.stem()+".lock", "termarium machine remove")
	if err != nil {
		return refusal("it", err)
	}
	defer lock.Close()
	if item.Kind == "guest" {
		place, err := newPlace(filepath.Base(item.stem()))
		if err == nil {
			err = place.daemon.Stop()
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(host.RemoveAll(item.path), os.Remove(lock.Path()))
}

// checkNoGuests refuses while a campaign runs a built guest, since each of its restores opens the disks again.
func checkNoGuests() error {
	dir, err := host.Cache("guests")
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if path := filepath.Join(dir, e.Name()); filepath.Ext(path) == ".lock" {
			if owner, held := host.Holder(path); held {
				return inputErrorf("%s is running a built guest; wait until it ends", owner)
			}
		}
	}
	return err
}

// disown deletes the snapshots and the clones that adoption and campaigns made.
func disown(ctx context.Context, r record) error {
	a, err := claimDomain(ctx, r.URI, r.Name, 0, "termarium machine remove")
	if errors.Is(err, errNoDomain) {
		return nil
	} else if err != nil {
		return err
	}
	defer a.Close()
	domains, err := a.domain.Host.Domains(ctx)
	for _, d := range domains {
		if err == nil && strings.HasPrefix(d.Name, r.Name+cloneMark) {
			err = removeClone(ctx, d)
		}
	}
	if err != nil {
		return err
	}
	return a.forget(ctx, func(s *virt.Snapshot) bool { return strings.HasPrefix(s.Description, madeBy) })
}
