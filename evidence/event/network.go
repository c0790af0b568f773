package event

func init() { register(NetworkRequest{}) }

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
