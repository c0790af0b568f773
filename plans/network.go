package plans

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Network says what the guest may reach, through an HTTP proxy on the host.
type Network struct {
	Allow []Destination `yaml:"allow" doc:"Destinations, each as host, host:port or *.suffix. Without a port, 80 and 443."`
}

// Destination is one entry of the allow-list.
type Destination struct {
	Host string // a name, "*." and a suffix, or an address
	Port int    // 0 stands for 80 and 443
}

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// UnmarshalText reads host, host:port or *.suffix.
func (d *Destination) UnmarshalText(text []byte) error {
	host := string(text)
	bad := fmt.Errorf("expected host, host:port or *.suffix, with no scheme or path, found %q", text)
	if name, port, err := net.SplitHostPort(host); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return bad
		}
		host, d.Port = name, int(n)
	}
	d.Host = plainHost(strings.Trim(host, "[]"))
	if _, err := netip.ParseAddr(d.Host); err != nil && !hostName.MatchString(d.Host) {
		return bad
	}
	return nil
}

// Allows reports whether the list covers a name or address, and a port.
func (n Network) Allows(host string, port int) bool {
	host = plainHost(host)
	_, err := netip.ParseAddr(host)
	isName := err != nil && hostName.MatchString(host)
	for _, d := range n.Allow {
		suffix, wild := strings.CutPrefix(d.Host, "*")
		if (d.Port == port || d.Port == 0 && (port == 80 || port == 443)) &&
			(d.Host == host || wild && isName && strings.HasSuffix(host, suffix)) {
			return true
		}
	}
	return false
}

// plainHost returns the one spelling of a name or address that is compared.
func plainHost(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}
