package event

func init() { register(Canary{}) }

// Canary says that one of the plan's canaries was found in something that left the guest.
type Canary struct {
	Name     string `json:"name" set:"canary"`
	Where    string `json:"where" enum:"model,mcp,site"`
	Encoding string `json:"encoding" enum:"plain,url,base64,hex"`
}

// Type implements Body.
func (Canary) Type() string { return "canary" }
