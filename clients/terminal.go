package clients

// Terminal holds the keys of a profile that say how to read the client's screen and type into it.
type Terminal struct{}
