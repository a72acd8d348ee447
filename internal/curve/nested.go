package curve

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A shuffled is the pilot in one random order, with A = K + ridge·I = L·Lᵀ and z = L⁻¹y. One factorisation
// serves every training size n, because the leading n rows of L are the factor for the first n points. A
// point i < n is scored by leaving it out, and a point i ≥ n as a held-out test point. With W = L⁻¹, its
// pivot sᵢ (the posterior variance plus the ridge) and its residual are
//
//	left out, i < n:  sᵢ = 1/Σ Wₖᵢ²,  residual = sᵢ·Σ Wₖᵢzₖ,  over k < n
//	held out, i ≥ n:  sᵢ = Σ Lᵢₖ²,    residual = Σ Lᵢₖzₖ,     over k ≥ n
//
// The factor may stop at the second largest size. Forward substitution then gives the later points their rows
// of L up to that column, and the rest of each sum follows by subtracting those terms from Aᵢᵢ and yᵢ.
//
// With an intercept, the last target is the constant 1, and u = L⁻¹1. At size n the intercept is Σ uₖzₖ/Σ
// uₖ². Each residual is reduced by the intercept times the residual of the constant target, and the
// intercept's variance adds to s.
type shuffled[T simd.Float] struct {
	*pilot
	*measurement
	order []int
	rows  []int // for each point in that order, one of the caller's rows
	l     tile.Lower[T]
	z     tile.Matrix[T] // a row for each target
	// sums has a row for each size, with Σ uₖzₖ for each target.
	sums tile.Dense
}

// fill copies the Gram matrix into the factor's storage.
func (s *shuffled[T]) fill(ctx context.Context) error {
	for _, point := range s.order {
		s.rows = append(s.rows, s.points[point][0])
	}
	// Copy a whole row at a time, while that row of the Gram matrix is in the cache.
	return par.Job{Tasks: s.l.Tiles()}.Each(ctx, func(task int) error {
		i := s.l.Tiles() - 1 - task
		for r := range s.l.Tile(i, 0).Rows {
			for j := range i + 1 {
				tile.Gather(s.l.Tile(i, j).Row(r), s.gram.Row(s.rows[i*s.l.Edge+r]), s.rows[j*s.l.Edge:])
			}
		}
		return nil
	})
}

// measureWhole factorises and scores the whole pilot, and sets the noise gain. It applies the same test of
// numerical rank as a fit does. It returns the estimated condition number.
func measureWhole(ctx context.Context, s *shuffled[float64]) (float64, error) {
	if err := s.fill(ctx); err != nil {
		return 0, err
	}
	factor, err := chol.Definite(ctx, s.l, s.ridge)
	if err != nil {
		return 0, s.explain(err)
	}
	factor.Unscale()
	diagonal, squares := make([]float64, s.l.N), tile.New[float64](s.l.Tiles(), s.l.N) // of A⁻¹
	var pull []float64
	if s.intercept {
		if pull, err = interceptPull(ctx, s.l); err != nil {
			return 0, err
		}
	}
	err = s.score(ctx, func(ctx context.Context, b *band[float64], i int) error {
		return invert(ctx, b, i, pull, diagonal[b.first:], squares.Row(i)[b.first:])
	})
	for i, sum := range means(squares.Transposed()) {
		s.gain += (sum*float64(squares.Rows)/diagonal[i]/diagonal[i] - 1) / float64(s.l.N)
	}
	s.gain = max(s.gain, 0)
	return factor.Condition, err
}

// interceptPull returns the g for which an intercept turns A⁻¹ into A⁻¹ − g·gᵀ.
func interceptPull(ctx context.Context, l tile.Lower[float64]) ([]float64, error) {
	pull := vec.Ones(l.N)
	err := chol.Solve(ctx, l, tile.Vector(pull))
	floats.Scale(1/math.Sqrt(floats.Sum(pull)), pull)
	return pull, err
}

