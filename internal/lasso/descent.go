package lasso

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A descent minimises ½θᵀGθ − cᵀθ + penalty·Σ scaleⱼ·|θⱼ| on a working set of columns, where G is their Gram
// matrix and c holds their inner products with y. Coordinate descent finds most of the support, as long as
// that is small compared with the number of rows. An active-set method then finishes exactly, as it would
// from any start.
type descent struct {
	set             []int // the columns, in X
	scales          []float64
	gram, spareGram tile.Dense
	weights         []float64
	slope           []float64 // c − Gθ

	active []int // places in the set, in the order of the factor
	signs  []float64
	factor chol.Updatable // the Cholesky factor of G on the active columns
	most   int            // min(rows, columns), which no support needs to exceed
	steps  int
}

// restart moves to a new working set. Its first columns are those at the positions known in the old set,
// which must list the active columns first.
func (d *descent) restart(ctx context.Context, columns tile.Dense, scales, y []float64, known []int) error {
	size, kept, weights := columns.Rows, len(known), make([]float64, columns.Rows)
	d.gram, d.spareGram = roomy(d.spareGram, size, size), d.gram
	for at, i := range known {
		weights[at] = d.weights[i]
		tile.Gather(d.gram.Row(at)[:kept], d.spareGram.Row(i), known)
	}
	for at := range d.active {
		d.active[at] = at
	}
	added := d.gram.RowRange(kept, size).Zero()
	err := tile.MulT(ctx, added, 1, columns.RowRange(kept, size), columns)
	d.gram.View(0, kept, kept, size).CopyTransposed(added.ColRange(0, kept))
	d.weights, d.scales = weights, scales
	d.slope = tile.MulVec(ctx, make([]float64, size), columns, y)
	active := len(d.active)
	floats.Sub(d.slope, tile.MulVecT(ctx, make([]float64, size), d.gram.RowRange(0, active), weights[:active]))
	return err
}

func (d *descent) minimise(ctx context.Context, penalty float64) {
	const worthwhile, crowded = 16, 0.85
	wanting := 0
	for j := range d.slope[len(d.active):] {
		if d.excess(len(d.active)+j, penalty) > 0 {
			wanting++
		}
	}
	if wanting > worthwhile && float64(len(d.active)) < crowded*float64(d.most) {
		d.sweep(ctx, penalty)
	}
	for limit := d.steps + 8*len(d.set) + 64; d.steps < limit && ctx.Err() == nil; d.steps++ {
		if !d.settle(penalty) {
			continue
		}
		joiner, worst := -1, exactness
		for j, weight := range d.weights {
			if excess := d.excess(j, penalty); weight == 0 && excess > worst && !slices.Contains(d.active, j) {
				joiner, worst = j, excess
			}
		}
		if joiner < 0 || !d.admit(ctx, joiner) {
			return
		}
	}
}

// excess returns the relative amount by which column j's correlation with the residual exceeds its penalty.
func (d *descent) excess(j int, penalty float64) float64 {
	return math.Abs(d.slope[j])/(penalty*d.scales[j]) - 1
}

func (d *descent) move(j int, to float64) {
	if to != d.weights[j] {
		simd.Axpy(d.slope, d.gram.Row(j), d.weights[j]-to)
		d.weights[j] = to
	}
}

// sweep runs coordinate descent until the signs hardly change, and factorises the support.
func (d *descent) sweep(ctx context.Context, penalty float64) {
	const mostSweeps = 40
	for sweeps, changes := 0, math.MaxInt; sweeps < mostSweeps && changes > 1 && ctx.Err() == nil; sweeps++ {
		changes = 0
		for j, weight := range d.weights {
			square := d.gram.Row(j)[j]
			free := d.slope[j] + square*weight
			to := math.Copysign(max(math.Abs(free)-penalty*d.scales[j], 0), free) / square
			if (to == 0) != (weight == 0) {
				changes++
			}
			d.move(j, to)
		}
		d.steps += changes
	}
	support := vec.Ranked(vec.Map(d.weights, math.Abs), 0)
	// The error can only be the context's.
	factor, kept, _ := chol.NewUpdatable(ctx, tile.Principal(d.gram, support), d.most, chol.Independent)
	d.factor, d.active, d.signs = factor, d.active[:0], d.signs[:0]
	for at, j := range support {
		if len(kept) > 0 && kept[0] == at {
			d.active, d.signs, kept = append(d.active, j), append(d.signs, math.Copysign(1, d.weights[j])), kept[1:]
		} else {
			d.move(j, 0)
		}
	}
}

// settle moves towards the minimiser with the present support and signs. It reports whether it got there
// before a weight reached zero.
func (d *descent) settle(penalty float64) bool {
	step := make([]float64, len(d.active))
	for at, j := range d.active {
		step[at] = d.slope[j] - d.signs[at]*penalty*d.scales[j]
	}
	d.factor.Forward(step)
	d.factor.Backward(step)
	_, stopped := d.advance(step, 1)
	return !stopped
}

// advance adds up to length times step to the active weights, and returns the multiple that it used. If a
// weight reaches zero first, it stops there and drops that column.
func (d *descent) advance(step []float64, length float64) (gone float64, stopped bool) {
	blocker := -1
	for at, j := range d.active {
		if change := d.signs[at] * step[at]; change < 0 && math.Abs(d.weights[j]) < -change*length {
			blocker, length = at, math.Abs(d.weights[j])/-change
		}
	}
	if math.IsInf(length, 1) {
		return 0, false
	}
	for at, j := range d.active {
		d.move(j, d.weights[j]+length*step[at])
	}
	if blocker >= 0 {
		d.move(d.active[blocker], 0)
		d.active, d.signs = slices.Delete(d.active, blocker, blocker+1), slices.Delete(d.signs, blocker, blocker+1)
		d.factor.Remove(blocker, func(int, float64, float64) {})
	}
	return length, blocker >= 0
}

// admit makes column j active, and reports whether it could. While j is a combination of the active columns,
// admit shifts weight from them to j, which changes no fitted value, until one of their weights reaches zero.
func (d *descent) admit(ctx context.Context, j int) bool {
	const independent = 1e-13
	sign, square := math.Copysign(1, d.slope[j]), d.gram.Row(j)[j]
	for ctx.Err() == nil {
		row := tile.Gather(make([]float64, len(d.active), len(d.active)+1), d.gram.Row(j), d.active)
		d.factor.Forward(row)
		if rest := square - simd.Dot(row, row); rest > independent*square && len(row) < d.most {
			d.factor = append(d.factor, append(row, math.Sqrt(rest)))
			d.active, d.signs = append(d.active, j), append(d.signs, sign)
			return true
		}
		d.factor.Backward(row)
		floats.Scale(-sign, row)
		gone, stopped := d.advance(row, math.Inf(1))
		if !stopped {
			break
		}
		d.move(j, d.weights[j]+sign*gone)
	}
	d.move(j, 0)
	return false
}
