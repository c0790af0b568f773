package analysis

// Decide lets tests apply a measure without sealing a campaign.
var Decide = (*Timeline).decide
