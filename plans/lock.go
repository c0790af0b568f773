package plans

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"termarium/clients/yamlfile"
)

// Lock pins all that decides a campaign. It holds no time, host or absolute path of its own, so the same inputs give
// the same bytes anywhere.
type Lock struct {
	Version int               `json:"version"`
	Name    string            `json:"name"`
	Clients map[string]string `json:"clients"` // the version to install; empty where the guest provides the client
	Files   []LockedFile      `json:"files"`
	Links   []Link            `json:"links,omitempty"`   // by path, as for Files
	Folders []string          `json:"folders,omitempty"` // the empty ones
	Order   []string          `json:"order"`
}

// A lock has the lowest version that can hold it, so that a plan keeps its hash from release to release.
const (
	flatLock = 1 // regular files only
	treeLock = 2 // also links and empty folders
)

// LockedFile is the plan, a profile, or a file that the plan copies.
type LockedFile struct {
	Path       string   `json:"path"` // in a campaign's copy of the plan
	SHA256     string   `json:"sha256"`
	Executable bool     `json:"executable,omitempty"`
	Lines      []string `json:"lines,omitempty"` // of the plan and the profiles, so that the lock can be read alone

	data []byte // the content, unless it is in
	host string // this file
}

// Open returns the content of a file of a lock that was made from a plan.
func (f LockedFile) Open() (io.ReadCloser, error) {
	if f.host != "" {
		return os.Open(f.host)
	}
	return io.NopCloser(bytes.NewReader(f.data)), nil
}

func sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// SHA256 returns the hash of the plan's file.
func (p *Plan) SHA256() string { return sum(p.Source) }

// LockPath returns where the plan's lock belongs: beside it, with .lock for its extension.
func (p *Plan) LockPath() string {
	if ext := filepath.Ext(p.Path); ext != ".lock" {
		return strings.TrimSuffix(p.Path, ext) + ".lock"
	}
	return p.Path + ".lock"
}

// Lock returns the lock of a plan that Load read.
func (p *Plan) Lock() (*Lock, error) {
	l := &Lock{Version: flatLock, Name: p.Name, Clients: map[string]string{}}
	files := p.sources()
	for name := range p.Profiles {
		l.Clients[name] = p.ClientVersion(name)
	}
	trees, err := p.lockedTrees()
	if err != nil {
		return nil, err
	}
	for from, tree := range trees {
		if err := l.addTree(files, storedName(from), tree); err != nil {
			return nil, err
		}
	}
	for _, set := range p.Factors.caseSets() {
		if err := l.addTree(files, storedName(set.from.Value), set.tree); err != nil {
			return nil, err
		}
	}
	l.sortShape()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		l.Files = append(l.Files, files[name])
	}
	for _, run := range p.Runs() {
		l.Order = append(l.Order, run.ID)
	}
	return l, nil
}

// sources returns the plan and its profiles by the path at which LoadStored looks for them.
func (p *Plan) sources() map[string]LockedFile {
	files := map[string]LockedFile{}
	add := func(name string, data []byte) {
		files[name] = LockedFile{Path: name, SHA256: sum(data), Lines: yamlfile.Lines(data), data: data}
	}
	add(planFile, p.Source)
	local := map[string]bool{}
	for _, profile := range p.Profiles {
		for _, source := range profile.Sources {
			local[source.Name] = local[source.Name] || !source.Bundled
		}
	}
	for _, profile := range p.Profiles {
		for _, source := range profile.Sources {
			dir := clientsDir
			if source.Bundled && local[source.Name] {
				dir = bundledDir
			}
			add(path.Join(dir, source.Name+".yaml"), source.Data)
		}
	}
	return files
}

func sumFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return hex.EncodeToString(h.Sum(nil)), err
}

// Bytes returns the lock's file.
func (l *Lock) Bytes() []byte {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(l); err != nil {
		panic(err) // it holds only strings and numbers
	}
	return out.Bytes()
}

// SHA256 returns the hash of the lock's file: the thing to preregister.
func (l *Lock) SHA256() string { return sum(l.Bytes()) }

// File returns the lock as a file of a campaign's copy of the plan.
func (l *Lock) File() LockedFile {
	data := l.Bytes()
	return LockedFile{Path: lockFile, SHA256: sum(data), data: data}
}

// StoredLock reads the lock in a campaign's copy of the plan.
func StoredLock(dir string) (*Lock, error) { return ReadLock(filepath.Join(dir, lockFile)) }

// ReadLock reads a lock's file.
func ReadLock(path string) (*Lock, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	l := &Lock{}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(l); err != nil || l.Version != flatLock && l.Version != treeLock {
		err = errors.Join(err, errors.New("restore it, or delete it and freeze the plan again"))
		return nil, yamlfile.Pos{File: path}.Errorf("this is not a lock of version %d or %d: %v", flatLock, treeLock, err)
	}
	return l, nil
}

// Diff describes how a newer lock differs from l. It is empty if they are the same.
func (l *Lock) Diff(newer *Lock) string {
	if l.SHA256() == newer.SHA256() {
		return ""
	}
	var out strings.Builder
	old := map[string]LockedFile{}
	for _, f := range l.Files {
		old[f.Path] = f
	}
	for _, f := range newer.Files {
		out.WriteString(diffFile(old[f.Path], f))
		delete(old, f.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		fmt.Fprintf(&out, "%s: no longer used\n", name)
	}
	out.WriteString(l.diffShape(newer))
	for _, name := range slices.Sorted(maps.Keys(newer.Clients)) {
		if was, ok := l.Clients[name]; ok && was != newer.Clients[name] {
			fmt.Fprintf(&out, "%s: the version was %q and is %q\n", name, was, newer.Clients[name])
		}
	}
	if !slices.Equal(l.Order, newer.Order) {
		fmt.Fprintf(&out, "the order of the runs differs: there were %d and are %d\n", len(l.Order), len(newer.Order))
	}
	if out.Len() == 0 {
		return "the lock's own file was edited\n"
	}
	return out.String()
}

func diffFile(old, f LockedFile) string {
	text := func(f LockedFile) string { return strings.Join(f.Lines, "\n") + "\n" }
	switch {
	case old.Path == "":
		return fmt.Sprintf("%s: added, with SHA-256 %s\n", f.Path, f.SHA256)
	case !slices.Equal(old.Lines, f.Lines):
		return udiff.Unified("locked/"+f.Path, "now/"+f.Path, text(old), text(f))
	case old.SHA256 != f.SHA256 && f.Lines != nil:
		return f.Path + ": the same text, saved with other line ends or another encoding\n"
	case old.SHA256 != f.SHA256:
		return fmt.Sprintf("%s: changed; its SHA-256 was %s and is %s\n", f.Path, old.SHA256, f.SHA256)
	case old.Executable != f.Executable:
		return fmt.Sprintf("%s: executable was %t and is %t\n", f.Path, old.Executable, f.Executable)
	}
	return ""
}
