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
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Package says where a client comes from.
type Package struct {
	NPM     string   `yaml:"npm,required" doc:"The npm package. ARCH in its name stands for x64 or arm64."`
	Version string   `yaml:"version,required" doc:"The exact version to install."`
	Tested  []string `yaml:"tested" doc:"Versions that the profile is known to read. Any other gives a warning."`
	Node    int      `yaml:"node" doc:"The major version of Node.js that the client needs in the guest, from conda-forge."`
	Path    []string `yaml:"path" doc:"Folders of the installation to put on the guest's PATH, as globs. Default: node_modules/.bin."`
	Omit    []string `yaml:"omit" doc:"Files and folders of the installation that the client never uses, as globs."`
}

var (
	npmName      = regexp.MustCompile(`^(@\w[\w.-]*/)?\w[\w.-]*$`)
	exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
	versionWord  = regexp.MustCompile(`\d+\.\d+(\.\d+)+([-+][\w.+-]*\w)?`)
)

// Validate implements yamlfile's check.
func (p *Package) Validate() error {
	var errs []error
	if !npmName.MatchString(p.NPM) {
		errs = append(errs, fmt.Errorf("%q is not the name of an npm package", p.NPM))
	}
	for _, glob := range slices.Concat(p.Path, p.Omit) {
		if _, err := filepath.Match(glob, ""); err != nil || !filepath.IsLocal(glob) {
			errs = append(errs, fmt.Errorf("%q is not a glob inside the installation", glob))
		}
	}
	return errors.Join(append(errs, CheckVersion(p.Version))...)
}

// CheckVersion refuses a range or a tag, which would mean different programs on different days.
func CheckVersion(version string) error {
	if !exactVersion.MatchString(version) {
		return fmt.Errorf("expected an exact version such as 1.2.3, found %q", version)
	}
	return nil
}

// ParseVersion picks the version out of what a version command printed. It is empty if there is none.
func ParseVersion(output string) string { return versionWord.FindString(output) }

// Warning says why the profile may misread this version of its client, or is empty. An empty version is the pinned one.
func (p *Profile) Warning(version string) string {
	if p.Unverified {
		return fmt.Sprintf("the profile %s has never been run against its client", p.Name)
	}
	if p.Install == nil || len(p.Install.Tested) == 0 {
		return ""
	}
	if version = cmp.Or(version, p.Install.Version); slices.Contains(p.Install.Tested, version) {
		return ""
	}
	return fmt.Sprintf("%s %s is not among the tested versions (%s); try it with `termarium client test %s@%s --live`",
		p.Name, version, strings.Join(p.Install.Tested, ", "), p.Name, version)
}

// Installed is a folder in the user's cache. Nothing in it depends on its path.
type Installed struct {
	Dir     string
	ID      string // the folder's name, which changes with whatever decides its content
	Version string
	Bin     []string // folders for PATH, relative to Dir
}

// Install puts a version of the profile's client (if empty, the pinned one) in the user's cache, unless it is there. It
// returns the client's folder, then that of Node.js if the client needs it, and none for a profile without `install`.
// Progress, which may be nil, is told of each download.
func Install(ctx context.Context, p *Profile, version string, progress func(string)) ([]Installed, error) {
	if p.Install == nil {
		return nil, nil
	}
	version = cmp.Or(version, p.Install.Version)
	if err := CheckVersion(version); err != nil {
		return nil, err
	}
	recipes := []recipe{p.Install.recipe(version)}
	if p.Install.Node != 0 {
		recipes = append(recipes, nodeRecipe(p.Install.Node))
	}
	var folders []Installed
	for _, r := range recipes {
		folder, err := r.ensure(ctx, progress)
		if err != nil {
			return nil, fmt.Errorf("installing %s %s for client %s: %w", r.name, r.version, p.Name, err)
		}
		folders = append(folders, folder)
	}
	return folders, nil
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
	bin, omit     []string
	fetch         func(ctx context.Context, dir string) error // creates dir; its parent is scratch space
}

func (r recipe) id() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", r.name, r.omit, runtime.GOARCH))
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
		if progress != nil {
			progress(fmt.Sprintf("Installing %s %s", r.name, r.version))
		}
		if err := r.build(ctx, folder.Dir); err != nil {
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
	scratch := dir + ".partial"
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
