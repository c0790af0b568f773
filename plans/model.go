package plans

// Modelling holds the keys of a plan that say what answers the client's model requests.
type Modelling struct{}
