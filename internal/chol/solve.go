package chol

import (
	"context"

	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Solve replaces each row x by (L·Lᵀ)⁻¹x.
func Solve[T simd.Float](ctx context.Context, l tile.Lower[T], x tile.Matrix[T]) error {
	if err := Forward(ctx, l, x); err != nil {
		return err
	}
	return Backward(ctx, l, x)
}

// Forward replaces each row x by L⁻¹x.
func Forward[T simd.Float](ctx context.Context, l tile.Lower[T], x tile.Matrix[T]) error {
	return substitute(ctx, l, x, func(ops tile.Ops[T], x tile.Matrix[T], j, k int) {
		if block := x.ColRange(j*l.Edge, l.Edge); k < j {
			ops.MulT(block, -1, x.ColRange(k*l.Edge, l.Edge), l.Tile(j, k))
		} else {
			ops.SolveT(block, l.Tile(j, j))
		}
	})
}

// Backward replaces each row x by L⁻ᵀx.
func Backward[T simd.Float](ctx context.Context, l tile.Lower[T], x tile.Matrix[T]) error {
	return substitute(ctx, l, x, func(ops tile.Ops[T], x tile.Matrix[T], j, k int) {
		j, k = l.Tiles()-1-j, l.Tiles()-1-k
		if block := x.ColRange(j*l.Edge, l.Edge); k > j {
			ops.Mul(block, -1, x.ColRange(k*l.Edge, l.Edge), l.Tile(k, j))
		} else {
			ops.Solve(block, l.Tile(j, j))
		}
	})
}

// substitute schedules a blocked triangular solve. It calls step for each band of rows and each k ≤ j, once
// block k of the band is solved; step(j, j) solves block j. The blocks form a pipeline, so even a single row
// keeps several workers busy.
func substitute[T simd.Float](
	ctx context.Context, l tile.Lower[T], x tile.Matrix[T], step func(ops tile.Ops[T], band tile.Matrix[T], j, k int),
) error {
	bands := tile.Count(x.Rows, l.Edge)
	job := par.Job{
		Tasks: bands * l.Tiles(),
		Gates: bands,
		Flops: float64(x.Rows+tile.Fetch) * float64(l.N) * float64(l.N),
	}
	return job.Run(ctx, func(w *par.Worker) par.Task {
		ops := tile.NewOps[T]()
		return func(task int) error {
			band, j := task%bands, task/bands
			for k := range j + 1 {
				if err := w.Wait(band, min(k+1, j)); err != nil {
					return err
				}
				step(ops, x.RowRange(band*l.Edge, l.Edge), j, k)
			}
			w.Advance(band)
			return nil
		}
	})
}

// inverseDiagonal returns the diagonal of (L·Lᵀ)⁻¹, as the squared norms of L⁻¹eᵢ. Skipping their leading
// zeros reduces the cost to n³/3 operations.
func inverseDiagonal(ctx context.Context, l tile.Lower[float64]) ([]float64, error) {
	diagonal := make([]float64, 0, l.N)
	var units tile.Dense
	for j := range l.Tiles() {
		rest := l.Trailing(j)
		units.Reshape(min(l.Edge, rest.N), rest.N).Zero()
		for i := range units.Rows {
			units.Row(i)[i] = 1
		}
		if err := Forward(ctx, rest, units); err != nil {
			return nil, err
		}
		for i := range units.Rows {
			diagonal = append(diagonal, simd.Dot(units.Row(i), units.Row(i)))
		}
		par.Report(ctx, "invert", j+1, l.Tiles())
	}
	return diagonal, nil
}

// Invert overwrites L with the lower triangle of (L·Lᵀ)⁻¹, on one goroutine, in 2n³/3 operations.
// That is V·Vᵀ for the upper triangular V = L⁻ᵀ, which it leaves in the scratch space.
func Invert(l tile.Lower[float64], scratch *tile.Dense) {
	ops, v, edge := tile.NewOps[float64](), scratch.Reshape(l.N, l.N), l.Edge
	for i := range l.Tiles() {
		band := v.View(i*edge, i*edge, edge, l.N).Zero()
		for r := range band.Rows {
			band.Row(r)[r] = 1
		}
	}
	// A column of tiles of V is finished at once, so that each tile of L is packed only once.
	for j := range l.Tiles() {
		column := v.View(0, j*edge, (j+1)*edge, edge)
		for k := range j {
			ops.MulT(column.RowRange(0, (k+1)*edge), -1, v.View(0, k*edge, (k+1)*edge, edge), l.Tile(j, k))
		}
		ops.SolveT(column, l.Tile(j, j))
	}
	// Here it is each band of V that is packed once, so the products come out transposed.
	var product tile.Dense
	for i := range l.Tiles() {
		band := v.View(i*edge, i*edge, edge, l.N)
		product.Reshape(i*edge, band.Rows).Zero()
		ops.MulT(product, 1, v.View(0, i*edge, i*edge, l.N), band)
		for j := range i {
			l.Tile(i, j).CopyTransposed(product.RowRange(j*edge, edge))
		}
		ops.MulLower(l.Tile(i, i).Zero(), 1, band)
	}
}

// An estimator bounds ‖A⁻¹‖₁ from below, by Hager and Higham's method.
type estimator struct {
	x        []float64 // to be replaced by A⁻¹x before each step but the first
	estimate float64

	v       []float64
	signs   []int
	request int
	state   [3]int
}

func newEstimator(n int) *estimator {
	return &estimator{x: make([]float64, n), v: make([]float64, n), signs: make([]int, n)}
}

// step advances the estimate, and reports whether it needs another solve.
func (e *estimator) step() bool {
	e.estimate, e.request = gonum.Implementation{}.Dlacn2(len(e.x), e.v, e.x, e.signs, e.estimate, e.request, &e.state)
	return e.request != 0
}

// inverseNorm estimates ‖(L·Lᵀ)⁻¹‖₁.
func inverseNorm(ctx context.Context, l tile.Lower[float64]) (float64, error) {
	e := newEstimator(l.N)
	for l.N > 0 && e.step() {
		if err := Solve(ctx, l, tile.Vector(e.x)); err != nil {
			return 0, err
		}
	}
	return e.estimate, nil
}
