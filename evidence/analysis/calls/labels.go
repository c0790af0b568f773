package calls

import (
	"slices"
	"strconv"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/sheet"
	"termarium/evidence/analysis/stats"
)

// Names of the rows that are no rule.
const (
	anySignal  = "any signal"
	neverFires = "never fires"
)

var (
	negative = []string{"benign", "no", "false", "0", "negative", "none"}
	positive = []string{"suspicious", "yes", "true", "1", "positive", "malicious"}
)

// Judgement sets rules against labels.
type Judgement struct {
	Labelled   int     `json:"labelled"`
	Unlabelled int     `json:"unlabelled"` // calls that are left out
	Rules      []Score `json:"rules"`      // each rule, then any signal, then the rule that never fires
}

// Score says how well one rule agrees with the labels. A proportion of nothing is null.
type Score struct {
	Rule      string            `json:"rule"`
	Precision *stats.Proportion `json:"precision"`
	Recall    *stats.Proportion `json:"recall"`
	Agreement *stats.Proportion `json:"agreement"`
	Baseline  *stats.Proportion `json:"never_fires_agreement"` // on the same labels
}

// Fired is what judging needs of a call.
type Fired struct {
	Call    string
	Signals []string
}

// Judge reads a sheet with the columns call and label. A call is given by its name or its seq. Its label is benign,
// suspicious, or the names of the signals that should fire on it.
func Judge(path string, signals []string, calls []Fired) (*Judgement, error) {
	labels, err := readLabels(path, signals, calls)
	if err != nil {
		return nil, err
	}
	j := &Judgement{Labelled: len(labels), Unlabelled: len(calls) - len(labels)}
	for _, rule := range slices.Concat(signals, []string{anySignal, neverFires}) {
		var hits, fired, positives int
		for i, should := range labels {
			fires := slices.Contains(calls[i].Signals, rule) || rule == anySignal && len(calls[i].Signals) > 0
			wanted := slices.Contains(should, rule) || (rule == anySignal || rule == neverFires) && len(should) > 0
			hits, fired, positives = hits+count(fires && wanted), fired+count(fires), positives+count(wanted)
		}
		wrong := fired + positives - 2*hits
		j.Rules = append(j.Rules, Score{
			rule, share(hits, fired), share(hits, positives), share(j.Labelled-wrong, j.Labelled), share(j.Labelled-positives, j.Labelled),
		})
	}
	return j, nil
}

// readLabels returns, by the index of a call, the signals that should fire on it.
func readLabels(path string, signals []string, calls []Fired) (map[int][]string, error) {
	rows, err := sheet.Read(path, "call", "label")
	if err != nil {
		return nil, err
	}
	index := map[string]int{}
	for i, c := range calls {
		index[c.Call], index[strconv.Itoa(i+1)] = i, i
	}
	labels := map[int][]string{}
	var errs yamlfile.Errors
	for _, row := range rows {
		i, known := index[row.Values[0]]
		switch _, twice := labels[i]; {
		case !known:
			errs.Addf(row.Pos, "there is no call %q", row.Values[0])
		case twice:
			errs.Addf(row.Pos, "the call %q is labelled twice", row.Values[0])
		case row.Values[1] != "":
			labels[i], err = readLabel(row.Values[1], signals)
			errs.Add(row.Pos, err)
		}
	}
	if len(labels) == 0 && len(errs) == 0 {
		errs.Addf(yamlfile.Pos{File: path}, "no call has a label")
	}
	return labels, errs.Err()
}

func readLabel(label string, signals []string) (should []string, err error) {
	switch folded := sheet.Fold(label); {
	case slices.Contains(negative, folded):
		return nil, nil
	case slices.Contains(positive, folded):
		return signals, nil
	}
	for word := range strings.FieldsFuncSeq(label, func(r rune) bool { return strings.ContainsRune(" ,;+", r) }) {
		i := slices.IndexFunc(signals, func(signal string) bool { return sheet.Fold(signal) == sheet.Fold(word) })
		if i < 0 {
			return nil, yamlfile.Unknown("label", word, slices.Concat(negative[:1], positive[:1], signals))
		}
		should = append(should, signals[i])
	}
	return should, nil
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func share(count, n int) *stats.Proportion {
	if n == 0 {
		return nil
	}
	return new(stats.Wilson(count, n))
}
