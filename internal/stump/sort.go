package stump

import (
	"context"
	"math"

	"github.com/minnorm/minnorm/internal/tile"
)

// An entry is a value of the table, as bits that sort as the values do.
type entry struct {
	key uint64
	row int32
}

const signBit = 1 << 63

func keyOf(value float64) uint64 {
	if value < 0 {
		return ^math.Float64bits(value)
	}
	return math.Float64bits(value) | signBit // which makes −0 equal to 0
}

func (e entry) value() float64 {
	if e.key&signBit == 0 {
		return math.Float64frombits(^e.key)
	}
	return math.Float64frombits(e.key &^ signBit)
}

// A sorter is a radix sort. Unlike a comparison sort, it can be cancelled between passes.
type sorter struct{ from, to []entry }

func newSorter(n int) *sorter { return &sorter{from: make([]entry, n), to: make([]entry, n)} }

// sort returns the entries of a column in increasing order. The slice is valid until the next call.
func (s *sorter) sort(ctx context.Context, x tile.Dense, column int) ([]entry, error) {
	for i := range s.from {
		s.from[i] = entry{key: keyOf(x.Data[i*x.Stride+column]), row: int32(i)}
	}
	for shift := 0; shift < 64; shift += 8 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var places [256]int
		for _, e := range s.from {
			places[byte(e.key>>shift)]++
		}
		next := 0
		for digit, count := range places {
			places[digit], next = next, next+count
		}
		for _, e := range s.from {
			s.to[places[byte(e.key>>shift)]] = e
			places[byte(e.key>>shift)]++
		}
		s.from, s.to = s.to, s.from
	}
	return s.from, nil
}
