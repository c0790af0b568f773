package traffic

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"time"
)

// interim is an answer with the resultType input_required. It does not end its call: the client sends the call again under a
// new id, with the input that was asked for and the answer's requestState.
type interim struct {
	state     [sha256.Size]byte // the hash of the requestState, which can be long
	truncated bool              // the requestState may be missing from the record
}

func stateOf(o object) [sha256.Size]byte { return sha256.Sum256([]byte(o.text("requestState"))) }

// awaitInput keeps a call open after an interim answer.
func (n *Narrator) awaitInput(r Record, pending request, result object) {
	if !pending.isCall {
		return
	}
	if pending.began.IsZero() {
		pending.began = r.Time.Add(-time.Duration(r.Latency * float64(time.Second)))
	}
	pending.interim = &interim{state: stateOf(result), truncated: r.Truncated}
	n.hold(r.Request, pending)
}

// resume settles and returns the call that a request sends again, if it does. Of several that it could be, it takes one with
// the same arguments, and of those the latest.
func (n *Narrator) resume(r Record, params object) (request, bool) {
	inputCut := r.Truncated && params.has("arguments") // so the long part, which the record lacks, is the input or the state
	if !params.has("inputResponses") && !params.has("requestState") && !inputCut {
		return request{}, false
	}
	state, arguments := stateOf(params), canonical(params["arguments"])
	var latest, latestSame int
	for seq, call := range n.requests {
		if call.interim == nil || call.tool != r.Tool {
			continue
		}
		if call.interim.state != state && !call.interim.truncated && !r.Truncated {
			continue
		}
		latest = max(latest, seq)
		if bytes.Equal(canonical(call.arguments), arguments) {
			latestSame = max(latestSame, seq)
		}
	}
	if latest == 0 {
		return request{}, false
	}
	return n.settle(cmp.Or(latestSame, latest))
}
