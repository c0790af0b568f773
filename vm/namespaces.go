package vm

import (
	"context"
	_ "embed" // the AppArmor profile
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

//go:embed bwrap.apparmor
var bwrapProfile string

// appArmor is what a host's AppArmor does to user namespaces.
type appArmor struct {
	restricts     bool // an ordinary user's get no capabilities without a profile, as on Ubuntu from 23.10 on
	confinesBwrap bool // a profile lets bwrap have them, and denies them to what it starts, as on Ubuntu from 25.04 on
}

const confiningProfile = "/etc/apparmor.d/bwrap-userns-restrict"

func hostAppArmor() appArmor {
	setting, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	_, profileErr := os.Stat(confiningProfile)
	return appArmor{restricts: strings.TrimSpace(string(setting)) == "1", confinesBwrap: profileErr == nil}
}

// advice says how to let bwrap, and what it starts, make user namespaces.
func (a appArmor) advice() string {
	if !a.restricts && !a.confinesBwrap {
		return "It needs user namespaces. A container may forbid them; on a host, see: sysctl user.max_user_namespaces kernel.unprivileged_userns_clone"
	}
	lines := []string{"AppArmor restricts user namespaces here, as it does on Ubuntu. This allows them for bwrap alone, and lasts:"}
	if a.confinesBwrap {
		lines = append(lines, fmt.Sprintf("  sudo ln -s %[1]s /etc/apparmor.d/disable/ && sudo apparmor_parser -R %[1]s", confiningProfile))
	}
	_, rules, _ := strings.Cut(strings.TrimSpace(bwrapProfile), "\n") // without the comment
	return strings.Join(append(lines,
		"  echo "+shellescape.Quote(strings.ReplaceAll(rules, "\n", " "))+" | sudo tee /etc/apparmor.d/termarium-bwrap",
		"  sudo apparmor_parser -r /etc/apparmor.d/termarium-bwrap"), "\n")
}

// nestingProbe starts a sandbox as Codex does: with the bwrap on the PATH if there is one, and else with a program that no
// AppArmor profile covers.
const nestingProbe = `if command -v bwrap >/dev/null; then exec bwrap --unshare-user --unshare-pid --unshare-net --ro-bind / / true; fi
	exec unshare --map-root-user --mount --net true`

// ProbeNesting tries whether a client can start a sandbox of its own in the guest, with its folders first on the PATH. If it
// cannot, the problem says why, and how to mend it.
func (g *Guest) ProbeNesting(ctx context.Context, folders []string) (problem string, err error) {
	path := "PATH=" + strings.Join(append(slices.Clone(folders), Path), ":")
	p, err := g.Start(ctx, Command{Args: []string{"/bin/sh", "-c", nestingProbe}, Env: []string{path}})
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { p.Close() })()
	output, _ := io.ReadAll(io.LimitReader(p, 1<<10)) // Wait reports a guest that is lost
	status, err := p.Wait(ctx)
	if err != nil || status == 0 {
		return "", err
	}
	advice := hostAppArmor().advice()
	if g.domain != nil {
		advice = "The user " + User + " needs user namespaces. In an Ubuntu guest, set kernel.apparmor_restrict_unprivileged_userns=0 " +
			"in /etc/sysctl.d, disable any profile bwrap-userns-restrict, and adopt a new snapshot."
	}
	return fmt.Sprintf("a client cannot start a sandbox of its own on this machine (%s).\n%s", strings.TrimSpace(string(output)), advice), nil
}
