package clients

// Recording holds the keys of a profile that say how the client's logs become records.
type Recording struct{}
