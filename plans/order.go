package plans

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mathext/prng"
)

// Seed is a whole number of any size, as CPython takes it.
type Seed struct{ n big.Int }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Seed) UnmarshalText(text []byte) error {
	const longest = 1000
	digits := strings.TrimSpace(string(text))
	if len(digits) > longest {
		return fmt.Errorf("the seed is longer than the limit of %d digits", longest)
	}
	if _, ok := s.n.SetString(digits, 10); !ok || s.n.Sign() < 0 {
		return fmt.Errorf("the seed must be a whole number, 0 or more, in plain digits; found %q", text)
	}
	return nil
}

func (s *Seed) String() string { return s.n.String() }

// random returns the generator of random.Random(seed), which takes the seed as 32-bit words, the lowest first.
func (s *Seed) random() *prng.MT19937 {
	keys := make([]uint32, max(1, (s.n.BitLen()+31)/32))
	for i := range keys {
		word := new(big.Int).Rsh(&s.n, uint(32*i))
		keys[i] = uint32(word.And(word, big.NewInt(math.MaxUint32)).Uint64())
	}
	rng := prng.NewMT19937()
	rng.SeedFromKeys(keys)
	return rng
}

// shuffle is CPython's random.shuffle.
func shuffle[T any](rng *prng.MT19937, items []T) {
	for i := len(items) - 1; i > 0; i-- {
		j := i + 1
		for j > i {
			j = int(rng.Uint32() >> (32 - bits.Len(uint(i+1))))
		}
		items[i], items[j] = items[j], items[i]
	}
}

// Run is a cell in a block.
type Run struct {
	ID    string
	Block int // from 1
	Cell  *Cell
}

// Cells returns the cells, with the last factor varying fastest.
func (p *Plan) Cells() []*Cell { return p.cells }

// Runs returns the runs in the planned order.
func (p *Plan) Runs() []Run {
	rng := p.Seed.random()
	runs := make([]Run, 0, len(p.cells)*p.Repetitions.Value)
	for block := 1; block <= p.Repetitions.Value; block++ {
		cells := slices.Clone(p.cells)
		shuffle(rng, cells)
		for _, cell := range cells {
			runs = append(runs, Run{cell.ID + separator + "r" + strconv.Itoa(block), block, cell})
		}
	}
	return runs
}
