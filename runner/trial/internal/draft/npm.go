package draft

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"termarium/clients"
)

// usualNode is the version of Node.js for a package that asks for no later one.
const usualNode = 22

// FromNPM installs a package, in its newest version if none is given, and finds its program.
func FromNPM(ctx context.Context, name, pkg, version string, progress func(string)) (s Start, err error) {
	if version == "" {
		if version, err = askRegistry(ctx, pkg, "npm", "view", "--no-update-notifier", "--loglevel=error", withArch(pkg), "version"); err != nil {
			return s, err
		}
	}
	profile := &clients.Profile{Name: name, Install: &clients.Package{NPM: pkg, Version: version, Path: []string{"node_modules"}}}
	folders, err := clients.Installer{Sandbox: true, Progress: progress}.Install(ctx, profile, "")
	if err != nil {
		return s, err
	}
	s = Start{Name: name, Registry: "npm", Package: pkg, Version: version}
	err = s.examineNPM(os.DirFS(folders[0].Dir))
	return s, err
}

var arch = strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

func withArch(pkg string) string { return strings.ReplaceAll(pkg, "ARCH", arch) }

// manifest is a package.json.
type manifest struct {
	Bin                  json.RawMessage // a file, or files by the program's name
	Engines              json.RawMessage
	Scripts              map[string]string
	OptionalDependencies map[string]string
}

func (m manifest) programs(pkg string) (files map[string]string) {
	var only string
	if json.Unmarshal(m.Bin, &only) == nil {
		return map[string]string{path.Base(pkg): only}
	}
	_ = json.Unmarshal(m.Bin, &files) // without `bin` there are none
	return files
}

var firstNumber = regexp.MustCompile(`\d+`)

func (m manifest) node() int {
	var engines struct{ Node string }
	_ = json.Unmarshal(m.Engines, &engines)                        // any other form asks for nothing
	least, _ := strconv.Atoi(firstNumber.FindString(engines.Node)) // nor does one with no number
	return max(usualNode, least+least%2)                           // only even versions are kept up
}

// examineNPM sets the command, and what it needs, from an installation.
func (s *Start) examineNPM(installed fs.FS) error {
	dir := path.Join("node_modules", withArch(s.Package))
	var m manifest
	data, err := fs.ReadFile(installed, path.Join(dir, "package.json"))
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	if err != nil {
		return fmt.Errorf("reading the package.json of %s: %w", s.Package, err)
	}
	files := m.programs(withArch(s.Package))
	program := s.choose(slices.Sorted(maps.Keys(files)))
	folders := []string{dir}
	for _, optional := range slices.Sorted(maps.Keys(m.OptionalDependencies)) {
		folders = append(folders, path.Join("node_modules", optional), path.Join(dir, "node_modules", optional))
	}
	start := firstBytes(installed, path.Join(dir, files[program]))
	firstLine, _, _ := bytes.Cut(start, []byte("\n"))
	isNode := bytes.HasPrefix(start, []byte("#!")) && bytes.Contains(firstLine, []byte("node"))
	isPlaced := m.Scripts["preinstall"]+m.Scripts["install"]+m.Scripts["postinstall"] != ""
	native, hasNative := nativeProgram(installed, folders, program)
	switch {
	case bytes.HasPrefix(start, []byte(elf.ELFMAG)) && !strings.Contains(program, arch):
	case isNode && (!isPlaced || path.Base(native) != program):
		s.Node = m.node()
	case hasNative && (isPlaced || !bytes.HasPrefix(start, []byte("#!"))):
		s.Command = []string{path.Base(native)}
		s.Path = anyArch(installed, path.Dir(native))
	case !bytes.HasPrefix(start, []byte("#!")):
		return errors.New(s.Package + " has no program that runs without its install script; name the package that holds the program for Linux")
	}
	return nil
}

// choose sets the command to the program that is most likely the client, and returns it.
func (s *Start) choose(programs []string) string {
	if len(programs) == 0 {
		return ""
	}
	at := slices.Index(programs, s.Name)
	if at < 0 {
		at = max(slices.IndexFunc(programs, func(p string) bool { return strings.HasPrefix(path.Base(s.Package), p) }), 0)
	}
	s.Command = []string{programs[at]}
	s.Others = slices.Concat(programs[:at], programs[at+1:])
	return programs[at]
}

func firstBytes(folder fs.FS, name string) []byte {
	f, err := folder.Open(name)
	if err != nil {
		return nil
	}
	defer f.Close()
	start := make([]byte, 128)
	n, _ := io.ReadFull(f, start) // a short file is whole
	return start[:n]
}

var library = regexp.MustCompile(`\.(node|so)(\.|$)`)

// nativeProgram returns the compiled program with a name, or else the largest, from the first of some folders that has
// any. Sorted by name, a platform's plain package comes before its variants, such as that for musl.
func nativeProgram(installed fs.FS, folders []string, name string) (found string, ok bool) {
	for _, folder := range folders {
		var largest int64
		_ = fs.WalkDir(installed, folder, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || library.MatchString(entry.Name()) {
				return nil //nolint:nilerr // the package of another platform is not installed
			}
			info, err := entry.Info()
			if err != nil || !bytes.HasPrefix(firstBytes(installed, file), []byte(elf.ELFMAG)) {
				return err
			}
			if entry.Name() == name {
				found = file
				return fs.SkipAll
			}
			if info.Size() > largest {
				found, largest = file, info.Size()
			}
			return nil
		})
		if found != "" {
			return found, true
		}
	}
	return "", false
}

// anyArch returns a glob for a folder on any processor, unless that would match another folder too.
func anyArch(installed fs.FS, folder string) string {
	glob := strings.ReplaceAll(folder, arch, "*64")
	if found, _ := fs.Glob(installed, glob); len(found) == 1 {
		return glob
	}
	return folder
}
