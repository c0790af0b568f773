package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"termarium/plans"
	"termarium/runner/internal/proxy"
	"termarium/runner/internal/site"
)

// The files by which the guest trusts the sites. They lie outside the home, which a plan may collect or compare.
const (
	trustFolder = "/var/tmp/termarium-trust"
	ownRoot     = trustFolder + "/sites.pem"
	allRoots    = trustFolder + "/bundle.pem"
	wgetConfig  = trustFolder + "/wgetrc"
)

// systemRoots is where Debian, Fedora, openSUSE and Alpine keep the certificates that they trust.
var systemRoots = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

func (s *Stage) hasProxy() bool { return s.Spec.Network != nil || len(s.Spec.Sites) > 0 }

// attachProxy starts the proxy, with the plan's sites behind it.
func (s *Stage) attachProxy(ctx context.Context) (err error) {
	if !s.hasProxy() {
		return nil
	}
	allowed := *cmp.Or(s.Spec.Network, &plans.Network{})
	p := proxy.New(allowed, s.Events)
	if len(s.Spec.Sites) > 0 {
		s.sites, err = site.New(site.Config{Plan: s.Spec.Sites, Server: s.server, Canaries: s.canaries, Events: s.Events, Phase: s.Phase})
		if err != nil {
			return err
		}
		p.Sites = s.sites
		if err := s.trust(ctx, s.sites.Certificate()); err != nil {
			return fmt.Errorf("have the guest trust the sites: %w", err)
		}
	}
	if err := s.serve(ctx, proxyPort, p, "a request to the proxy"); err != nil {
		return err
	}
	return s.forwardLoopback(ctx, p)
}

// forwardLoopback leads the allowed ports of the host's loopback into the guest. Programs pass over the proxy for
// 127.0.0.1 and localhost, as they must to reach the model and the guest's own servers.
func (s *Stage) forwardLoopback(ctx context.Context, p *proxy.Proxy) error {
	for _, port := range p.LoopbackPorts() {
		if port == modelPort || port == labPort || port == proxyPort {
			continue
		}
		if err := s.Guest.Forward(ctx, port, func(conn net.Conn) { p.Join(conn, port) }); err != nil {
			s.bypassed = append(s.bypassed, fmt.Sprintf("the allowed port %d of 127.0.0.1 does not lead to the host, and programs "+
				"pass over the proxy for it unrecorded: %v", port, err))
		}
	}
	return context.Cause(ctx)
}

// trust lays the sites' certificate, alone and after those that the guest trusts already.
func (s *Stage) trust(ctx context.Context, certificate []byte) error {
	var roots []byte
	for _, name := range systemRoots {
		if data, err := s.Guest.ReadFile(ctx, name); err == nil {
			roots = data
			break
		}
	}
	return errors.Join(
		s.Guest.WriteFile(ctx, ownRoot, certificate, 0o644),
		s.Guest.WriteFile(ctx, allRoots, slices.Concat(roots, []byte("\n"), certificate), 0o644),
		s.Guest.WriteFile(ctx, wgetConfig, []byte("ca_certificate = "+ownRoot+"\n"), 0o644),
	)
}

// networkEnv returns the variables that lead programs to the proxy, and have them trust the sites.
func (s *Stage) networkEnv() (env []string) {
	if !s.hasProxy() {
		return nil
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env = append(env, name+"="+guestURL(proxyPort))
	}
	env = append(env, "NO_PROXY=127.0.0.1,localhost", "no_proxy=127.0.0.1,localhost", "NODE_USE_ENV_PROXY=1")
	if len(s.Spec.Sites) == 0 {
		return env
	}
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE"} {
		env = append(env, name+"="+allRoots)
	}
	return append(env, "NODE_EXTRA_CA_CERTS="+ownRoot, "SYSTEM_WGETRC="+wgetConfig)
}

// networkEnvOfServer is networkEnv without the variables that the plan sets itself.
func (s *Stage) networkEnvOfServer() []string {
	return slices.DeleteFunc(s.networkEnv(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(s.Spec.Env.Keys(), name)
	})
}
