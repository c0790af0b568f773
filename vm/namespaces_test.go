package vm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inSandbox prints what a sandbox says of nesting, and then the output of a script in it.
func inSandbox(args []string) error {
	ctx := context.Background()
	m, err := OpenSandbox(ctx, SandboxConfig{})
	if err != nil {
		return err
	}
	defer m.Close()
	g, err := m.Restore(ctx)
	if err != nil {
		return err
	}
	problem, probeErr := g.ProbeNesting(ctx, nil)
	fmt.Print(problem)
	p, err := g.Start(ctx, Command{Args: []string{"sh", "-c", args[0]}})
	if err == nil {
		_, err = io.Copy(os.Stdout, p)
	}
	return errors.Join(probeErr, err)
}

// onOtherHost runs inSandbox in a user and mount namespace, after a script has made that look like another host.
func onOtherHost(t *testing.T, setUp, script string) string {
	_, err := bubblewrap.Find()
	needs(t, err)
	privateCache(t)
	self, err := os.Executable()
	require.NoError(t, err)
	// bwrap refuses to run as an ordinary user with capabilities, so the namespace's user is root.
	out, err := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-ec", setUp+`; exec "$0" sandbox "$1"`, self, script).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// The stand-in for bwrap lets the sandbox start, and inside it fails as the real one does under bwrap-userns-restrict.
func TestProbeFindsAHostThatForbidsNesting(t *testing.T) {
	const symptom = "bwrap: No permissions to create a new namespace"
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "failing"), []byte("#!/bin/sh\necho '"+symptom+"' >&2; exit 1\n"), 0o755))
	assert.Empty(t, onOtherHost(t, "true", "true"))
	setUp := fmt.Sprintf("cd '%s'; cp /usr/bin/bwrap .; PATH=$PWD:$PATH; mount --bind failing /usr/bin/bwrap", dir)
	assert.Contains(t, onOtherHost(t, setUp, "true"), "cannot start a sandbox of its own on this machine ("+symptom+")")
}

func TestCertificatesOfOtherDistributions(t *testing.T) {
	for name, layout := range map[string]string{
		"Fedora": `mkdir -p pki/tls/certs pki/tls/private pki/ca-trust/extracted/pem; echo root >pki/ca-trust/extracted/pem/tls.pem
			echo key >pki/tls/private/key; ln -s ../pki/tls/certs ssl/certs; ln -s ../../ca-trust/extracted/pem/tls.pem pki/tls/certs/a.pem`,
		"Arch": `mkdir -p ssl/certs ca-certificates/extracted/cadir; echo root >ca-certificates/extracted/cadir/a.pem
			ln -s ../../ca-certificates/extracted/cadir/a.pem ssl/certs/a.pem`,
		"openSUSE": `mkdir -p /var/lib/ca-certificates/pem; echo root >/var/lib/ca-certificates/pem/a.pem
			ln -s ../../var/lib/ca-certificates/pem ssl/certs`,
	} {
		t.Run(name, func(t *testing.T) {
			setUp := "mount -t tmpfs none /etc; mount -t tmpfs none /var/lib; cd /etc; mkdir ssl; " + layout
			assert.Equal(t, "root\n", onOtherHost(t, setUp, "cat /etc/ssl/certs/a.pem /etc/pki/tls/private/key 2>/dev/null"))
		})
	}
}

func TestAdviceOnUbuntu(t *testing.T) {
	noble := appArmor{restricts: true}.advice()
	assert.Contains(t, noble, "/usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/termarium-bwrap")
	assert.NotContains(t, noble, "sysctl")
	assert.NotContains(t, noble, filepath.Base(confiningProfile))
	assert.Contains(t, appArmor{restricts: true, confinesBwrap: true}.advice(), "apparmor_parser -R "+confiningProfile)
	assert.NotContains(t, appArmor{}.advice(), "AppArmor")
}
