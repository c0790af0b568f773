package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"termarium/evidence/internal/input"
)

// shard is a campaign that is to be merged, with the entries that carry over.
type shard struct {
	*Campaign
	entries []shardEntry
}

type shardEntry struct {
	Entry
	lock int // the number of the lock that was in force
}

// Merge joins the shards of one plan as a new campaign in dest. The shards do not change, their attempts keep their
// hashes, and their journals are kept beside the new one.
func Merge(dirs []string, dest string) (*Campaign, error) {
	shards, err := openShards(dirs)
	if err != nil {
		return nil, err
	}
	for _, s := range shards {
		if _, err := s.destination(dest); err != nil {
			return nil, err
		}
	}
	return buildAside(dest, func(dir string) error {
		if err := join(shards, dir); err != nil {
			return err
		}
		_, err := intact(dir)
		return err
	})
}

func openShards(dirs []string) ([]shard, error) {
	var shards []shard
	owners := map[string]string{}
	for _, dir := range dirs {
		s, err := openShard(dir)
		if err != nil {
			return nil, err
		}
		if shards = append(shards, s); !slices.EqualFunc(s.Locks, shards[0].Locks, func(a, b Entry) bool { return a.Lock == b.Lock }) {
			return nil, input.Errorf("%s ran under another lock than %s: %s, not %s. Shards must share one plan and the same amendments",
				dir, dirs[0], s.lockList(), shards[0].lockList())
		}
		for _, e := range s.entries {
			if e.Type != EntryStart || e.Attempt != 1 {
				continue
			}
			if owner, taken := owners[e.Run]; taken {
				return nil, input.Errorf("%s and %s overlap: both have attempts of %s", owner, dir, e.Run)
			}
			owners[e.Run] = dir
		}
	}
	return shards, nil
}

func (c *Campaign) lockList() []string {
	var locks []string
	for _, lock := range c.Locks {
		locks = append(locks, fmt.Sprintf("%.12s", lock.Lock))
	}
	return locks
}

func openShard(dir string) (s shard, err error) {
	if s.Campaign, err = Open(dir); err != nil {
		return s, err
	}
	if s.Running() || s.Exported() {
		return s, input.Errorf("%s is running, or is an exported copy; merge the campaigns themselves once they have ended", dir)
	}
	for id, run := range s.Runs {
		if _, cut := run.Unsealed(); cut {
			return s, input.Errorf("%s holds an unsealed attempt of %s; run that shard again first", dir, id)
		}
	}
	if _, err := intact(dir); err != nil {
		return s, fmt.Errorf("%s is damaged: %w", dir, err)
	}
	lock := -1
	s.Campaign, err = read(dir, func(e *Entry) {
		switch e.Type {
		case EntryLock:
			lock++
		case EntryStart, EntrySeal, EntryRerun, EntryDeparture:
			s.entries = append(s.entries, shardEntry{*e, lock})
		}
	})
	return s, err
}

func join(shards []shard, dir string) error {
	w, err := Create(dir)
	if err != nil {
		return err
	}
	defer w.Close()
	for number, lock := range shards[0].Locks {
		for _, s := range shards {
			lock.Frozen = lock.Frozen && s.Locks[number].Frozen
		}
		for name := range lock.Files {
			if _, err := copyFile(filepath.Join(shards[0].Dir, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		if err := w.Append(lock); err != nil {
			return err
		}
		for _, e := range interleave(shards, number) {
			if err := w.Append(e); err != nil {
				return err
			}
		}
	}
	for i, s := range shards {
		if err := w.absorb(s, path.Join(shardsDir, strconv.Itoa(i+1)+".jsonl")); err != nil {
			return err
		}
	}
	return errors.Join(syncFolders(dir), w.Append(Entry{Type: EntryEnd}))
}

// interleave returns the shards' entries under one lock, by time, yet each shard's in its own order whatever its clock did.
func interleave(shards []shard, lock int) []Entry {
	type timed struct {
		Entry
		key int64
	}
	var all []timed
	for _, s := range shards {
		var latest int64
		for _, e := range s.entries {
			if latest = max(latest, e.Time.UnixNano()); e.lock == lock {
				e.Shard = s.Session.Shard
				all = append(all, timed{e.Entry, latest})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b timed) int { return cmp.Compare(a.key, b.key) })
	entries := make([]Entry, len(all))
	for i, e := range all {
		entries[i] = e.Entry
	}
	return entries
}

// absorb copies a shard's attempts, and its journal to the given name.
func (w *Writer) absorb(s shard, journal string) error {
	for id, run := range s.Runs {
		for _, try := range run.Tries {
			from, to := s.AttemptDir(id, try.Number), w.AttemptDir(id, try.Number)
			err := walkFiles(from, func(name string) error {
				_, err := copyFile(filepath.Join(from, name), filepath.Join(to, name))
				return err
			})
			if err = errors.Join(err, makeStandardFolders(to)); err != nil {
				return err
			}
		}
	}
	sum, err := copyFile(filepath.Join(s.Dir, journalFile), filepath.Join(w.Dir, journal))
	if err != nil {
		return err
	}
	return w.Append(Entry{Type: EntryMerge, Shard: s.Session.Shard, Host: s.Session.Host, Seal: s.Head.Hash, Files: sums{journal: sum}})
}

func copyFile(from, to string) (string, error) {
	f, err := openRegular(from)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	return writeNew(to, info.Mode().Perm()&^0o222, f)
}
