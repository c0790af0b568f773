package clients

// Approving holds the keys of a profile that say where the client keeps lasting approvals.
type Approving struct{}
