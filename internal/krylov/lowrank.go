package krylov

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

const (
	pivotBatch = 32
	// shift is added to the pivots' diagonal, to keep the remainder positive definite when there is no ridge.
	shift = 1e-10
	// leastVariance is the largest squared pivot that could be due to rounding alone.
	leastVariance = 1e-13
)

// A lowRank is a factor L with L·Lᵀ ≤ S·K·S, where S is the scaling to unit diagonal. It is built by randomly
// pivoted Cholesky: pivots are drawn in proportion to the diagonal of the remainder S·K·S − L·Lᵀ.
type lowRank struct {
	*matrix
	storage tile.Dense // L, and room for more columns
	rank    int
	left    []float64 // the diagonal of the remainder
	traces  []float64 // the sum of left, at first and after each batch
	rng     *rand.Rand
	norm    float64 // the largest 1-norm of the pivots' columns of the matrix
}

func newLowRank(a *matrix) *lowRank {
	l := &lowRank{matrix: a, left: make([]float64, a.size()), rng: newRand()}
	for _, i := range a.used {
		l.left[i] = max(1-a.ridge[i], 0)
	}
	l.traces = []float64{floats.Sum(l.left)}
	return l
}

func (l *lowRank) factor() tile.Dense { return l.storage.ColRange(0, l.rank) }

func (l *lowRank) trace() float64 { return l.traces[len(l.traces)-1] }

// isComplete reports whether the remainder is negligible relative to the ridge or to rounding.
func (l *lowRank) isComplete() bool {
	n := float64(len(l.used))
	return l.trace() <= max(floats.Sum(l.ridge)/n, n*leastVariance)
}

// wantsMore reports whether the second half of the columns removed two thirds of the trace that the first
// half left. If so, the kernel is smooth. Conditioning on neighbours then works badly (the screening effect
// is weak), and a higher rank helps.
func (l *lowRank) wantsMore() bool {
	halfway := l.traces[(len(l.traces)-1)/2]
	return !l.isComplete() && l.trace() < halfway/3
}

// extend adds columns up to the given rank, or until L is complete.
func (l *lowRank) extend(ctx context.Context, rank int) error {
	l.storage = tile.New[float64](l.size(), rank).Copy(l.factor())
	for l.rank < rank && !l.isComplete() {
		if err := l.eliminate(ctx, l.draw(min(pivotBatch, rank-l.rank))); err != nil {
			return err
		}
	}
	return nil
}

// draw returns up to count distinct pivots, in increasing order.
func (l *lowRank) draw(count int) []int {
	sums := floats.CumSum(make([]float64, len(l.left)), l.left)
	pivots := make([]int, count)
	for i := range pivots {
		pivots[i], _ = slices.BinarySearch(sums, (1-l.rng.Float64())*sums[len(sums)-1])
	}
	slices.Sort(pivots)
	return slices.Compact(pivots)
}

// eliminate adds a column for each pivot.
func (l *lowRank) eliminate(ctx context.Context, pivots []int) error {
	ctx = par.Quiet(ctx)
	known, corner := l.factor().Gather(pivots), tile.NewLower[float64](ctx, len(pivots))
	if err := remainder(corner, l.newPicker(ctx), pivots, known); err != nil {
		return err
	}
	for i := range pivots {
		*corner.At(i, i) += shift
	}
	err := chol.Plain(ctx, corner, 0)
	if errors.Is(err, chol.ErrSmallPivot) {
		return stall("K is not positive semidefinite")
	}
	if err != nil {
		return err
	}

	job := par.Job{Tasks: tile.Count(len(l.used), pickedAtOnce)}
	norms := tile.New[float64](job.Tasks, len(pivots))
	err = job.Run(ctx, func(*par.Worker) par.Task {
		pick, ops, alone := l.newPicker(ctx), tile.NewOps[float64](), par.WithWorkers(ctx, 1)
		var block, own tile.Dense
		return func(task int) error {
			rows := piece(l.used, task, pickedAtOnce)
			if err := pick(block.Reshape(len(rows), len(pivots)), rows, pivots); err != nil {
				return err
			}
			addMagnitudes(norms.Row(task), block)
			ops.MulT(block, -1, own.Reshape(len(rows), l.rank).CopyRows(l.factor(), rows), known)
			err := chol.Forward(alone, corner, block)
			for r, i := range rows {
				copy(l.storage.Row(i)[l.rank:], block.Row(r))
				l.left[i] = max(l.left[i]-simd.Dot(block.Row(r), block.Row(r)), 0)
			}
			return err
		}
	})
	sums := make([]float64, len(pivots))
	addMagnitudes(sums, norms)
	for c, i := range pivots {
		l.left[i], l.norm = 0, max(l.norm, sums[c]+l.ridge[i])
	}
	l.rank, l.traces = l.rank+len(pivots), append(l.traces, floats.Sum(l.left))
	return err
}

func addMagnitudes(sums []float64, m tile.Dense) {
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			sums[j] += math.Abs(v)
		}
	}
}

// remainder sets dst to S·K·S − L·Lᵀ on some rows, given those rows of L.
func remainder(dst tile.Lower[float64], pick tile.Picker, rows []int, factor tile.Dense) error {
	ops := tile.NewOps[float64]()
	for j := range dst.Tiles() {
		for i := j; i < dst.Tiles(); i++ {
			if err := pick(dst.Tile(i, j), piece(rows, i, dst.Edge), piece(rows, j, dst.Edge)); err != nil {
				return err
			}
		}
		own, below := factor.RowRange(j*dst.Edge, dst.Edge), factor.RowRange((j+1)*dst.Edge, dst.N)
		ops.MulLower(dst.Tile(j, j), -1, own)
		ops.MulT(dst.Column(j).RowRange(dst.Edge, dst.N), -1, below, own)
	}
	return nil
}
