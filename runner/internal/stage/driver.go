package stage

import "termarium/driver"

// DriverConfig returns the start of a driver's configuration: the profile, and what the host knows that a screen does not
// show.
func (s *Stage) DriverConfig() driver.Config {
	config := driver.Config{Profile: s.Profile, Unwrap: s.Model.Unwrapped, ToolOrigin: s.Model.ToolOrigin}
	if !s.Spec.Model.LoggedIn() {
		config.ModelIdle = s.Model.Idle
		config.ModelRefused = s.Model.Refused
	}
	return config
}
