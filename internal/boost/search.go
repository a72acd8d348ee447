package boost

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Search picks exactly the column that a pass in float64 would: two filters
// only rule out columns that provably cannot win.
//
// The first remembers every edge under an earlier η, from which an edge can
// have moved by at most ‖column‖·‖Δη‖. The second estimates the edges that
// remain in float32, at half the memory traffic.
type Search struct {
	columns tile.Dense
	singles tile.Matrix[float32]
	norms   []float64

	remembered []float64 // the earlier η
	old        []float32 // the estimates under it
	runnerUp   int       // of the last search, and so a likely winner
	baseline   int       // columns that the first search since then visited
	wasted     int       // visits beyond that

	single     []float32
	difference []float64
	contenders []candidate
}

type candidate struct {
	column int
	most   float64 // that its edge can be
}

// tiny is flushed to zero in float32, where products that underflow are slow.
const tiny = 0x1p-60

// Bytes is the size of a Search on p columns of n entries, with the columns.
func Bytes(n, p int) float64 { return 12*float64(n)*float64(p) + 64*(float64(n)+float64(p)) }

// NewSearch searches the rows of a matrix, whose entries are at most 2 in size.
func NewSearch(columns tile.Dense) *Search {
	p, n := columns.Rows, columns.Cols
	s := &Search{
		columns: columns, singles: tile.New[float32](p, n), norms: make([]float64, p),
		single: make([]float32, n), old: make([]float32, p), difference: make([]float64, n),
	}
	narrow(s.singles.Data, columns.Data)
	for j := range s.norms {
		s.norms[j] = math.Sqrt(simd.Dot(columns.Row(j), columns.Row(j))) + tiny
	}
	return s
}

func narrow(dst []float32, src []float64) {
	for i, v := range src {
		dst[i] = 0
		if math.Abs(v) > tiny {
			dst[i] = float32(v)
		}
	}
}

// Best returns the column whose inner product with eta is largest in size, the
// first of equals, and that product. eta is a probability vector.
func (s *Search) Best(ctx context.Context, eta []float64) (column int, edge float64, err error) {
	narrow(s.single, eta)
	// Remembering again costs a pass, which wasted visits have now paid for.
	if len(s.remembered) == 0 || s.wasted > len(s.norms) {
		if err := s.remember(ctx, eta); err != nil {
			return 0, 0, err
		}
	}
	visited, err := s.screen(ctx, eta)
	if s.baseline == 0 {
		s.baseline = visited
	}
	s.wasted += max(visited-s.baseline, 1)

	for _, c := range s.contenders {
		if e := simd.Dot(s.columns.Row(c.column), eta); math.Abs(e) > math.Abs(edge) {
			column, edge = c.column, e
		}
	}
	return column, edge, err
}

// Column returns a row of the matrix.
func (s *Search) Column(j int) []float64 { return s.columns.Row(j) }

func (s *Search) remember(ctx context.Context, eta []float64) error {
	s.remembered = s.remembered[:0]
	if err := tile.MulT(ctx, tile.Vector(s.old).Zero(), 1, tile.Vector(s.single), s.singles); err != nil {
		return err
	}
	s.remembered, s.wasted, s.baseline = append(s.remembered, eta...), 0, 0
	return nil
}

// screen leaves the columns that may win as contenders, and counts its visits.
func (s *Search) screen(ctx context.Context, eta []float64) (visited int, err error) {
	const look = 1<<6 - 1 // masks the visits between two looks at the context
	copy(s.difference, eta)
	simd.Axpy(s.difference, s.remembered, -1)
	n, moved := float64(len(eta)), math.Sqrt(simd.Dot(s.difference, s.difference))
	// For each unit of a column's norm, an estimate errs by at most rounding in
	// any order of summation, and a remembered one is out by at most stale. A
	// spare factor of two in rounding covers that of the bounds themselves.
	rounding := (n + 4) * 0x1p-23 * (math.Sqrt(simd.Dot(eta, eta)) + moved)
	stale, flushed := moved+2*rounding, 8*n*tiny
	dot := simd.For[float32]().Dot
	estimate := func(j int) (least, most float64) {
		size, doubt := math.Abs(float64(dot(s.singles.Row(j), s.single))), s.norms[j]*rounding+flushed
		return size - doubt, size + doubt
	}

	s.contenders = s.contenders[:0]
	sure, _ := estimate(s.runnerUp) // some column's edge is at least this
	best, second, leader := -1.0, -1.0, 0
	for j, old := range s.old {
		if math.Abs(float64(old))+s.norms[j]*stale+flushed < sure {
			continue
		}
		visited++
		if visited&look == 0 && ctx.Err() != nil {
			return visited, ctx.Err()
		}
		least, most := estimate(j)
		if most >= sure {
			s.contenders, sure = append(s.contenders, candidate{j, most}), max(sure, least)
		}
		if most > best {
			best, second, leader, s.runnerUp = most, best, j, leader
		} else if most > second {
			second, s.runnerUp = most, j
		}
	}
	s.contenders = slices.DeleteFunc(s.contenders, func(c candidate) bool { return c.most < sure })
	return visited, nil
}
