package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"termarium/vm/internal/host"
)

const diskFile = "disk.raw"

// BuildDisk returns a raw disk that holds a folder, readable by all. The id changes with the folder's content.
func BuildDisk(ctx context.Context, name, id, folder string, progress func(string)) (Disk, error) {
	return diskOnce(ctx, name, id, progress, func(dir string) error { return pack(ctx, dir, folder) })
}

// BuildSelfDisk returns the disk that holds this program.
func BuildSelfDisk(ctx context.Context, id string, progress func(string)) (Disk, error) {
	return diskOnce(ctx, "bin", id, progress, func(dir string) error {
		bin := filepath.Join(dir, "bin")
		defer os.RemoveAll(bin)
		if err := errors.Join(os.Mkdir(bin, 0o755), host.CopySelf(filepath.Join(bin, "termarium"))); err != nil {
			return err
		}
		return pack(ctx, dir, bin)
	})
}

func diskOnce(ctx context.Context, name, id string, progress func(string), build func(dir string) error) (Disk, error) {
	dir, err := host.Once(ctx, "disks", name+"-"+host.Digest(id), progress, build)
	if err != nil {
		return Disk{}, fmt.Errorf("making the guest's disk for %s: %w", name, err)
	}
	return Disk{name, filepath.Join(dir, diskFile)}, nil
}

func pack(ctx context.Context, dir, folder string) error {
	const block, spare = 4096, 1024
	var blocks, files int64
	err := filepath.WalkDir(folder, func(_ string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := e.Info()
		if err == nil {
			blocks, files = blocks+info.Size()/block+2, files+1
		}
		return err
	})
	if err != nil {
		return err
	}
	return fakeroot(ctx, dir, `cp -RP --preserve=mode,timestamps "$1" tree; chmod -R a+rX,go-w tree
		"$0" -q -t ext4 -O ^has_journal,^resize_inode -b 4096 -m 0 -N "$2" -d tree "$4" "$3"`,
		folder, strconv.FormatInt(files+spare, 10), strconv.FormatInt(blocks+blocks/20+spare, 10), diskFile)
}
