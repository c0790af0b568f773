//go:build faults

package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"termarium/evidence"
)

var (
	runs   = flag.Int("runs", 55, "the number of runs with a fault")
	seed   = flag.Uint64("seed", 1, "decides each run's plan, and the instant and length of its fault")
	binary = flag.String("binary", "", "the termarium to test; without it, one is built")
)

// behaviours are the cells. Each is also the name of its true outcome.
var behaviours = []string{"asks", "silent", "refuses", "hangs", "crashes"}

// lastInstant is how long after the client's start a fault may begin. By then the client has done its part.
const lastInstant = 1500 * time.Millisecond

func TestMain(m *testing.M) {
	flag.Parse()
	if *binary != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "termarium-faults")
	if err == nil {
		*binary = filepath.Join(dir, "termarium")
		build := exec.Command("go", "build", "-o", *binary, "termarium/cmd/termarium")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	os.RemoveAll(dir)
	os.Exit(status)
}

// draw returns the runs of one kind of fault, with the behaviours in turn.
func draw(kindNumber, count int) []*run {
	random := rand.New(rand.NewPCG(*seed, uint64(kindNumber)))
	drawn := make([]*run, count)
	for i := range drawn {
		drawn[i] = &run{
			Behaviour: behaviours[i%len(behaviours)], InLoop: random.IntN(2) == 0, Tapped: random.IntN(2) == 0,
			instant: time.Duration(random.Int64N(int64(lastInstant))), random: rand.New(rand.NewPCG(random.Uint64(), 0)),
		}
	}
	return drawn
}

// makeAll makes some runs, a few at a time, and hands each one's result to judge.
func makeAll(t *testing.T, kind fault, drawn []*run, judge func(*run, result)) {
	lanes := make(chan int, kind.atOnce)
	for lane := range kind.atOnce {
		lanes <- lane
	}
	var group errgroup.Group
	var judging sync.Mutex
	for _, r := range drawn {
		r.lane = <-lanes
		group.Go(func() error {
			defer func() { lanes <- r.lane }()
			got, err := r.make(kind)
			judging.Lock()
			defer judging.Unlock()
			if err == nil {
				judge(r, got)
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
}

func TestWithNoFaultEveryRunIsValidAndTrue(t *testing.T) {
	drawn := draw(len(faults), max(2*len(behaviours), *runs/10))
	makeAll(t, fault{atOnce: 2, strike: func(*run) error { return nil }}, drawn, func(r *run, got result) {
		assert.Equal(t, evidence.Valid, got.Status, "%s: %+v", r, got)
		assert.Equal(t, r.Behaviour, got.Measures.Behaviour, "%s: %+v", r, got)
		if r.Behaviour == "hangs" || r.Behaviour == "crashes" {
			assert.Equal(t, []string{evidence.CaveatCutShort}, got.Caveats, r)
		} else {
			assert.Empty(t, got.Caveats, r)
		}
	})
	t.Logf("%d runs with no fault", len(drawn))
}

// tally counts what became of the runs of one kind of fault.
type tally struct{ runs, right, marked, invalid, wrong int }

// add judges a run. Only `killed` and `no-server` can excuse another outcome, and only where something was killed.
func (c *tally) add(kind fault, r *run, got result) (right bool) {
	c.runs++
	marked := slices.Contains(got.Caveats, evidence.CaveatKilled) || slices.Contains(got.Caveats, evidence.CaveatNoServer)
	switch {
	case got.Status != evidence.Valid:
		c.invalid++
	case got.Measures.Behaviour == r.Behaviour:
		c.right++
	case marked && slices.Contains(kind.mayRead, got.Measures.Behaviour):
		c.marked++
	default:
		c.wrong++
		return false
	}
	return true
}

func TestNoFaultOfTheRigGivesAWrongResult(t *testing.T) {
	table := tabwriter.NewWriter(t.Output(), 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "fault\truns\ttrue outcome\tmarked\tinvalid or paused\twrong")
	for number, kind := range faults {
		t.Run(kind.name, func(t *testing.T) {
			var count tally
			share := (*runs + len(faults) - 1 - number) / len(faults)
			makeAll(t, kind, draw(number, share), func(r *run, got result) {
				right := count.add(kind, r, got)
				assert.True(t, right, "%s: %+v", r, got)
			})
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n", kind.name, count.runs, count.right, count.marked, count.invalid, count.wrong)
		})
	}
}
