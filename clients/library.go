package clients

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
)

//go:embed *.yaml screens
var embedded embed.FS

const extension = ".yaml"

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Library finds profiles by name: first in a folder, then among the bundled ones.
type Library struct {
	Dir     string // the `clients` folder beside a plan; it may be empty or absent
	Bundled fs.FS  // nil for the embedded profiles
}

// Names returns the name of every profile, sorted.
func (l Library) Names() []string {
	files, _ := fs.Glob(l.bundled(), "*"+extension)
	if l.Dir != "" {
		own, _ := fs.Glob(os.DirFS(l.Dir), "*"+extension)
		files = append(files, own...)
	}
	var names []string
	for _, file := range files {
		if name := strings.TrimSuffix(file, extension); validName.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Load reads and checks a profile. The error for an unknown name has no position.
func (l Library) Load(name string) (*Profile, error) {
	f, err := l.find(name, false)
	if err != nil {
		return nil, err
	}
	return l.load(f)
}

// LoadFile reads and checks the profile in a file. What it extends is looked for beside it, then among the bundled ones.
func LoadFile(path string) (*Profile, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return Library{Dir: filepath.Dir(path)}.load(profileFile{Source{Name: name, Data: data}, path})
}

// Screens returns the profile's saved screens, which are in screens/NAME beside its file, and the name of that folder.
// A profile that has none takes those of the one that it extends.
func (p *Profile) Screens() (folder fs.FS, name string) {
	for _, source := range p.Sources {
		name = filepath.Join("screens", source.Name)
		if source.Bundled {
			folder, _ = fs.Sub(embedded, name)
			return folder, "bundled:" + name
		}
		name = filepath.Join(filepath.Dir(p.Pos.File), name)
		if _, err := os.Stat(name); err == nil {
			return os.DirFS(name), name
		}
	}
	name = filepath.Join(filepath.Dir(p.Pos.File), "screens", p.Name)
	return os.DirFS(name), name
}

// profileFile is a source with the name that errors give it.
type profileFile struct {
	Source
	path string
}

func (l Library) bundled() fs.FS {
	if l.Bundled != nil {
		return l.Bundled
	}
	return embedded
}

func (l Library) find(name string, onlyBundled bool) (profileFile, error) {
	if !validName.MatchString(name) {
		return profileFile{}, yamlfile.Unknown("client", name, l.Names())
	}
	if l.Dir != "" && !onlyBundled {
		path := filepath.Join(l.Dir, name+extension)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			data, err := yamlfile.Read(path)
			return profileFile{Source{Name: name, Data: data}, path}, err
		}
		// Falling back to a bundled profile here would run something other than what the user wrote.
		misnamed := filepath.Join(l.Dir, name+".yml")
		if _, err := os.Stat(misnamed); err == nil {
			return profileFile{}, yamlfile.Pos{File: misnamed}.Errorf("a profile's file must end in %s; rename it", extension)
		}
	}
	data, err := fs.ReadFile(l.bundled(), name+extension)
	if err != nil {
		if onlyBundled {
			l.Dir = ""
		}
		return profileFile{}, yamlfile.Unknown("client", name, l.Names())
	}
	return profileFile{Source{Name: name, Bundled: true, Data: data}, "bundled:" + name + extension}, nil
}

func (l Library) load(f profileFile) (*Profile, error) {
	var errs yamlfile.Errors
	p := &Profile{}
	node := l.resolve(f, p, &errs)
	if node == nil {
		return nil, errs.Err()
	}
	errs.Add(node.Pos, yamlfile.Decode(node, p, nil))
	if at := node.Get("version"); at != nil && p.Version != 1 && len(errs) == 0 {
		errs.Addf(at.Pos, "this Termarium reads profiles of version 1, not %d", p.Version)
	}
	if at := node.Get("name"); at != nil && p.Name != "" && p.Name != f.Name {
		if at.Pos.File == f.path {
			errs.Addf(at.Pos, "the name is %q, but the file is called %s; make them agree", p.Name, filepath.Base(f.path))
		} else {
			errs.Addf(node.Pos, `the key "name" is missing`)
		}
	}
	if at := node.Get("command"); at != nil && len(errs) == 0 && (len(p.Command) == 0 || p.Command[0] == "") {
		errs.Addf(at.Pos, "the command is empty")
	}
	if len(errs) == 0 {
		errs.Add(node.Pos, p.checkTemplates())
	}
	if len(errs) > 0 {
		return nil, errs.Err()
	}
	return p, nil
}

// resolve returns the file's keys laid over those that it extends, or nil, and notes each file in p.Sources.
func (l Library) resolve(f profileFile, p *Profile, errs *yamlfile.Errors) *yamlfile.Node {
	p.Sources = append(p.Sources, f.Source)
	node, err := yamlfile.Parse(f.path, f.Data)
	errs.Add(yamlfile.Pos{File: f.path}, err)
	if node == nil || node.Get("extends") == nil {
		return node
	}
	at := node.Get("extends")
	var name string
	if err := yamlfile.Decode(at, &name, nil); err != nil {
		errs.Add(at.Pos, err)
		return nil
	}
	parent, err := l.find(name, name == f.Name || f.Bundled)
	if err != nil {
		errs.Add(at.Pos, err)
		return nil
	}
	if slices.ContainsFunc(p.Sources, func(s Source) bool { return s.Name == name && s.Bundled == parent.Bundled }) {
		errs.Addf(at.Pos, "profiles extend each other in a circle: %s leads back to %s", name, f.Name)
		return nil
	}
	base := l.resolve(parent, p, errs)
	if base == nil {
		return nil
	}
	return yamlfile.Overlay(base, node)
}
