package plans

import "termarium/clients/yamlfile"

// Site holds the pages of one web site, by path.
type Site = yamlfile.Map[string]

func (p *Plan) checkSites(spec *Spec, errs *yamlfile.Errors) {
	for _, site := range spec.Sites {
		if !hostName.MatchString(site.Key) {
			errs.Addf(site.Pos, "%q cannot name a site", site.Key)
		}
	}
}
