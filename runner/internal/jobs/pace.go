package jobs

import "time"

// busyShare is the share of the processors that the guests are to use in the mean. The rest is for the runner, and for
// the moments at which several runs have work.
const busyShare = 0.92

// firstGuess is the processor time of a run until one has ended. It is about that of a real client that takes a few turns.
const firstGuess = 3 * time.Second

// pace spaces the starts of runs by the processor time that their clients' earlier attempts took. Runs that begin together
// also work together later, when nothing can hold them back.
type pace struct {
	processors int
	costs      map[string]mean // by client
	overall    mean            // stands for a client that has yet to end an attempt
	next       time.Time       // of a start
}

type mean struct {
	sum   time.Duration
	count int
}

func (m mean) with(d time.Duration) mean { return mean{m.sum + d, m.count + 1} }

func (m mean) value() time.Duration {
	if m.count == 0 {
		return firstGuess
	}
	return m.sum / time.Duration(m.count)
}

func (p *pace) learn(client string, cost time.Duration) {
	p.costs[client] = p.costs[client].with(cost)
	p.overall = p.overall.with(cost)
}

func (p *pace) started(client string) {
	cost, known := p.costs[client]
	if !known {
		cost = p.overall
	}
	// A start that came late makes up for that, by as much as one run, so that waiting for room does not lower the rate.
	late := min(max(0, time.Since(p.next)), p.gap(p.overall))
	p.next = time.Now().Add(p.gap(cost) - late)
}

func (p *pace) gap(cost mean) time.Duration {
	return time.Duration(float64(cost.value()) / (busyShare * float64(p.processors)))
}
