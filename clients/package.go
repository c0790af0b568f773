package clients

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"termarium/clients/yamlfile"
)

// Package says where a client comes from: npm, PyPI, or a folder or an archive of the user's.
type Package struct {
	NPM     string              `yaml:"npm" doc:"The npm package. ARCH in its name stands for x64 or arm64."`
	PyPI    string              `yaml:"pypi" doc:"The PyPI package, with any extras in brackets. It and all that it needs must come as wheels."`
	From    yamlfile.At[string] `yaml:"from" doc:"A folder, or a tar or zip archive, relative to this file."`
	SHA256  string              `yaml:"sha256" doc:"With from: its SHA-256. Leave it out to be told."`
	Version string              `yaml:"version,required" doc:"The exact version to install. With from, the version that it holds."`
	Tested  []string            `yaml:"tested" doc:"Versions that the profile is known to read. Any other gives a warning."`
	Node    int                 `yaml:"node" doc:"The earliest major version of Node.js that the client runs on. Your own is used if it fits, and else conda-forge's."`
	Python  string              `yaml:"python" doc:"With pypi: the version of Python, from conda-forge. Default: 3.12."`
	Path    []string            `yaml:"path" doc:"Folders of the installation to put on the guest's PATH, as globs. Default: node_modules/.bin for npm, and else bin."`
	Omit    []string            `yaml:"omit" doc:"Files and folders of the installation that the client never uses, as globs."`
}

// pythonSuffix is what PEP 440 lets follow a release's numbers, in its normal form.
const pythonSuffix = `((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?`

var (
	npmName       = regexp.MustCompile(`^(@\w[\w.-]*/)?\w[\w.-]*$`)
	pypiName      = regexp.MustCompile(`^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?(\[[\w.-]+(, ?[\w.-]+)*\])?$`)
	pythonRelease = regexp.MustCompile(`^3\.\d+(\.\d+)?$`)
	sha256Digits  = regexp.MustCompile(`^[0-9A-Fa-f]{64}$`)
	exactVersion  = regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
	pypiVersion   = regexp.MustCompile(`^\d+(\.\d+)*` + pythonSuffix + `(\+[a-z0-9]+(\.[a-z0-9]+)*)?$`)
	localVersion  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][\w.+-]{0,63}$`) })
	versionWords  = []*regexp.Regexp{
		regexp.MustCompile(`\d+\.\d+(\.\d+)+` + pythonSuffix + `([-+][\w.+-]*\w)?`),
		regexp.MustCompile(`\d+\.\d+` + pythonSuffix),
	}
)

// Validate implements yamlfile's check.
func (p *Package) Validate() error {
	if err := p.checkOrigin(); err != nil {
		return err
	}
	var errs []error
	for _, glob := range slices.Concat(p.Path, p.Omit) {
		if _, err := filepath.Match(glob, ""); err != nil || !filepath.IsLocal(glob) {
			errs = append(errs, fmt.Errorf("%q is not a glob inside the installation", glob))
		}
	}
	return errors.Join(append(errs, p.CheckVersion(p.Version))...)
}

func (p *Package) checkOrigin() error {
	origins := slices.DeleteFunc([]string{p.NPM, p.PyPI, p.From.Value}, func(s string) bool { return s == "" })
	switch {
	case len(origins) == 0:
		return errors.New("`install` needs one of `npm`, `pypi` and `from`")
	case len(origins) > 1:
		return errors.New("`install` takes only one of `npm`, `pypi` and `from`; to drop one that is inherited, make it empty, as in `npm: ''`")
	case p.NPM != "" && !npmName.MatchString(p.NPM):
		return fmt.Errorf("%q is not the name of an npm package", p.NPM)
	case p.PyPI != "" && (!pypiName.MatchString(p.PyPI) || isDistributionFile(p.PyPI)):
		return fmt.Errorf("%q is not the name of a PyPI package", p.PyPI)
	case p.Python != "" && p.PyPI == "":
		return errors.New("`python` is for a package from `pypi`")
	case p.Python != "" && !pythonRelease.MatchString(p.Python):
		return fmt.Errorf("expected a version of Python such as 3.12, found %q", p.Python)
	case p.SHA256 != "" && p.From.Value == "":
		return errors.New("`sha256` is for a folder or an archive that `from` names")
	case p.From.Value != "" && !sha256Digits.MatchString(p.SHA256):
		return p.askForHash()
	}
	return nil
}

// CheckVersion refuses a version that is not exact, or that the package's origin cannot give.
func (p *Package) CheckVersion(version string) error {
	switch {
	case p.PyPI != "" && !pypiVersion.MatchString(version):
		return fmt.Errorf("expected an exact version as PyPI writes it, such as 1.2.3 or 2.0rc1, with no epoch; found %q", version)
	case p.PyPI != "":
		return nil
	case p.From.Value == "":
		return CheckVersion(version)
	case version != p.Version:
		return fmt.Errorf("%s holds version %s alone; another version needs a profile of its own", p.From.Value, p.Version)
	case !localVersion().MatchString(version):
		return fmt.Errorf("a version takes up to 64 letters, digits, dots, + and -, found %q", version)
	}
	return nil
}

// CheckVersion refuses a range or a tag of npm, which would mean different programs on different days.
func CheckVersion(version string) error {
	if !exactVersion.MatchString(version) {
		return fmt.Errorf("expected an exact version such as 1.2.3, found %q", version)
	}
	return nil
}

// ParseVersion picks the version out of what a version command printed. It is empty if there is none.
func ParseVersion(output string) string {
	for _, word := range versionWords {
		if version := word.FindString(output); version != "" {
			return version
		}
	}
	return ""
}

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
