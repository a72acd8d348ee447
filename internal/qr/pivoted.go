package qr

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

const (
	// Pivots are chosen from a panel of panelWidth columns, and the other columns are updated once for each
	// panel.
	panelWidth = 32
	// A pivot must be at least this fraction of the longest remainder outside its panel.
	latitude = 0.25
	// If a remainder is within this factor of its estimated rounding error, exactNoise recomputes the
	// estimate.
	suspicion = 1e3
)

// A column describes one column of A, which is stored divided by a power of two. Its remainder is its part
// orthogonal to the pivots chosen so far. Lengths are in the stored units.
type column struct {
	index      int
	unit, size float64 // that power of two; the same times the column's weight
	length     float64
	rest       float64 // the length of the remainder
	// noise times ε is about the rounding error in rest. noise exceeds length if the column is a small
	// difference of long columns, as a duration is of two timestamps.
	noise    float64
	cleared  float64 // noise/rest at the last call of exactNoise
	dropped  bool    // the remainder was treated as rounding error, and set to zero
	doubtful bool    // that remainder exceeded the column's own rounding error, as a weak pivot can cause
}

// weight returns the length of the remainder in the units of A, by which pivots are chosen. That keeps the
// entries of each row of R from growing beyond its diagonal entry, which the minimum-norm solve relies on.
func (c column) weight() float64 { return c.size * c.rest }

// pivoting is Householder QR factorisation with column pivoting. Row j of work holds a column: its entries of
// R, and then its reflector or its remainder. The pivots come first, then the live columns, which may still
// become pivots, and then those that depend on the pivots.
type pivoting struct {
	work       tile.Dense
	columns    []column
	q          orthogonal
	rank, live int
	floor      float64 // a remainder of at most floor·noise counts as rounding error
}

// roundingFloor allows for the rounding of a sum of n terms, and of the data.
func roundingFloor(n int) float64 { return (8 + math.Sqrt(float64(n))) * scalar.Epsilon }

// pivot factorises the matrix whose columns are the rows of work, times their weights.
func pivot(ctx context.Context, work tile.Dense, weights []float64, floor float64) (*pivoting, error) {
	p := &pivoting{work: work, columns: make([]column, work.Rows), live: work.Rows, floor: floor}
	err := input.EachRow(ctx, work, func(j int) error {
		if weights[j] == 0 {
			clear(work.Row(j))
		}
		unit := simd.Normalise(work.Row(j))
		length := norm(work.Row(j))
		p.columns[j] = column{
			index: j, unit: unit, size: unit * weights[j], length: length, rest: length, noise: length,
		}
		return nil
	})
	for err == nil && p.rank < min(p.live, work.Cols) {
		err = p.step(ctx)
		par.Report(ctx, "QR factorisation", p.rank, 0)
	}
	return p, err
}

// norm is for a stored column, whose squares do not overflow.
func norm(v []float64) float64 { return math.Sqrt(simd.Dot(v, v)) }

// step factorises one panel, and applies its reflections to the other live columns.
func (p *pivoting) step(ctx context.Context) error {
	for j := p.live - 1; j >= p.rank && ctx.Err() == nil; j-- {
		if p.dropIfRounding(j) {
			p.live--
			p.swap(j, p.live)
		}
	}
	first, end := p.rank, min(p.rank+panelWidth, p.live)
	halves, err := p.factorPanel(ctx, end, latitude*p.gatherPanel(end))
	if err != nil || p.rank == first {
		return cmp.Or(err, ctx.Err())
	}
	b, err := newBlock(ctx, first, p.work.RowRange(first, p.rank-first), halves)
	if err != nil {
		return err
	}
	p.q = append(p.q, b)
	others := p.work.RowRange(end, p.live-end)
	if err := b.apply(ctx, others, toCoordinates); err != nil {
		return err
	}
	return par.Job{Tasks: others.Rows, Flops: tile.SweepFlops(others)}.Each(ctx, func(i int) error {
		p.measure(end+i, first)
		return nil
	})
}

