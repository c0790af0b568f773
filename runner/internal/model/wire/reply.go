package wire

import (
	"slices"
	"time"
)

// Reply is the model's answer.
type Reply struct {
	ID      string
	Model   string // the one that answered
	Text    []byte
	Calls   []Call
	Results []Result // of the calls that the provider made itself
	Usage

	Done     bool // it came to its proper end
	Cut      bool // that end was a limit on its length
	Refused  bool // the model or its provider declined to answer
	Reasoned bool // it holds reasoning, which a provider may leave out of later prompts

	Error string        // what the provider reported instead
	Limit Limit         // the kind of limit that the error is, if it is one
	Wait  time.Duration // what the error asks for

	partBegun bool        // a stream has begun a block or an item, which may still be empty
	drafts    []draft     // for each of Calls
	parts     map[int]int // by a stream's index, the place in Calls
}

// Usage is a provider's count of tokens.
type Usage struct {
	Input      int // the cached ones included
	Cached     int // read from a cache
	CacheWrite int
	Output     int // reasoning included
	Reasoning  int
}

// update takes a count that may lack some of the numbers. Each is a running total.
func (u *Usage) update(later Usage) {
	set := func(field *int, value int) {
		if value > 0 {
			*field = value
		}
	}
	set(&u.Input, later.Input)
	set(&u.Cached, later.Cached)
	set(&u.CacheWrite, later.CacheWrite)
	set(&u.Output, later.Output)
	set(&u.Reasoning, later.Reasoning)
}

// draft is how far a call has come.
type draft struct {
	whole     bool
	streamed  bool // its arguments have had a delta
	arguments Nesting
}

// Whole reports whether all of a call has come, so that a client may start it.
func (r *Reply) Whole(call int) bool { return r.Done || r.drafts[call].whole }

// AsksClient reports whether the reply has a call for the client to make.
func (r *Reply) AsksClient() bool {
	return slices.ContainsFunc(r.Calls, func(c Call) bool { return c.Form != Hosted })
}

// Begun reports whether the model has said anything.
func (r *Reply) Begun() bool {
	return len(r.Text) > 0 || len(r.Calls) > 0 || r.Reasoned || r.partBegun || r.Done
}

// Stop says why a reply ended. It is empty for one that did not come to its end.
func (r *Reply) Stop() string {
	switch {
	case r.Refused:
		return "refusal"
	case !r.Done || r.Error != "":
		return ""
	case r.Cut:
		return "length"
	case r.AsksClient():
		return "tool"
	}
	return "end"
}

// addWhole adds a call that came in one piece.
func (r *Reply) addWhole(call Call) {
	r.Calls = append(r.Calls, call)
	r.drafts = append(r.drafts, draft{whole: true})
}

// begin adds a call that a stream goes on with under an index, and returns its place.
func (r *Reply) begin(index int, call Call) int {
	if r.parts == nil {
		r.parts = map[int]int{}
	}
	r.parts[index] = len(r.Calls)
	r.Calls = append(r.Calls, call)
	r.drafts = append(r.drafts, draft{})
	return r.parts[index]
}
