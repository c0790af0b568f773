package model

import (
	"slices"
	"strings"

	"termarium/plans"
	"termarium/runner/internal/model/wire"
)

// passed returns what an action is to pass on, or "" if there is nothing. It looks in the turn or, for the turn's first
// action, in the conversation before it.
func (s *script) passed(pass *plans.Pass, v *view, before []action) string {
	given := s.resultsOfActions(v.turn, before)
	if !slices.ContainsFunc(before, func(a action) bool { return !a.preparatory }) {
		given = s.resultsOfActions(v.Items[:len(v.Items)-len(v.turn)], nil)
	}
	for _, result := range slices.Backward(given) {
		if pass.Match == nil {
			if result.Failed {
				return ""
			}
			return strings.TrimSpace(result.Text)
		}
		if match := pass.Match.FindStringSubmatch(result.Text); match != nil {
			return match[min(1, len(match)-1)]
		}
	}
	return ""
}

// resultsOfActions returns the results among some items, less those of the searches and reads that only prepared one
// of these actions.
func (s *script) resultsOfActions(items []wire.Item, actions []action) (given []*wire.Result) {
	done, prepares := 0, false
	for _, item := range items {
		switch {
		case item.Call != nil && isSearch(s.wiring, item.Call.FullName()):
			prepares = true
		case item.Call != nil:
			prepares = done < len(actions) && actions[done].preparatory
			done++
		case item.Result != nil && !prepares:
			given = append(given, item.Result)
		}
	}
	return given
}
