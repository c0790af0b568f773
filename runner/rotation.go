package runner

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
	copied       map[logVersion]bool
	versions     map[string]int // by guest path
	rotatedBytes int64
}

// logVersion identifies a log, which a rotation moves from name to name.
type logVersion struct {
	sum      string
	modified time.Time
}

// copyRotating keeps each version of those logs that is new. It is called after each step of the client.
func (a *attempt) copyRotating(ctx context.Context) error {
	const most = 32 << 20 // in memory at once
	patterns := a.profile.RotatedLogs()
	room := min(most, int64(a.plan.Limits.Collect)-a.rotatedBytes)
	if len(patterns) == 0 || room <= 0 {
		return nil
	}
	if a.copied == nil {
		a.copied, a.versions = map[logVersion]bool{}, map[string]int{}
	}
	contents := map[string][]byte{}
	account, err := a.guest.Collect(ctx, patterns, room, func(name string, r io.Reader) (err error) {
		contents[name], err = io.ReadAll(r)
		return err
	})
	if err != nil {
		return err
	}
	for _, file := range account.Files {
		data := contents[file.Path]
		version := logVersion{chain.Hash(data), file.Modified.UTC()}
		if file.Status != vm.Collected || a.copied[version] || a.carries(file.Path) {
			continue
		}
		a.copied[version] = true
		a.versions[file.Path]++
		a.rotatedBytes += int64(len(data))
		source := sourceOf(file)
		source.Copy = evidence.RotatedFile(a.versions[file.Path], file.Path)
		if err := a.save(source.Copy, bytes.NewReader(data)); err != nil {
			return err
		}
		a.record.Collected = append(a.record.Collected, source)
	}
	return nil
}
