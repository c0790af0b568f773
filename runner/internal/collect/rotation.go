package collect

import (
	"bytes"
	"context"
	"io"
	"time"

	"termarium/evidence"
	"termarium/evidence/chain"
	"termarium/vm"
)

// rotation remembers the copies of logs that a client rotates away.
type rotation struct {
	copied   map[logVersion]bool
	versions map[string]int // by guest path
	bytes    int64
}

// logVersion identifies a log, which a rotation moves from name to name.
type logVersion struct {
	sum      string
	modified time.Time
}

// CopyRotating keeps each version of those logs that is new. It is called after each step of the client.
func (c *Collector) CopyRotating(ctx context.Context) error {
	const most = 32 << 20 // in memory at once
	patterns := c.Profile.RotatedLogs()
	room := min(most, c.MaxBytes-c.rotation.bytes)
	if len(patterns) == 0 || room <= 0 {
		return nil
	}
	contents := map[string][]byte{}
	account, err := c.Guest.Collect(ctx, patterns, room, func(name string, r io.Reader) (err error) {
		contents[name], err = io.ReadAll(r)
		return err
	})
	if err != nil {
		return err
	}
	for _, file := range account.Files {
		data := contents[file.Path]
		version := logVersion{chain.Hash(data), file.Modified.UTC()}
		if file.Status != vm.Collected || c.rotation.copied[version] || c.Carried.Covers(file.Path) {
			continue
		}
		c.rotation.copied[version] = true
		c.rotation.versions[file.Path]++
		c.rotation.bytes += int64(len(data))
		source := sourceOf(file)
		source.Copy = evidence.RotatedFile(c.rotation.versions[file.Path], file.Path)
		if err := c.Recorder.Save(source.Copy, bytes.NewReader(data)); err != nil {
			return err
		}
		c.Record.Collected = append(c.Record.Collected, source)
	}
	return nil
}
