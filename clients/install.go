package clients

import (
	"cmp"
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Installed is a folder in the user's cache. Nothing in it depends on its path on the host.
type Installed struct {
	Dir     string
	ID      string // the folder's name, which changes with whatever decides its content
	Version string
	Bin     []string // folders for PATH, relative to Dir
}

// Installer puts clients in the user's cache.
type Installer struct {
	Sandbox  bool         // they are to run only in the sandbox, which shows the host's /usr
	Progress func(string) // told of each download; may be nil
}

// Install is that of an Installer for any kind of machine.
func Install(ctx context.Context, p *Profile, version string, progress func(string)) ([]Installed, error) {
	return Installer{Progress: progress}.Install(ctx, p, version)
}

// Install puts a version of the profile's client (if empty, the pinned one) in the user's cache, unless it is there. It
// returns the client's folder, then that of Node.js if the client needs it, and none for a profile without `install`.
func (i Installer) Install(ctx context.Context, p *Profile, version string) ([]Installed, error) {
	recipes, err := i.recipes(ctx, p, version)
	if err != nil {
		return nil, err
	}
	if i.Progress == nil {
		i.Progress = func(string) {}
	}
	var folders []Installed
	for _, r := range recipes {
		folder, err := r.ensure(ctx, i.Progress)
		if err != nil {
			return nil, r.failure(p, err)
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// Check says what this host lacks for Install, and downloads nothing.
func (i Installer) Check(ctx context.Context, p *Profile, version string) error {
	_, err := i.recipes(ctx, p, version)
	return err
}

// recipes returns those of a client, if each is in the cache or can be made.
func (i Installer) recipes(ctx context.Context, p *Profile, version string) ([]recipe, error) {
	if p.Install == nil {
		return nil, nil
	}
	version = cmp.Or(version, p.Install.Version)
	if err := p.Install.CheckVersion(version); err != nil {
		return nil, err
	}
	if err := p.Install.checkSource(ctx); err != nil {
		return nil, err
	}
	recipes := []recipe{p.Install.recipe(version)}
	if p.Install.Node != 0 {
		recipes = append(recipes, i.nodeRecipe(ctx, p.Install.Node))
	}
	cache, err := cacheDir()
	if err != nil {
		return nil, err
	}
	for _, r := range recipes {
		if _, absent := os.Stat(filepath.Join(cache, r.id())); absent != nil && r.check != nil {
			err = errors.Join(err, r.failure(p, r.check()))
		}
	}
	return recipes, err
}

// InstalledVersions returns the versions of the profile's client that are in the user's cache.
func (p *Profile) InstalledVersions() []string {
	cache, err := cacheDir()
	if p.Install == nil || err != nil {
		return nil
	}
	entries, _ := os.ReadDir(cache)
	var versions []string
	for _, entry := range entries {
		if parts := strings.Split(entry.Name(), "@"); len(parts) == 3 && p.Install.recipe(parts[1]).id() == entry.Name() {
			versions = append(versions, parts[1])
		}
	}
	return versions
}

// recipe makes one folder of the cache.
type recipe struct {
	name, version string
	label         string // for messages, if the name says nothing to a person
	variant       string // whatever else decides the content
	bin, omit     []string
	check         func() error                                // for what fetch needs of the host; may be nil
	fetch         func(ctx context.Context, dir string) error // creates dir; its parent is scratch space
}

func (p *Package) recipe(version string) recipe {
	var r recipe
	switch {
	case p.PyPI != "":
		r = p.pypiRecipe(version)
	case p.From.Value != "":
		r = p.localRecipe(version)
	default:
		r = p.npmRecipe(version)
	}
	if len(p.Path) > 0 {
		r.bin = p.Path
	}
	return r
}

func (r recipe) String() string { return cmp.Or(r.label, r.name) + " " + r.version }

// failure says whose installation an error stops, if there is one.
func (r recipe) failure(p *Profile, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("installing %s for client %s: %w", r, p.Name, err)
}

func (r recipe) id() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s%s", r.name, r.omit, runtime.GOARCH, r.variant))
	return fmt.Sprintf("%s@%s@%x", filepath.Base(r.name), r.version, sum[:4])
}

func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "termarium", "clients"), err
}

func (r recipe) ensure(ctx context.Context, progress func(string)) (Installed, error) {
	cache, err := cacheDir()
	if err != nil {
		return Installed{}, err
	}
	folder := Installed{Dir: filepath.Join(cache, r.id()), ID: r.id(), Version: r.version}
	if _, err := os.Stat(folder.Dir); err != nil {
		progress("Installing " + r.String())
		stop := remindOfInstall(folder.Dir+scratchSuffix, progress)
		err := r.build(ctx, folder.Dir)
		stop()
		if err != nil {
			return Installed{}, cmp.Or(ctx.Err(), err)
		}
	}
	for _, glob := range r.bin {
		found, _ := fs.Glob(os.DirFS(folder.Dir), filepath.Clean(glob))
		folder.Bin = append(folder.Bin, found...)
	}
	if len(folder.Bin) == 0 {
		return Installed{}, fmt.Errorf("%s holds no %s; mend `install.path` in the profile", folder.Dir, strings.Join(r.bin, " or "))
	}
	return folder, nil
}

const scratchSuffix = ".partial"

// build fetches into a folder aside and renames it, so that dir is whole or absent.
func (r recipe) build(ctx context.Context, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	scratch := dir + scratchSuffix
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	aside := filepath.Join(scratch, "new")
	if err := r.fetch(ctx, aside); err != nil {
		return err
	}
	if err := errors.Join(prune(aside, r.omit), makeReadable(aside)); err != nil {
		return err
	}
	return os.Rename(aside, dir)
}

func prune(dir string, globs []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, glob := range globs {
		found, _ := fs.Glob(root.FS(), filepath.Clean(glob))
		for _, name := range found {
			if err := root.RemoveAll(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// makeReadable undoes a strict umask, since the guest's user is not the owner. It also marks programs as such,
// which some packages leave to an install script.
func makeReadable(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode()&0o100 != 0 || isProgram(path) {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	})
}

func isProgram(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var magic [4]byte
	_, err = f.Read(magic[:])
	return err == nil && string(magic[:]) == elf.ELFMAG
}
