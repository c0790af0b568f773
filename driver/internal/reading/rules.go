package reading

import (
	"fmt"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

// The kind of the second question that an option opens, and the meaning of its one answer.
const (
	confirmationKind = "confirmation"
	Confirm          = "confirm"
)

// rule is a dialog of the profile, or the confirmation of one of its options.
type rule struct {
	*clients.Dialog
	matchKey, selectedKey string // where the profile has them
	Confirms              bool
}

func rulesOf(p *clients.Profile) (rules []rule) {
	var confirmations []rule
	for i := range p.Dialogs {
		d, key := &p.Dialogs[i], fmt.Sprintf("dialogs[%d].", i)
		rules = append(rules, rule{Dialog: d, matchKey: key + "match", selectedKey: key + "selected"})
		for _, option := range d.Options {
			confirm := option.Value.Confirm
			if confirm == nil {
				continue
			}
			answer := clients.Option{Label: confirm.Label, Type: confirm.Type}
			confirmations = append(confirmations, rule{
				Dialog: &clients.Dialog{
					Kind: confirmationKind, Match: confirm.Match, Selected: d.Selected, Row: d.Row, Settle: d.Settle,
					Options: yamlfile.Map[clients.Option]{{Key: Confirm, Value: answer}},
				},
				matchKey: key + "options." + option.Key + ".confirm.match", selectedKey: key + "selected", Confirms: true,
			})
		}
	}
	return append(rules, confirmations...)
}

// IsTyped reports whether the dialog is answered by typing after its question, and has no highlight.
func (r rule) IsTyped() bool { return !r.Selected.Match.IsSet() }