// sumIntercepts sets the sums for the sizes that the factor reaches.
func (s *shuffled[T]) sumIntercepts() {
	s.sums = tile.New[float64](len(s.sizes), s.z.Rows)
	for rung, n := range s.sizes {
		for t := 0; t < s.z.Rows && n <= s.l.N; t++ {
			s.sums.Row(rung)[t] = float64(simd.For[T]().Dot(s.z.Row(t)[:n], s.z.Row(s.z.Rows - 1)[:n]))
		}
	}
}

func (s *shuffled[T]) measurePart(ctx context.Context) error {
	if err := s.fill(ctx); err != nil {
		return err
	}
	for i := range s.l.N {
		*s.l.At(i, i) += T(s.ridge)
	}
	if err := chol.Plain(ctx, s.l, 0); err != nil {
		return s.explain(err)
	}
	return s.score(ctx, func(context.Context, *band[T], int) error { return nil })
}

// score adds this order's contribution to the measurement. It calls then on each band, while the band holds
// its rows of Wᵀ.
func (s *shuffled[T]) score(ctx context.Context, then func(context.Context, *band[T], int) error) error {
	targets := s.targets.Transposed()
	s.z = tile.New[T](targets.Rows, s.l.N)
	for t := range targets.Rows {
		tile.Gather(s.z.Row(t), targets.Row(t), s.order)
	}
	if err := chol.Forward(ctx, s.l, s.z); err != nil {
		return err
	}
	if s.intercept {
		s.sumIntercepts()
	}
	outside := tile.Count(s.size()-s.l.N, s.l.Edge)
	return par.Job{Tasks: outside + s.l.Tiles()}.Run(ctx, func(*par.Worker) par.Task {
		alone, b := par.WithWorkers(ctx, 1), &band[T]{shuffled: s, ops: tile.NewOps[T]()}
		b.residual, b.scratch = make([]float64, s.y.Cols), make([]float64, s.y.Cols)
		return func(task int) error {
			if task < outside {
				return b.holdOutLater(alone, task)
			}
			b.holdOutWithin(task - outside)
			if err := b.leaveOut(alone, task-outside); err != nil {
				return err
			}
			return then(alone, b, task-outside)
		}
	})
}

// A band is a group of consecutive points, one tile high, with the partial sums over k described at shuffled.
type band[T simd.Float] struct {
	*shuffled[T]
	ops      tile.Ops[T]
	first    int
	entries  tile.Matrix[T] // a row of L or of Wᵀ for each point
	products tile.Matrix[T] // the products of entries with z
	squares  tile.Dense     // the squared lengths of the rows of entries, as one row

	residual, scratch []float64
}

// start resets the band to the points from first on, at most one tile high and stopping before end.
func (b *band[T]) start(first, end, cols int) {
	rows := min(b.l.Edge, end-first)
	b.first = first
	b.entries.Reshape(rows, cols)
	b.products.Reshape(rows, b.z.Rows).Zero()
	b.squares.Reshape(1, rows).Zero()
}

// add adds the terms low ≤ k < high to the sums. The first column of entries is k = origin.
func (b *band[T]) add(origin, low, high int) {
	low, high = max(low, origin), min(high, origin+b.entries.Cols)
	if low >= high {
		return
	}
	terms, dot := b.entries.ColRange(low-origin, high-low), simd.For[T]().Dot
	b.ops.MulT(b.products, 1, terms, b.z.ColRange(low, high-low))
	for r := range terms.Rows {
		b.squares.Data[r] += float64(dot(terms.Row(r), terms.Row(r)))
	}
}

