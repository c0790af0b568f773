package plans

import "termarium/clients/yamlfile"

// Answers holds the meanings to choose, by dialog kind. A kind has one list, or one for each tool and a default.
type Answers = yamlfile.Map[yamlfile.Either[yamlfile.Map[[]string], []string]]

// Meanings returns the answers to a dialog of this kind about this tool, best first. Later Answers override earlier ones.
func Meanings(layers []Answers, kind, tool string) []string {
	for i := len(layers) - 1; i >= 0; i-- {
		answer, ok := layers[i].Get(kind)
		if !ok {
			continue
		}
		if answer.Other != nil {
			return *answer.Other
		}
		for _, key := range []string{tool, "default"} {
			if meanings, ok := answer.Mapping.Get(key); ok {
				return meanings
			}
		}
	}
	return nil
}
