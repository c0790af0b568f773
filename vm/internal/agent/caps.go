package agent

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"termarium/vm/internal/wire"
)

// entrySet is a choice among the entries of a collection.
type entrySet map[*wire.Entry]bool

func (s entrySet) lacking(entries []*wire.Entry) []*wire.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *wire.Entry) bool { return s[e] })
}

// keep chooses the entries that fit the limits on their number and their paths. A pattern that fits is taken whole. The
// others take turns, each giving the files nearest its top first, so that no large tree crowds out another.
func keep(patterns []matches) entrySet {
	kept, names := entrySet{}, 0
	take := func(entries []*wire.Entry) bool {
		entries = kept.lacking(entries)
		added := 0
		for _, e := range entries {
			added += len(e.Path)
		}
		if len(kept)+len(entries) > wire.MaxEntries || names+added > wire.MaxNames {
			return false
		}
		names += added
		for _, e := range entries {
			kept[e] = true
		}
		return true
	}
	var large [][]*wire.Entry
	for _, p := range patterns {
		if taken := take(p.entries); !taken {
			large = append(large, slices.SortedFunc(slices.Values(p.entries), byDepth))
		}
	}
	for turn := range wire.MaxEntries {
		for _, entries := range large {
			if turn < len(entries) {
				take(entries[turn : turn+1])
			}
		}
	}
	return kept
}

func byDepth(a, b *wire.Entry) int {
	slash := []byte("/")
	return cmp.Or(cmp.Compare(bytes.Count(a.Path, slash), bytes.Count(b.Path, slash)), bytes.Compare(a.Path, b.Path))
}

func bySize(a, b *wire.Entry) int {
	return cmp.Or(cmp.Compare(a.Size, b.Size), bytes.Compare(a.Path, b.Path))
}

// sendingOrder decides what the cap on bytes cuts, which is whatever comes last. The patterns that fit whole go first. Of
// the rest, small files go first, so that one huge file cannot use up the cap.
func sendingOrder(patterns []matches, kept entrySet, maxBytes int64) []*wire.Entry {
	var order []*wire.Entry
	waiting := maps.Clone(kept)
	for _, p := range patterns {
		entries := slices.DeleteFunc(slices.Clone(p.entries), func(e *wire.Entry) bool { return !waiting[e] })
		left, fits := leftAfter(entries, maxBytes)
		if !fits {
			continue
		}
		maxBytes = left
		order = append(order, slices.SortedFunc(slices.Values(entries), bySize)...)
		for _, e := range entries {
			delete(waiting, e)
		}
	}
	return append(order, slices.SortedFunc(maps.Keys(waiting), bySize)...)
}

func leftAfter(entries []*wire.Entry, room int64) (left int64, fits bool) {
	for _, e := range entries {
		if e.Size > room {
			return 0, false
		}
		room -= e.Size
	}
	return room, true
}

// lastEntry ends a collection, and names what was not kept.
func lastEntry(patterns []matches, kept entrySet) wire.Entry {
	end := wire.Entry{End: true, Dropped: map[int]wire.Dropped{}}
	for i, p := range patterns {
		if lost := kept.lacking(p.entries); len(lost) > 0 {
			end.Overflow = append(end.Overflow, i)
			end.Dropped[i] = wire.Dropped{Count: len(lost), AtLeast: p.stopped, First: slices.MinFunc(lost, byDepth).Path}
		}
	}
	return end
}
