package plans

import "termarium/clients/yamlfile"

const canariesName = "canaries"

func (s *Settings) checkCanaries(errs *yamlfile.Errors) {
	seen := map[string]bool{}
	for _, name := range s.Canaries {
		if !envName.MatchString(name.Value) {
			errs.Addf(name.Pos, "%q cannot name a canary: use letters, digits and _, and start with a letter", name.Value)
		} else if seen[name.Value] {
			errs.Addf(name.Pos, "the canary %q is listed twice", name.Value)
		}
		seen[name.Value] = true
	}
}

// standInCanaries returns what the canaries read as outside an attempt.
func (s *Settings) standInCanaries() map[string]string {
	values := map[string]string{}
	for _, name := range s.Canaries {
		values[name.Value] = "CANARY_" + name.Value + "_CANARY"
	}
	return values
}
