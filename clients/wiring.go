package clients

// Wiring says how a client offers tools to a model.
type Wiring struct{}

func (Wiring) check() error { return nil }
