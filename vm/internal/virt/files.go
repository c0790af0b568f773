package virt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"termarium/vm/internal/host"
)

// CopyFile copies a file on the daemon's host byte for byte, to its own name with a suffix, in place of any file there.
// A system daemon's files are root's, so it is asked to copy what the login may not.
func (h *Host) CopyFile(ctx context.Context, file, suffix string) error {
	if h.Run(ctx, "test", "-r", file, "-a", "-w", path.Dir(file)) == nil {
		return h.Run(ctx, "cp", "--reflink=auto", "--remove-destination", "--", file, file+suffix)
	}
	err := h.withPool(ctx, path.Dir(file), func(pool libvirt.StoragePool) error {
		return h.copyVolume(ctx, pool, path.Base(file), path.Base(file)+suffix)
	})
	if err != nil {
		return fmt.Errorf("you may not copy %s beside itself, and libvirt's storage driver did not: %w", file, err)
	}
	return nil
}

// RemoveFile removes what CopyFile made, if it is there.
func (h *Host) RemoveFile(ctx context.Context, file string) error {
	if h.Run(ctx, "test", "-w", path.Dir(file)) == nil {
		return h.Run(ctx, "rm", "-f", "--", file)
	}
	return h.withPool(ctx, path.Dir(file), func(pool libvirt.StoragePool) error {
		return h.do(ctx, callTimeout, func(l *libvirt.Libvirt) error { return deleteVolume(l, pool, path.Base(file)) })
	})
}

// withPool lends the storage pool of a folder. If no active pool has it, a transient one does for that time.
func (h *Host) withPool(ctx context.Context, dir string, use func(libvirt.StoragePool) error) error {
	var pool libvirt.StoragePool
	transient := false
	err := h.do(ctx, moveTimeout, func(l *libvirt.Libvirt) (err error) {
		if pool, err = l.StoragePoolLookupByTargetPath(dir); err == nil {
			return l.StoragePoolRefresh(pool, 0)
		} else if !hasCode(err, libvirt.ErrNoStoragePool) {
			return err
		}
		spec := libvirtxml.StoragePool{Type: "dir", Name: "termarium-" + host.Digest(dir), Target: &libvirtxml.StoragePoolTarget{Path: dir}}
		text, err := spec.Marshal()
		if err != nil {
			return err
		}
		transient = true
		pool, err = l.StoragePoolCreateXML(text, 0)
		return err
	})
	if err != nil {
		return err
	}
	err = use(pool)
	if !transient {
		return err
	}
	// Destroying a pool leaves its files.
	return errors.Join(err, h.do(context.WithoutCancel(ctx), callTimeout, func(l *libvirt.Libvirt) error { return l.StoragePoolDestroy(pool) }))
}

func deleteVolume(l *libvirt.Libvirt, pool libvirt.StoragePool, name string) error {
	volume, err := l.StorageVolLookupByName(pool, name)
	if hasCode(err, libvirt.ErrNoStorageVol) {
		return nil
	} else if err != nil {
		return err
	}
	return l.StorageVolDelete(volume, 0)
}

// copyVolume reads one volume and writes another. libvirt's own cloning converts a qcow2 file, which drops its snapshots.
func (h *Host) copyVolume(ctx context.Context, pool libvirt.StoragePool, fromName, toName string) error {
	var from, to libvirt.StorageVol
	var size uint64
	err := h.do(ctx, callTimeout, func(l *libvirt.Libvirt) (err error) {
		if from, err = l.StorageVolLookupByName(pool, fromName); err != nil {
			return err
		}
		if _, _, size, err = l.StorageVolGetInfoFlags(from, uint32(libvirt.StorageVolGetPhysical)); err != nil {
			return err
		}
		to, err = newVolume(l, pool, toName, size)
		return err
	})
	const chunk = 32 << 20
	var data bytes.Buffer
	for at := uint64(0); at < size && err == nil; at += chunk {
		length := min(chunk, size-at)
		err = h.do(ctx, moveTimeout, func(l *libvirt.Libvirt) error {
			data.Reset()
			switch err := l.StorageVolDownload(from, &data, at, length, 0); {
			case err != nil:
				return err
			case uint64(data.Len()) != length:
				return fmt.Errorf("libvirt sent %d bytes of %d", data.Len(), length)
			case len(bytes.TrimLeft(data.Bytes(), "\x00")) == 0:
				return nil // the copy stays sparse
			}
			return l.StorageVolUpload(to, &data, at, length, 0)
		})
	}
	return err
}

// newVolume makes a file of zeros that takes no room, in place of any of that name.
func newVolume(l *libvirt.Libvirt, pool libvirt.StoragePool, name string, size uint64) (libvirt.StorageVol, error) {
	spec := libvirtxml.StorageVolume{
		Name: name, Capacity: &libvirtxml.StorageVolumeSize{Value: size}, Allocation: &libvirtxml.StorageVolumeSize{},
		Target: &libvirtxml.StorageVolumeTarget{Format: &libvirtxml.StorageVolumeTargetFormat{Type: "raw"}},
	}
	text, err := spec.Marshal()
	if err := errors.Join(err, deleteVolume(l, pool, name)); err != nil {
		return libvirt.StorageVol{}, err
	}
	return l.StorageVolCreateXML(pool, text, 0)
}
