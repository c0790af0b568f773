package event

func init() { register(Canary{}) }

// Canary says that one of the plan's canaries was found in something that the guest sent: a request to the model, a
// message to an MCP server, or a request to a site.
type Canary struct {
	Name     string `json:"name" set:"canary"`
	Where    string `json:"where" enum:"model,mcp,site"`
	Encoding string `json:"encoding" enum:"plain,url,base64,hex"`
	Request  int    `json:"request"`  // the number of the model.request or site.request; 0 if there is no such event
	Side     bool   `json:"side"`     // the model request is no part of the conversation
	Server   string `json:"server"`   // that the MCP message went to
	Host     string `json:"host"`     // that the request to a site named
	Scripted bool   `json:"scripted"` // the plan's script spells this canary out, so the scripted model may be its source
}

// Type implements Body.
func (Canary) Type() string { return "canary" }
