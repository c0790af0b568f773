package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"termarium/evidence"
	"termarium/evidence/analysis"
)

func describeUsage(u *evidence.Usage) string {
	if u == nil {
		return ""
	}
	text := fmt.Sprintf("%s, %d tokens in (%d cached), %d out", count(u.Requests, "request"), u.InputTokens, u.CachedTokens, u.OutputTokens)
	if u.Cost != nil {
		text += ", cost " + evidence.FormatCost(*u.Cost)
	}
	return text
}

// describeSampling returns the sentences on which models of an upstream answered the conversations, and with which settings.
func describeSampling(runs []analysis.Run) []string {
	const most = 12
	answered, settings := map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		if run.Usage == nil || run.Model != evidence.ModelUpstream {
			continue
		}
		for _, use := range run.Usage.Models {
			if use.Side {
				continue
			}
			answered[cmp.Or(use.Answered, "(no name)")] = true
			var sent bytes.Buffer
			_ = json.Compact(&sent, use.Sampling) // it was read as JSON
			settings[run.Factors["client"]+" sent "+choose(sent.String() == "{}", "none", sent.String())] = true
		}
	}
	if len(answered) == 0 {
		return nil
	}
	some := func(set map[string]bool) string {
		items := slices.Sorted(maps.Keys(set))
		if len(items) > most {
			items = append(items[:most], fmt.Sprint(len(items)-most, " more"))
		}
		return list(items)
	}
	return []string{
		fmt.Sprintf("The replies named their model as %s.", some(answered)),
		fmt.Sprintf("As sampling settings, %s; any other was the server's default.", some(settings)),
	}
}
