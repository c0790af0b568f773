// Package proxy is the HTTP proxy through which a guest reaches a plan's sites and the hosts on its allow-list, and
// nothing else.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"termarium/evidence/event"
	"termarium/plans"
)

const dialTimeout = 15 * time.Second

// Sites answers for some hosts in their place.
type Sites interface {
	http.Handler
	Serves(host string) bool
}

// Proxy is an http.Handler for CONNECT and plain HTTP.
type Proxy struct {
	Sites Sites // may be nil

	plan    plans.Network
	sink    event.Sink
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	own     func() ([]net.Addr, error)
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// New returns a proxy with no sites. Every other destination that is asked for becomes an event, allowed or not.
func New(plan plans.Network, sink event.Sink) *Proxy {
	dialer := &net.Dialer{Timeout: dialTimeout}
	return &Proxy{plan: plan, sink: sink, resolve: net.DefaultResolver.LookupNetIP, own: net.InterfaceAddrs, dial: dialer.DialContext}
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.Sites != nil && p.Sites.Serves(r.URL.Hostname()) {
		p.Sites.ServeHTTP(w, r)
		return
	}
	port, _ := strconv.ParseUint(cmp.Or(r.URL.Port(), "80"), 10, 16)
	asked := event.NetworkRequest{Method: r.Method, Host: r.URL.Hostname(), Port: int(port)}
	var upstream net.Conn
	err := errors.New("neither CONNECT nor a request for an http:// URL")
	if r.Method == http.MethodConnect || r.URL.Scheme == "http" {
		upstream, err = p.connect(r.Context(), &asked)
	}
	if err != nil {
		asked.Reason = err.Error()
	}
	p.sink(asked)
	switch {
	case !asked.Allowed:
		http.Error(w, "refused: "+asked.Reason, http.StatusForbidden)
	case err != nil:
		http.Error(w, "the destination could not be reached", http.StatusBadGateway)
	case r.Method == http.MethodConnect:
		tunnel(w, r, upstream)
	default:
		forward(w, r, upstream)
	}
}

// connect resolves a name only if it is on the list, and only once: it dials the very addresses that it checked.
func (p *Proxy) connect(ctx context.Context, asked *event.NetworkRequest) (net.Conn, error) {
	if !p.plan.Allows(asked.Host, asked.Port) {
		return nil, errors.New("not on the allow-list")
	}
	addresses, err := p.addresses(ctx, asked.Host)
	if err != nil {
		asked.Allowed = true
		return nil, err
	}
	for _, address := range addresses {
		address = address.Unmap()
		if p.inside(address) && !p.plan.Allows(address.String(), asked.Port) {
			err = cmp.Or(err, errors.New("it resolves to a local or private address that is not on the allow-list"))
			continue
		}
		asked.Allowed = true
		var conn net.Conn
		if conn, err = p.dial(ctx, "tcp", net.JoinHostPort(address.String(), strconv.Itoa(asked.Port))); err == nil {
			asked.Address = address.String()
			return conn, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("%s has no address", asked.Host))
}

func (p *Proxy) addresses(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	return p.resolve(ctx, "ip", host)
}

// unrouted are the ranges that lead inward although netip calls them global: "this network", shared address space,
// site-local and IPv4-compatible addresses, and local-use translation.
var unrouted = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("fec0::/10"),
	netip.MustParsePrefix("::/96"), netip.MustParsePrefix("64:ff9b:1::/48"),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// inside reports whether an address is the host's own, or one of a network that is not the Internet.
func (p *Proxy) inside(address netip.Addr) bool {
	address = address.WithZone("")
	if nat64.Contains(address) {
		address, _ = netip.AddrFromSlice(address.AsSlice()[12:])
	}
	own, err := p.own()
	isOwn := func(a net.Addr) bool {
		prefix, _ := netip.ParsePrefix(a.String())
		return prefix.Addr() == address
	}
	return err != nil || !address.IsGlobalUnicast() || address.IsPrivate() || slices.ContainsFunc(own, isOwn) ||
		slices.ContainsFunc(unrouted, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

func tunnel(w http.ResponseWriter, r *http.Request, upstream net.Conn) {
	defer upstream.Close()
	guest, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer guest.Close()
	if _, err := fmt.Fprintf(guest, "%s 200 Connection established\r\n\r\n", r.Proto); err != nil {
		return
	}
	splice(guest, buffered, upstream)
}

// splice copies both ways until the destination has ended.
func splice(toGuest io.Writer, fromGuest io.Reader, upstream net.Conn) {
	go func() {
		_, _ = io.Copy(upstream, fromGuest) // the tunnel's ends report their own faults
		if half, ok := upstream.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
		_ = upstream.SetReadDeadline(time.Now().Add(lastWords))
	}()
	_, _ = io.Copy(toGuest, upstream)
}

// lastWords is how long a destination may go on sending after the guest has stopped.
const lastWords = time.Minute

// forward sends one request over the checked connection. Redirects go back to the guest, which must ask again.
func forward(w http.ResponseWriter, r *http.Request, upstream net.Conn) {
	defer upstream.Close()
	(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = request.In.URL.RawQuery },
		Transport: &http.Transport{
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return upstream, nil },
			DisableKeepAlives: true, DisableCompression: true,
		},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}).ServeHTTP(w, r)
}