// gatherPanel moves the longest remainders to the places up to end, and returns the
// longest of the others.
func (p *pivoting) gatherPanel(end int) float64 {
	for j := p.rank; j < end; j++ {
		p.swap(j, p.longest(j, p.live))
	}
	if end == p.live {
		return 0
	}
	return p.columns[p.longest(end, p.live)].weight()
}

func (p *pivoting) longest(from, to int) int {
	best := from
	for j := from + 1; j < to; j++ {
		if p.columns[j].weight() > p.columns[best].weight() {
			best = j
		}
	}
	return best
}

// factorPanel chooses pivots from the columns before end, for as long as their weight is at least the
// argument least. It returns the result of makeReflector for each pivot.
func (p *pivoting) factorPanel(ctx context.Context, end int, least float64) (halves []float64, err error) {
	for err == nil && p.rank < min(end, p.work.Cols) {
		k, best := p.rank, p.longest(p.rank, end)
		if c := p.columns[best]; c.rest == 0 || c.weight() < least {
			break
		}
		p.swap(k, best)
		reflector := p.work.Row(k)[k:]
		half := makeReflector(reflector, p.columns[k].rest)
		halves = append(halves, half)
		p.rank++
		others := p.work.RowRange(p.rank, end-p.rank)
		err = par.Job{Tasks: others.Rows, Flops: tile.SweepFlops(others)}.Each(ctx, func(i int) error {
			reflect(others.Row(i)[k:], reflector, half)
			p.measure(p.rank+i, k)
			p.dropIfRounding(p.rank + i)
			return nil
		})
	}
	return halves, err
}

// measure updates the remainder's length and the noise of column j, for the pivots from first on. The noise
// inherited from each pivot is added in squares, as if the errors were independent.
func (p *pivoting) measure(j, first int) {
	c, row := &p.columns[j], p.work.Row(j)
	square := c.noise * c.noise
	for k := first; k < p.rank; k++ {
		inherited := row[k] / p.columns[k].rest * p.columns[k].noise
		square += inherited * inherited
	}
	c.rest, c.noise = norm(row[p.rank:]), math.Sqrt(square)
}

// dropIfRounding zeroes the remainder of column j if it could be only rounding error, and reports whether it
// did. This cannot be put off, because later pivots may be smaller than that error, and would then fit it.
func (p *pivoting) dropIfRounding(j int) bool {
	c, row := &p.columns[j], p.work.Row(j)
	if p.rank == len(row) {
		return false
	}
	suspect := c.rest <= suspicion*p.floor*c.noise && c.noise > 2*c.cleared*c.rest
	if suspect && c.rest > p.floor*c.length {
		c.noise = p.exactNoise(row, c.length)
		c.cleared = c.noise / c.rest
	}
	if c.rest > p.floor*c.noise {
		return false
	}
	clear(row[p.rank:])
	c.rest, c.dropped, c.doubtful = 0, true, c.doubtful || c.rest > 100*p.floor*c.length
	return true
}

// exactNoise writes a reflected column as a combination of the pivot columns. It returns the root of the sum
// of the squared lengths of the terms and of the column itself.
func (p *pivoting) exactNoise(row []float64, length float64) float64 {
	terms := slices.Clone(row[:p.rank])
	tile.NewOps[float64]().Solve(tile.Vector(terms), p.triangle())
	for k := range terms {
		terms[k] *= p.columns[k].length
	}
	return math.Hypot(length, norm(terms))
}

// triangle views the transpose of R's leading triangle, in the stored units.
func (p *pivoting) triangle() tile.Dense { return p.work.View(0, 0, p.rank, p.rank) }

func (p *pivoting) swap(i, j int) {
	if i == j {
		return
	}
	p.columns[i], p.columns[j] = p.columns[j], p.columns[i]
	a, b := p.work.Row(i), p.work.Row(j)
	for k := range a {
		a[k], b[k] = b[k], a[k]
	}
}
