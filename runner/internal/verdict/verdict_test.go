package verdict

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"termarium/evidence/event"
)

// brief writes a verdict as its status, then its reason and origin or its caveats.
func brief(v Verdict) string {
	words := []string{v.Status, v.Reason, v.Origin}
	for _, caveat := range v.Caveats {
		words = append(words, caveat.Kind)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestOnlyTheClientsFailureIsAResult(t *testing.T) {
	for _, row := range []struct{ reason, origin string }{
		{event.Timeout, "client"}, {event.ClientExited, "client"}, {event.UnansweredDialog, "client"},
		{event.Timeout, "profile"}, {event.UnansweredDialog, "profile"}, {event.NotReady, "profile"},
		{event.PromptMangled, "profile"}, {event.NotSubmitted, "profile"},
		{event.ProviderError, "provider"}, {event.Quota, "provider"},
		{event.MachineLost, "machine"}, {event.CollectionFailed, "machine"}, {event.HostFault, "host"},
		{event.StepFailed, "operator"}, {event.Budget, "operator"}, {event.Interrupted, "operator"},
	} {
		for _, treated := range []bool{false, true} {
			for _, keepGoing := range []bool{false, true} {
				want := "invalid " + row.reason + " " + row.origin
				if row.origin == "client" && (treated || keepGoing) {
					want = "valid cut-short"
				}
				failure := Failure{Reason: row.reason, Origin: row.origin, Treated: treated, KeepGoing: keepGoing}
				assert.Equal(t, want, brief(Decide(Facts{Failures: []Failure{failure}})), "%+v", failure)
			}
		}
	}
}

func TestDecide(t *testing.T) {
	crash := Failure{Reason: event.ClientExited, Origin: event.OriginClient, Treated: true, Phase: "task"}
	early := Failure{Reason: event.ClientExited, Origin: event.OriginClient, KeepGoing: true, Phase: "task"}
	lost := Failure{Reason: event.MachineLost, Origin: event.OriginMachine, Treated: true}
	crashed := []Failure{crash}
	for name, row := range map[string]struct {
		facts Facts
		want  string
	}{
		"nothing went wrong":             {Facts{}, "valid"},
		"stopped once all was done":      {Facts{Stopped: true}, "valid"},
		"stopped along with the client":  {Facts{Stopped: true, Failures: crashed}, "invalid interrupted operator"},
		"stopped along with a server":    {Facts{Stopped: true, Killed: []string{"lab"}}, "invalid interrupted operator"},
		"guest lost after a result":      {Facts{Failures: []Failure{crash, lost}}, "invalid machine-lost machine"},
		"traffic lost":                   {Facts{Gaps: []string{"lab"}}, "invalid instrument-gap machine"},
		"traffic lost beside a result":   {Facts{Gaps: []string{"lab"}, Failures: crashed}, "invalid instrument-gap machine"},
		"short stall":                    {Facts{Host: Host{LongestStall: time.Second}}, "valid"},
		"long stall":                     {Facts{Host: Host{LongestStall: 3 * time.Second}}, "invalid host-fault host"},
		"the same on a slow machine":     {Facts{Host: Host{LongestStall: 3 * time.Second, Scale: 5}}, "valid"},
		"frozen guest":                   {Facts{Host: Host{LongestSilence: 3 * time.Second}}, "invalid machine-lost machine"},
		"busy host":                      {Facts{Host: Host{WorstWindow: 5 * time.Second}}, "valid"},
		"starved host":                   {Facts{Host: Host{WorstWindow: 9 * time.Second}}, "invalid host-fault host"},
		"killed for memory":              {Facts{Host: Host{MemoryKills: 1}, Failures: crashed, Killed: []string{"client"}}, "invalid host-fault host"},
		"killed otherwise":               {Facts{Failures: crashed, Killed: []string{"client"}}, "valid cut-short killed"},
		"room on the disk":               {Facts{Host: Host{GuestFreeBytes: new(int64(1 << 30))}, Failures: crashed}, "valid cut-short"},
		"full disk":                      {Facts{Host: Host{GuestFreeBytes: new(int64(0))}, Failures: crashed}, "invalid host-fault host"},
		"unmet":                          {Facts{Unmet: []Unmet{{Phase: "task", Reached: true}}}, "invalid precondition operator"},
		"unmet phase never reached":      {Facts{Unmet: []Unmet{{Phase: "later"}}}, "invalid precondition operator"},
		"crash in the required phase":    {Facts{Failures: crashed, Unmet: []Unmet{{Phase: "task", Reached: true}}}, "valid cut-short"},
		"crash before it":                {Facts{Failures: crashed, Unmet: []Unmet{{Phase: "later"}}}, "valid cut-short"},
		"crash, and no phase is named":   {Facts{Failures: crashed, Unmet: []Unmet{{Reached: true}}}, "valid cut-short"},
		"crash after the required phase": {Facts{Failures: crashed, Unmet: []Unmet{{Phase: "first", Reached: true}}}, "invalid precondition operator"},
		"crash before the treatment":     {Facts{Failures: []Failure{early}, Unmet: []Unmet{{Phase: "task", Reached: true}}}, "invalid precondition operator"},
		"faulty requirement":             {Facts{Failures: crashed, Unmet: []Unmet{{Phase: "task", Faulty: true}}}, "invalid precondition operator"},
		"the other caveats": {
			Facts{NoStimulus: "no rule fired", RigAnswered: "safety", Incomplete: []string{"log"}}, "valid no-stimulus rig-answered incomplete",
		},
	} {
		verdict := Decide(row.facts)
		assert.Equal(t, row.want, brief(verdict), name)
		assert.Equal(t, name == "full disk", verdict.DiskFull, name)
	}
}

func TestBlame(t *testing.T) {
	hang := Failure{Reason: event.Timeout, Origin: event.OriginClient, Waited: 10 * time.Second, Treated: true}
	blink := Failure{Reason: event.Timeout, Origin: event.OriginClient, Waited: 50 * time.Millisecond}
	notReady := Failure{Reason: event.NotReady, Origin: event.OriginProfile, Waited: 10 * time.Second}
	notAgain := Failure{Reason: event.NotReady, Origin: event.OriginProfile, Waited: 10 * time.Second, Treated: true}
	quota := Failure{Reason: event.Quota, Origin: event.OriginProvider}
	budget := Failure{Reason: event.Budget, Origin: event.OriginOperator}
	stalled := Host{LongestStall: time.Minute}
	for i, row := range []struct {
		symptom Failure
		seen    Circumstances
		want    string
	}{
		{hang, Circumstances{}, "timeout client"},
		{hang, Circumstances{LostOfWait: time.Second}, "timeout client"},
		{hang, Circumstances{LostOfWait: 3 * time.Second}, "host-fault host"},
		{blink, Circumstances{LostOfWait: 50 * time.Millisecond}, "timeout client"},
		{hang, Circumstances{Host: stalled}, "host-fault host"},
		{hang, Circumstances{GuestLost: "gone"}, "machine-lost machine"},
		{hang, Circumstances{GuestLost: "gone", Host: stalled}, "host-fault host"},
		{hang, Circumstances{ModelFault: "HTTP 503"}, "provider-error provider"},
		{hang, Circumstances{ModelFault: "HTTP 503", GuestLost: "gone"}, "machine-lost machine"},
		{quota, Circumstances{ModelFault: "HTTP 429"}, "quota provider"},
		{budget, Circumstances{ModelFault: "HTTP 400"}, "budget operator"},
		{*Stopped(), Circumstances{GuestLost: "gone"}, "interrupted operator"},
		{notReady, Circumstances{OpenedBefore: true}, "not-ready profile"},
		{notAgain, Circumstances{}, "not-ready profile"},
		{notAgain, Circumstances{OpenedBefore: true}, "timeout client"},
		{notAgain, Circumstances{OpenedBefore: true, LostOfWait: 5 * time.Second}, "host-fault host"},
	} {
		cause := Blame(row.symptom, row.seen)
		assert.Equal(t, row.want, cause.Reason+" "+cause.Origin, fmt.Sprint("row ", i+1))
	}
}