// record scores point r of the band at the size sizes[rung]: as a test point if heldOut, and otherwise by
// leave-one-out.
func (b *band[T]) record(rung, r int, heldOut bool) {
	products, doubt := b.products.Row(r), 0.0
	for t := range b.residual {
		b.residual[t] = float64(products[t])
	}
	if b.intercept {
		sums, last := b.sums.Row(rung), len(b.residual)
		share := float64(products[last]) / sums[last]
		floats.AddScaled(b.residual, -share, sums[:last])
		doubt = share * float64(products[last])
	}
	pivot := b.squares.Data[r] + doubt
	if !heldOut {
		pivot = 1 / (b.squares.Data[r] - doubt)
		floats.Scale(pivot, b.residual)
	}
	point := b.order[b.first+r]
	square, wrong := b.pilot.score(point, b.residual, b.scratch)
	orders := float64(shuffles)
	if rung == len(b.sizes)-1 {
		orders = 1
	}
	b.measurement.squares.Row(rung)[point] += square / orders
	b.pivots.Row(rung)[point] += pivot / orders
	b.wrong.Row(rung)[point] += wrong / orders
}

func (b *band[T]) holdOutWithin(i int) {
	b.start(i*b.l.Edge, b.l.N, min((i+1)*b.l.Edge, b.l.N))
	for j := range i + 1 {
		b.entries.ColRange(j*b.l.Edge, b.l.Edge).Copy(b.l.Tile(i, j))
	}
	for r := range b.entries.Rows {
		clear(b.entries.Row(r)[b.first+r+1:])
	}
	b.holdOut()
}

// holdOutLater scores band i of the points that lie beyond the factor's last row.
func (b *band[T]) holdOutLater(ctx context.Context, i int) error {
	b.start(b.l.N+i*b.l.Edge, b.size(), b.l.N)
	for r := range b.entries.Rows {
		tile.Gather(b.entries.Row(r), b.gram.Row(b.rows[b.first+r]), b.rows)
	}
	if err := chol.Forward(ctx, b.l, b.entries); err != nil {
		return err
	}
	b.add(0, 0, b.l.N)
	for r, row := range b.rows[b.first:][:b.entries.Rows] {
		b.squares.Data[r] = b.gram.Row(row)[row] + b.ridge - b.squares.Data[r]
		for t, y := range b.targets.Row(b.order[b.first+r]) {
			b.products.Row(r)[t] = T(y) - b.products.Row(r)[t]
		}
	}
	b.holdOut()
	return nil
}

func (b *band[T]) holdOut() {
	for rung := len(b.sizes) - 2; rung >= 0; rung-- {
		b.add(0, b.sizes[rung], b.sizes[rung+1])
		for r := max(b.sizes[rung]-b.first, 0); r < b.entries.Rows; r++ {
			b.record(rung, r, true)
		}
	}
}

func (b *band[T]) leaveOut(ctx context.Context, i int) error {
	b.start(i*b.l.Edge, b.l.N, b.l.N-i*b.l.Edge)
	b.entries.Zero()
	for r := range b.entries.Rows {
		b.entries.Row(r)[r] = 1
	}
	if err := chol.Forward(ctx, b.l.Trailing(i), b.entries); err != nil {
		return err
	}
	low := 0
	for rung, n := range b.sizes {
		if n > b.l.N {
			break
		}
		b.add(b.first, low, n)
		for r := range min(n-b.first, b.entries.Rows) {
			b.record(rung, r, false)
		}
		low = n
	}
	return nil
}

// invert continues from leaveOut, and computes the band's rows of A⁻¹ from the band's first column on. It
// stores their diagonal. It adds the square of each entry (i, j) to the sum for row i, and by symmetry to
// that for row j.
func invert(ctx context.Context, b *band[float64], i int, pull, diagonal, sums []float64) error {
	err := chol.Backward(ctx, b.l.Trailing(i), b.entries)
	for r := range b.entries.Rows {
		row := b.entries.Row(r)
		if pull != nil {
			simd.Axpy(row, pull[b.first:], -pull[b.first+r])
		}
		diagonal[r] = row[r]
		simd.Multiply(row, row, row)
		sums[r] += floats.Sum(row)
		floats.Add(sums[b.entries.Rows:], row[b.entries.Rows:])
	}
	return err
}
