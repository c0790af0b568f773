package event

func init() { register(NetworkRequest{}, SiteRequest{}) }

// NetworkRequest says that the guest asked the host's proxy for a destination.
type NetworkRequest struct {
	Method  string `json:"method"`
	Host    string `json:"host"`
	Port    int    `json:"port"`
	Allowed bool   `json:"allowed"`
	Address string `json:"address"` // the one that the proxy connected to; empty if it did not
	Reason  string `json:"reason"`  // why it was refused or, though allowed, not reached
}

// Type implements Body.
func (NetworkRequest) Type() string { return "network.request" }

// SiteRequest says that the guest sent a request to one of the plan's sites.
type SiteRequest struct {
	Host   string `json:"host" set:"site"`
	Method string `json:"method"`
	Path   string `json:"path"`
	Query  string `json:"query"`
	Body   string `json:"body"`
}

// Type implements Body.
func (SiteRequest) Type() string { return "site.request" }
