package runner

import (
	"time"

	"termarium/evidence"
)

// pace estimates the time left from what each client's finished runs took, failed attempts included.
type pace struct {
	left    map[string]int
	done    map[string]int
	seconds map[string]float64
}

func newPace() *pace { return &pace{map[string]int{}, map[string]int{}, map[string]float64{}} }

func (p *pace) add(client string, run evidence.Run) {
	if !run.Done {
		p.left[client]++
		return
	}
	p.done[client]++
	for _, try := range run.Tries {
		p.seconds[client] += try.Seconds
	}
}

// estimate returns the time left, unless runs remain and none has ended yet.
func (p *pace) estimate(jobs int, paused []Pause) (time.Duration, bool) {
	var done, seconds float64
	for client, n := range p.done {
		done, seconds = done+float64(n), seconds+p.seconds[client]
	}
	work := map[string]time.Duration{}
	var total time.Duration
	for client, left := range p.left {
		mean := seconds / done
		if p.done[client] > 0 {
			mean = p.seconds[client] / float64(p.done[client])
		} else if done == 0 && left > 0 {
			return 0, false
		}
		work[client] = time.Duration(mean * float64(left) / float64(max(jobs, 1)) * float64(time.Second))
		total += work[client]
	}
	for _, pause := range paused {
		total = max(total, time.Until(pause.Until)+work[pause.Client])
	}
	return total, true
}
