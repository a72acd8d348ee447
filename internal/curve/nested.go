package curve

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A shuffled is the pilot in one order, with A = L·Lᵀ and z = L⁻¹y. One factor serves
// every size, as the leading n rows of L are the factor of the first n points. With W = L⁻¹,
//
//	left out, i < n:  sᵢ = 1/Σ Wₖᵢ²,  residual = sᵢ·Σ Wₖᵢzₖ,  over k < n
//	held out, i ≥ n:  sᵢ = Σ Lᵢₖ²,    residual = Σ Lᵢₖzₖ,     over k ≥ n
type shuffled struct {
	*pilot
	*measurement
	order []int
	l     tile.Lower[float64]
	z     tile.Dense // a row for each target
}

func (s *shuffled) factorise(ctx context.Context) error {
	if err := s.source(s.order).FillLower(ctx, "", s.l); err != nil {
		return err
	}
	for i := range s.l.N {
		*s.l.At(i, i) += s.ridge
	}
	return s.explain(chol.Plain(ctx, s.l, 0))
}

// score adds this order's share to the measurement, and if asked sets the gain.
func (s *shuffled) score(ctx context.Context, withGain bool) error {
	s.z = s.means.Gather(s.order).Transposed()
	if err := chol.Forward(ctx, s.l, s.z); err != nil {
		return err
	}
	diagonal, squares := make([]float64, s.l.N), tile.New[float64](s.l.Tiles(), s.l.N) // of A⁻¹
	err := par.Job{Tasks: s.l.Tiles()}.Run(ctx, func(*par.Worker) par.Task {
		alone, b := par.WithWorkers(ctx, 1), band{shuffled: s, ops: tile.NewOps[float64]()}
		return func(task int) error {
			b.first = task * s.l.Edge
			b.holdOut(task)
			if err := b.leaveOut(alone, task); err != nil || !withGain {
				return err
			}
			return b.invert(alone, task, diagonal[b.first:], squares.Row(task)[b.first:])
		}
	})
	if withGain {
		for i, sum := range means(squares.Transposed()) {
			s.gain += (sum*float64(squares.Rows)/diagonal[i]/diagonal[i] - 1) / float64(s.l.N)
		}
		s.gain = max(s.gain, 0)
	}
	return err
}

// A band is a tile's height of points, with the sums over k so far.
type band struct {
	*shuffled
	ops      tile.Ops[float64]
	first    int
	entries  tile.Dense // a row of L or of Wᵀ for each point
	products tile.Dense // of those with z
	squares  tile.Dense // their squared lengths, in one row
}

func (b *band) start(cols int) {
	rows := min(b.l.Edge, b.l.N-b.first)
	b.entries.Reshape(rows, cols).Zero()
	b.products.Reshape(rows, b.z.Rows).Zero()
	b.squares.Reshape(1, rows).Zero()
}

// add takes the terms from k = low to high, if the entries start at k = origin.
func (b *band) add(origin, low, high int) {
	low, high = max(low, origin), min(high, origin+b.entries.Cols)
	if low >= high {
		return
	}
	terms := b.entries.ColRange(low-origin, high-low)
	b.ops.MulT(b.products, 1, terms, b.z.ColRange(low, high-low))
	for r := range terms.Rows {
		b.squares.Data[r] += simd.Dot(terms.Row(r), terms.Row(r))
	}
}

func (b *band) record(rung, r int, pivot float64, residual, scratch []float64) {
	point := b.order[b.first+r]
	square, wrong := b.pilot.score(point, residual, scratch)
	b.measurement.squares.Row(rung)[point] += square / shuffles
	b.pivots.Row(rung)[point] += pivot / shuffles
	b.wrong.Row(rung)[point] += wrong / shuffles
}

func (b *band) holdOut(i int) {
	b.start(min(b.first+b.l.Edge, b.l.N))
	for j := range i + 1 {
		b.entries.ColRange(j*b.l.Edge, b.l.Edge).Copy(b.l.Tile(i, j))
	}
	for r := range b.entries.Rows {
		clear(b.entries.Row(r)[b.first+r+1:])
	}
	scratch := make([]float64, b.z.Rows)
	for rung := len(b.sizes) - 2; rung >= 0; rung-- {
		b.add(0, b.sizes[rung], b.sizes[rung+1])
		for r := max(b.sizes[rung]-b.first, 0); r < b.entries.Rows; r++ {
			b.record(rung, r, b.squares.Data[r], b.products.Row(r), scratch)
		}
	}
}

func (b *band) leaveOut(ctx context.Context, i int) error {
	b.start(b.l.N - b.first)
	for r := range b.entries.Rows {
		b.entries.Row(r)[r] = 1
	}
	if err := chol.Forward(ctx, b.l.Trailing(i), b.entries); err != nil {
		return err
	}
	residual, scratch, low := make([]float64, b.z.Rows), make([]float64, b.z.Rows), 0
	for rung, n := range b.sizes {
		b.add(b.first, low, n)
		for r := range min(n-b.first, b.entries.Rows) {
			pivot := 1 / b.squares.Data[r]
			b.record(rung, r, pivot, floats.ScaleTo(residual, pivot, b.products.Row(r)), scratch)
		}
		low = n
	}
	return nil
}

// invert goes on from leaveOut to the band's rows of A⁻¹, from its first column on. It sets
// their diagonal, and adds each entry's square to its row's sum, and to its mirror image's.
func (b *band) invert(ctx context.Context, i int, diagonal, sums []float64) error {
	err := chol.Backward(ctx, b.l.Trailing(i), b.entries)
	for r := range b.entries.Rows {
		row := b.entries.Row(r)
		diagonal[r] = row[r]
		simd.Multiply(row, row, row)
		sums[r] += floats.Sum(row)
		floats.Add(sums[b.entries.Rows:], row[b.entries.Rows:])
	}
	return err
}
