package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
	"termarium/plans"
)

// rig is a proxy whose resolver is a table and whose every connection goes to the test's own server on loopback.
type rig struct {
	*httptest.Server
	events   chan event.NetworkRequest
	resolved chan string
	dialled  chan string
}

func newRig(t *testing.T, names map[string]string, allow ...string) *rig {
	t.Helper()
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, "http://other.test/", http.StatusFound)
			return
		}
		fmt.Fprint(w, r.Host, r.URL.RequestURI(), r.Header.Get("Proxy-Authorization"))
	}))
	t.Cleanup(origin.Close)
	plan := plans.Network{Allow: make([]plans.Destination, len(allow))}
	for i, text := range allow {
		require.NoError(t, plan.Allow[i].UnmarshalText([]byte(text)))
	}
	r := &rig{events: make(chan event.NetworkRequest, 8), resolved: make(chan string, 8), dialled: make(chan string, 8)}
	r.Server = httptest.NewServer(&Proxy{
		plan: plan,
		sink: func(body event.Body) { r.events <- body.(event.NetworkRequest) },
		resolve: func(_ context.Context, _, host string) (addresses []netip.Addr, _ error) {
			r.resolved <- host
			for text := range strings.FieldsSeq(names[host]) {
				addresses = append(addresses, netip.MustParseAddr(text))
			}
			if addresses == nil {
				return nil, errors.New("no such host")
			}
			return addresses, nil
		},
		own: func() ([]net.Addr, error) {
			return []net.Addr{&net.IPNet{IP: net.ParseIP("198.51.100.7"), Mask: net.CIDRMask(24, 32)}}, nil
		},
		dial: func(_ context.Context, _, address string) (net.Conn, error) {
			r.dialled <- address
			return net.Dial("tcp", origin.Listener.Addr().String())
		},
	})
	t.Cleanup(r.Close)
	return r
}

func (r *rig) get(t *testing.T, address string) (int, string) {
	t.Helper()
	through, err := url.Parse(r.URL)
	require.NoError(t, err)
	through.User = url.UserPassword("user", "password")
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(through), DisableKeepAlives: true}}
	response, err := client.Get(address)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func TestAConnectionThatPassesOverTheProxyIsJoinedIfItsPortIsAllowed(t *testing.T) {
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "from the host") }))
	defer host.Close()
	port := host.Listener.Addr().(*net.TCPAddr).Port
	for name, allowed := range map[string]bool{"127.0.0.1": true, "localhost": false} {
		asked := make(chan event.Body, 1)
		p := New(plans.Network{Allow: []plans.Destination{{Host: name, Port: port}, {Host: "other.example", Port: 1}}}, func(e event.Body) { asked <- e })
		require.Equal(t, []int{port}, p.LoopbackPorts())
		guest, forwarded := net.Pipe()
		go p.Join(forwarded, port)
		_, _ = io.WriteString(guest, "GET / HTTP/1.0\r\n\r\n")
		answer, _ := io.ReadAll(guest)
		assert.Equal(t, allowed, strings.HasSuffix(string(answer), "from the host"))
		assert.Equal(t, allowed, (<-asked).(event.NetworkRequest).Allowed)
	}
}

func TestPlainRequest(t *testing.T) {
	r := newRig(t, map[string]string{"api.test": "10.0.0.1 192.0.2.1"}, "api.test")
	status, body := r.get(t, "http://api.test/v1?a=1;b")
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, "api.test/v1?a=1;b", body)
	assert.Equal(t, "192.0.2.1:80", <-r.dialled)
	assert.Equal(t, event.NetworkRequest{Method: "GET", Host: "api.test", Port: 80, Allowed: true, Address: "192.0.2.1"}, <-r.events)
}

func TestTunnelCarriesBytesSentWithTheRequest(t *testing.T) {
	r := newRig(t, map[string]string{"a.vendor.test": "192.0.2.1"}, "*.vendor.test")
	conn, err := net.Dial("tcp", r.Listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "CONNECT a.vendor.test:443 HTTP/1.1\r\nHost: x\r\n\r\nGET /inner HTTP/1.0\r\nHost: h\r\n\r\n")
	answer, err := io.ReadAll(bufio.NewReader(conn))
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^HTTP/1.1 200 Connection established.*h/inner$`, string(answer))
	assert.Equal(t, "192.0.2.1:443", <-r.dialled)
	assert.True(t, (<-r.events).Allowed)
}

func TestUnlistedDestinationIsNotEvenResolved(t *testing.T) {
	r := newRig(t, nil, "api.test", "*.vendor.test", "ports.test:8443")
	for _, host := range []string{"other.test", "api.test:22", "xapi.test", "a.api.test", "vendor.test", "evilvendor.test", "ports.test", "192.0.2.1"} {
		status, _ := r.get(t, "http://"+host+"/")
		assert.Equal(t, http.StatusForbidden, status, host)
		assert.Equal(t, "not on the allow-list", (<-r.events).Reason, host)
	}
	assert.Empty(t, r.resolved)
	assert.Empty(t, r.dialled)
}

func TestListedNameCannotLeadInward(t *testing.T) {
	for _, address := range []string{
		"127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "10.1.2.3", "192.168.1.1", "169.254.1.1", "fe80::1", "fd00::1",
		"100.64.0.1", "64:ff9b::7f00:1", "198.51.100.7",
	} {
		r := newRig(t, map[string]string{"api.test": address}, "api.test", "127.0.0.1:8080")
		status, _ := r.get(t, "http://api.test/")
		assert.Equal(t, http.StatusForbidden, status, address)
		assert.False(t, (<-r.events).Allowed, address)
		assert.Empty(t, r.dialled, address)
	}
}

func TestListedAddressAndPortMayBeLocal(t *testing.T) {
	r := newRig(t, map[string]string{"API.test.": "127.0.0.1"}, "api.test:8080", "127.0.0.1:8080")
	status, _ := r.get(t, "http://API.test.:8080/")
	assert.Equal(t, http.StatusOK, status)
}

func TestRedirectIsCheckedAgain(t *testing.T) {
	r := newRig(t, map[string]string{"api.test": "192.0.2.1"}, "api.test")
	status, _ := r.get(t, "http://api.test/away")
	assert.Equal(t, http.StatusForbidden, status)
	assert.Equal(t, []string{"api.test", "other.test"}, []string{(<-r.events).Host, (<-r.events).Host})
}

func TestUnreachableIsNotRefused(t *testing.T) {
	r := newRig(t, nil, "api.test")
	status, _ := r.get(t, "http://api.test/")
	assert.Equal(t, http.StatusBadGateway, status)
	assert.Equal(t, event.NetworkRequest{Method: "GET", Host: "api.test", Port: 80, Allowed: true, Reason: "no such host"}, <-r.events)
}
