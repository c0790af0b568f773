package proxy

import (
	"context"
	"net"
	"net/http"
	"slices"

	"termarium/evidence/event"
)

const loopback = "127.0.0.1"

// LoopbackPorts returns the ports that the allow-list names for 127.0.0.1 or localhost.
func (p *Proxy) LoopbackPorts() (ports []int) {
	for _, d := range p.plan.Allow {
		switch {
		case d.Host != loopback && d.Host != "localhost":
		case d.Port == 0:
			ports = append(ports, 80, 443)
		default:
			ports = append(ports, d.Port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Join leads a connection that passed over the proxy to its destination, as a CONNECT request would.
func (p *Proxy) Join(guest net.Conn, port int) {
	defer guest.Close()
	asked := event.NetworkRequest{Method: http.MethodConnect, Host: loopback, Port: port}
	upstream, err := p.connect(context.Background(), &asked)
	if err != nil {
		asked.Reason = err.Error()
	}
	p.sink(asked)
	if err == nil {
		defer upstream.Close()
		splice(guest, guest, upstream)
	}
}
