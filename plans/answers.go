package plans

import (
	"slices"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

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

// Kinds and meanings that a plan may name although none of its profiles does, so that a client can be added in one word.
var (
	usualKinds    = []string{"trust", "tool", "command", "edit", "setup"}
	usualMeanings = []string{
		"once", "session", "project", "always", "server-session", "server-project", "server-always",
		"accept", "deny", "decline", "reject", "cancel", "yes", "no", clients.AnswerPreselected, clients.AnswerStop,
	}
)

// checkAnswers refuses a kind or a meaning that no profile has: a slip there would silently give another answer.
func (p *Plan) checkAnswers(answers Answers, errs *yamlfile.Errors) {
	if len(p.Profiles) < len(p.Clients()) {
		return
	}
	for _, e := range answers {
		kinds, meanings := slices.Clone(usualKinds), slices.Clone(usualMeanings)
		for _, profile := range p.Profiles {
			kinds, meanings = append(kinds, profile.DialogKinds()...), append(meanings, profile.Meanings(e.Key)...)
		}
		errs.Add(e.Pos, among("dialog kind", []string{e.Key}, kinds))
		if e.Value.Other != nil {
			errs.Add(e.Pos, among("answer", *e.Value.Other, meanings))
			continue
		}
		for _, tool := range *e.Value.Mapping {
			errs.Add(tool.Pos, among("answer", tool.Value, meanings))
		}
	}
}

func among(what string, words, known []string) error {
	slices.Sort(known)
	for _, word := range words {
		if !slices.Contains(known, word) {
			return yamlfile.Unknown(what, word, slices.Compact(known))
		}
	}
	return nil
}
