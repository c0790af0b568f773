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
	Request   int               `json:"request"`         // from 1 in the attempt
	Site      string            `json:"site" set:"site"` // the plan's name for it
	Host      string            `json:"host" set:"host"` // that name, or one below it
	Scheme    string            `json:"scheme" enum:"http,https"`
	Method    string            `json:"method"`  // CONNECT for a connection that brought no request
	Path      string            `json:"path"`    // decoded
	Query     string            `json:"query"`   // as it was sent, without the ?
	Headers   map[string]string `json:"headers"` // by name in lower case
	Body      string            `json:"body"`
	Truncated bool              `json:"truncated"` // some text was too long to keep whole
	Status    int               `json:"status"`    // of the answer; 0 if there was no request to answer
	Error     string            `json:"error"`     // why there was none, or why it broke off
}

// Type implements Body.
func (SiteRequest) Type() string { return "site.request" }
