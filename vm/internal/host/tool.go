package host

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Tool is a program and the Debian packages that hold it.
type Tool struct{ Name, Package string }

// Find returns the program's path. It also looks in sbin, which is not in an ordinary user's PATH on Debian.
func (t Tool) Find() (string, error) {
	for _, name := range []string{t.Name, "/usr/sbin/" + t.Name} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed. %s", t.Name, HowToInstall(t.Package))
}

// FindAll names all the missing programs at once.
func FindAll(tools []Tool) error {
	var names, packages []string
	for _, t := range tools {
		if _, err := t.Find(); err != nil {
			names = append(names, t.Name)
			packages = append(packages, t.Package)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("not installed: %s. %s", strings.Join(names, ", "), HowToInstall(packages...))
}

// packageManager is that of a family of distributions.
type packageManager struct {
	family  string            // as ID or ID_LIKE of os-release has it
	command string            // that installs the packages named after it
	names   map[string]string // where they differ from Debian's; empty for a package that the family is not known to have
}

var packageManagers = []packageManager{
	{"debian", "sudo apt-get install --no-install-recommends", nil},
	{"fedora", "sudo dnf install", map[string]string{
		"libvirt-daemon": "libvirt-daemon-common", "qemu-system-x86": "qemu-system-x86-core", "qemu-utils": "qemu-img",
		"uidmap": "shadow-utils", "openssh-client": "openssh-clients", "debian-archive-keyring": "debian-keyring", "mmdebstrap": "",
	}},
	{"arch", "sudo pacman -S", map[string]string{
		"libvirt-daemon": "libvirt", "libvirt-daemon-driver-qemu": "libvirt", "qemu-utils": "qemu-img",
		"uidmap": "shadow", "openssh-client": "openssh", "mmdebstrap": "",
	}},
	{"suse", "sudo zypper install", map[string]string{
		"libvirt-daemon": "libvirt-daemon-common", "qemu-system-x86": "qemu-x86", "qemu-utils": "qemu-tools",
		"uidmap": "shadow", "openssh-client": "openssh-clients", "debian-archive-keyring": "", "mmdebstrap": "",
	}},
}

// HowToInstall says how this host gets its equivalents of some Debian packages.
func HowToInstall(packages ...string) string {
	return howToInstall(osRelease(), strings.Fields(strings.Join(packages, " ")))
}

func howToInstall(release string, packages []string) string {
	families := strings.Fields(releaseField(release, "ID") + " " + releaseField(release, "ID_LIKE"))
	i := slices.IndexFunc(packageManagers, func(m packageManager) bool { return slices.Contains(families, m.family) })
	if i < 0 {
		return "Install your distribution's equivalent of Debian's " + strings.Join(packages, ", ")
	}
	var known, unknown, advice []string
	for _, debian := range packages {
		switch name, differs := packageManagers[i].names[debian]; {
		case !differs:
			known = append(known, debian)
		case name == "":
			unknown = append(unknown, debian)
		default:
			known = append(known, name)
		}
	}
	if known != nil {
		advice = append(advice, "Install with: "+packageManagers[i].command+" "+strings.Join(slices.Compact(known), " "))
	}
	if unknown != nil {
		advice = append(advice, "Your distribution may have no package of "+strings.Join(unknown, " or ")+". A guest's root file system is built "+
			"once, with mmdebstrap, apt and Debian's keys. Without them, run `termarium machine build` on Debian or Ubuntu and copy "+
			"~/.cache/termarium/bases here, or use the sandbox, or adopt a domain")
	}
	return strings.Join(advice, "\n")
}

// Distribution returns the name and version of the host's distribution.
func Distribution() string { return releaseField(osRelease(), "PRETTY_NAME") }

func osRelease() string {
	release, _ := os.ReadFile("/etc/os-release") // without it the distribution is unknown
	return string(release)
}

func releaseField(release, name string) string {
	for line := range strings.Lines(release) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			return strings.Trim(value, "\"'\n")
		}
	}
	return ""
}
