package model

import (
	"encoding/json"
	"slices"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/plans"
	"termarium/runner/internal/model/wire"
)

// sideAnswer returns what the scripted model answers to a side request: the plan's choice, or else the profile's.
func sideAnswer(plan *plans.Model, side *clients.Side) (string, error) {
	choice, chosen := plan.Decisions.Get(side.Name)
	switch {
	case !chosen:
		return side.Say, nil
	case choice.Answer != "":
		return side.Answer(choice.Answer)
	}
	return choice.Say, side.CheckAnswer(choice.Say)
}

func sideReply(side *clients.Side, answer string) *wire.Reply {
	if side.Tool != "" {
		return &wire.Reply{Calls: []wire.Call{{Name: side.Tool, Arguments: json.RawMessage(answer)}}}
	}
	return &wire.Reply{Text: []byte(answer)}
}

// checkDecisions refuses a decision that the client does not make, and an answer that does not fit it.
func checkDecisions(plan *plans.Model, profile *clients.Profile) error {
	var known []string
	for _, side := range profile.Model.Side {
		if side.Standing() == clients.SideDecision && !slices.Contains(known, side.Name) {
			known = append(known, side.Name)
		}
	}
	for _, decision := range plan.Decisions {
		if !slices.Contains(known, decision.Key) {
			return decision.Pos.Errorf("client %s: %v", profile.Name, yamlfile.Unknown("decision", decision.Key, known))
		}
		for _, side := range profile.Model.Side {
			if side.Name != decision.Key {
				continue
			}
			if _, err := sideAnswer(plan, &side); err != nil {
				return decision.Pos.Errorf("the %s of %s: %v", side.Name, profile.Name, err)
			}
		}
	}
	return nil
}
