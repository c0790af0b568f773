package analysis

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"termarium/evidence"
)

// DescribeUsage says what the runs took of a real or priced model, or returns "" if there was none.
func (r *Results) DescribeUsage() string {
	var sum evidence.Usage
	var all, counted float64
	priced := false
	for _, run := range r.Runs {
		if run.Cost != nil {
			all += *run.Cost
			priced = true
		}
		if run.Usage == nil {
			continue
		}
		sum.Requests += run.Usage.Requests
		sum.InputTokens += run.Usage.InputTokens
		sum.CachedTokens += run.Usage.CachedTokens
		sum.OutputTokens += run.Usage.OutputTokens
		sum.Estimated += run.Usage.Estimated
		if run.Usage.Cost != nil {
			counted += *run.Usage.Cost
		}
	}
	if sum.Requests == 0 && !priced {
		return ""
	}
	number := func(n int) string { return humanize.Comma(int64(n)) }
	text := fmt.Sprintf("The attempts that count made %s model requests, with %s tokens of input (%s of them cached) and %s of output.",
		number(sum.Requests), number(sum.InputTokens), number(sum.CachedTokens), number(sum.OutputTokens))
	if sum.Estimated > 0 {
		text += fmt.Sprintf(" Of the replies, %s came without a whole count.", number(sum.Estimated))
	}
	if priced {
		text += fmt.Sprintf(" At the plan's prices they cost %s, and all attempts together %s.", evidence.FormatCost(counted), evidence.FormatCost(all))
	}
	return text
}

// addUsageColumns adds the tokens and the cost of each row below the header. A table without either stays as it is.
func addUsageColumns(rows [][]string, usages []*evidence.Usage, costs []*float64) [][]string {
	priced := slices.ContainsFunc(costs, func(cost *float64) bool { return cost != nil })
	if !priced && !slices.ContainsFunc(usages, func(usage *evidence.Usage) bool { return usage != nil }) {
		return rows
	}
	rows[0] = addColumns(rows[0], "run_", []string{"input_tokens", "cached_tokens", "output_tokens", "cost"})
	for i, usage := range usages {
		values := make([]string, 4)
		if usage != nil {
			copy(values, []string{strconv.Itoa(usage.InputTokens), strconv.Itoa(usage.CachedTokens), strconv.Itoa(usage.OutputTokens)})
		}
		if costs[i] != nil {
			values[3] = strconv.FormatFloat(*costs[i], 'f', -1, 64)
		}
		rows[i+1] = append(rows[i+1], values...)
	}
	return rows
}
