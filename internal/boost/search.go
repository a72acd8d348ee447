package boost

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Search finds the column of largest edge. It picks exactly the column that a full pass in float64 would,
// because its two filters rule out only columns that provably cannot win.
//
// The first filter remembers every edge under an earlier η, from which an edge can have moved by at most
// ‖column‖·‖Δη‖. The second estimates the remaining edges in float32, at half the memory traffic.
type Search struct {
	columns tile.Dense
	singles tile.Matrix[float32]
	norms   []float64

	remembered []float64 // the earlier η
	old        []float32 // the estimated edges under that η
	runnerUp   int       // the second-best column of the last search, and so a likely winner
	baseline   int       // the number of columns that the first search after remember visited
	wasted     int       // the total of the visits beyond baseline since then

	single     []float32
	difference []float64
	contenders []candidate
}

type candidate struct {
	column int
	most   float64 // an upper bound on its edge
}

// Values no larger than tiny are flushed to zero in float32, where products that underflow are slow.
const tiny = 0x1p-60

// Bytes is the size of a Search on p columns of n entries, including the columns themselves.
func Bytes(n, p int) float64 { return 12*float64(n)*float64(p) + 64*(float64(n)+float64(p)) }

// NewSearch returns a Search on the given columns, each of which is stored as a row of the matrix. The
// entries must be at most 2 in magnitude.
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

// Best returns the column whose inner product with eta is largest in magnitude, and that product. Ties go to
// the first column. eta is a probability vector.
func (s *Search) Best(ctx context.Context, eta []float64) (column int, edge float64, err error) {
	narrow(s.single, eta)
	// Refreshing the remembered edges costs a full pass, so it waits until the extra visits have cost as
	// much.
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

// Column returns column j, which is stored as row j of the matrix.
func (s *Search) Column(j int) []float64 { return s.columns.Row(j) }

func (s *Search) remember(ctx context.Context, eta []float64) error {
	s.remembered = s.remembered[:0]
	if err := tile.MulT(ctx, tile.Vector(s.old).Zero(), 1, tile.Vector(s.single), s.singles); err != nil {
		return err
	}
	s.remembered, s.wasted, s.baseline = append(s.remembered, eta...), 0, 0
	return nil
}

// screen sets s.contenders to the columns that may win, and returns the number whose edges it had to
// estimate.
func (s *Search) screen(ctx context.Context, eta []float64) (visited int, err error) {
	const look = 1<<6 - 1 // the context is checked once in every 64 visits
	copy(s.difference, eta)
	simd.Axpy(s.difference, s.remembered, -1)
	n, moved := float64(len(eta)), math.Sqrt(simd.Dot(s.difference, s.difference))
	// Per unit of a column's norm, rounding bounds the error of a float32 estimate in any order of summation,
	// and stale bounds the error of a remembered estimate. rounding has a spare factor of two, which covers
	// the rounding error of the bounds themselves.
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
