// Package lasso minimises ½‖Xθ − y‖² + penalty·‖θ‖₁, by coordinate descent on a working set and
// then an active-set method.
package lasso

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// exactness is the relative amount by which a column's correlation may exceed the penalty at an optimum.
const exactness = 1e-12

// A Path follows the solution as the penalty falls, in stages. Each stage works on the Gram matrix of a few
// columns, and one pass over X then shows which other columns violate the optimality conditions.
type Path struct {
	x             tile.Dense
	y             []float64
	ctx, listener context.Context // ctx has progress reports switched off; listener receives them
	claim         func(bytes float64) error

	penalty float64    // the penalty that was last requested
	reached float64    // the penalty that the weights are for
	rest    []float64  // y − Xθ
	pull    []float64  // Xᵀ·rest
	columns tile.Dense // the working set's columns, stored as rows, each times its scale
	spare   tile.Dense // the storage of the previous working set, for reuse
	descent
}

// NewPath starts where every weight is zero. It calls claim with the bytes that it is about to hold.
func NewPath(ctx context.Context, x tile.Dense, y []float64, claim func(bytes float64) error) *Path {
	l := &Path{x: x, y: y, ctx: par.Quiet(ctx), listener: ctx, claim: claim, rest: slices.Clone(y)}
	l.columns = tile.New[float64](0, x.Rows)
	l.pull = tile.MulVecT(l.ctx, make([]float64, x.Cols), x, y)
	l.reached, l.most = floats.Norm(l.pull, math.Inf(1)), min(x.Rows, x.Cols)
	return l
}

// Steps returns the number of changes to the support during the last call of Descend.
func (l *Path) Steps() int { return l.steps }

// Descend lowers the penalty in stages to the given value. It repeats the last stage until no column outside
// the working set violates the optimality conditions.
func (l *Path) Descend(penalty float64) error {
	const mostRounds, usual = 60, 0.5
	l.penalty, l.steps = penalty, 0
	if l.reached <= l.penalty && len(l.set) == 0 || !(l.reached <= math.MaxFloat64) {
		return nil
	}
	for rounds, ratio := 0, usual; rounds < mostRounds; {
		next, before := max(ratio*l.reached, l.penalty), l.steps
		if next < 1.4*l.penalty { // a short final stage would cost a pass over X, which is more than it saves
			next = l.penalty
		}
		if err := l.choose(0.7 * next); err != nil {
			return err
		}
		l.minimise(l.ctx, next)
		par.Report(l.listener, "lasso", l.steps, 0)
		floats.SubTo(l.rest, l.y, tile.MulVecT(l.ctx, l.rest, l.columns, l.weights))
		tile.MulVecT(l.ctx, l.pull, l.x, l.rest)
		if err := l.ctx.Err(); err != nil {
			return err
		}
		l.reached, ratio = next, max(ratio*ratio, 1e-3)
		if l.steps > before+len(l.active)/16 { // stages lengthen only once the support has nearly settled
			ratio = usual
		}
		if next == l.penalty {
			rounds++
			if len(l.missing(next*(1+exactness))) == 0 {
				break
			}
		}
	}
	return nil
}

// missing returns the columns outside the working set whose correlation with the residual is above the floor.
func (l *Path) missing(floor float64) []int {
	pull := vec.Map(l.pull, math.Abs)
	for _, j := range l.set {
		pull[j] = 0
	}
	return vec.Ranked(pull, floor)
}

// choose makes a working set of the support, and the columns most correlated with the residual.
func (l *Path) choose(floor float64) error {
	const fewest = 128
	old, kept := l.set, slices.Clone(l.active)
	l.set = nil
	for _, place := range kept {
		l.set = append(l.set, old[place])
	}
	wanted := l.missing(floor)
	wanted = wanted[:min(len(wanted), max(len(kept), fewest))]
	slices.Sort(wanted)
	// Those that were in the last set come first, since their products with each other are known.
	isKnown := make([]bool, len(wanted))
	for place, j := range old {
		if at, found := slices.BinarySearch(wanted, j); found {
			l.set, kept, isKnown[at] = append(l.set, j), append(kept, place), true
		}
	}
	for at, j := range wanted {
		if !isKnown[at] {
			l.set = append(l.set, j)
		}
	}
	size, added := len(l.set), l.set[len(kept):]
	if err := l.claim(3*par.MatrixBytes(size, l.x.Rows+size) + 2*tile.LowerBytes(l.ctx, size)); err != nil {
		return err
	}

	l.columns, l.spare = roomy(l.spare, size, l.x.Rows), l.columns
	l.columns.RowRange(0, len(kept)).CopyRows(l.spare, kept)
	fresh, scales := l.columns.RowRange(len(kept), size), vec.Pick(l.scales, kept)
	if err := l.gather(fresh, added); err != nil {
		return err
	}
	for at := range added {
		scales = append(scales, 1/simd.Normalise(fresh.Row(at)))
	}
	return l.restart(l.ctx, l.columns, scales, l.y, kept)
}

// gather sets the rows of dst to the given columns of X. Reading each entry is a cache miss, so a task reads
// a few rows of X together, which lets their misses overlap.
func (l *Path) gather(dst tile.Dense, columns []int) error {
	const band, missFlops = 16, 200
	job := par.Job{Tasks: tile.Count(l.x.Rows, band), Flops: missFlops * float64(l.x.Rows) * float64(len(columns)+1)}
	return job.Each(l.ctx, func(task int) error {
		rows := l.x.RowRange(task*band, band)
		for at, j := range columns {
			part := dst.Row(at)[task*band:][:rows.Rows]
			for i := range part {
				part[i] = rows.Data[i*rows.Stride+j]
			}
		}
		return nil
	})
}

// roomy reshapes scratch space. If that must grow, it gets room for the next few working sets too.
func roomy(m tile.Dense, rows, cols int) tile.Dense {
	if cap(m.Data) < rows*cols {
		m.Data = make([]float64, rows*cols*3/2)
	}
	return m.Reshape(rows, cols)
}

// Solution returns the weights, and the dual solution, which is the residual divided by the penalty. If costs
// is not nil, it multiplies the penalty of each column.
//
// Solution refines the weights against the columns themselves, because solving with their Gram matrix loses
// digits in proportion to its condition number. It updates the residual by increments, which makes its
// products with large columns more accurate than recomputing y − Xθ would.
func (l *Path) Solution(costs []float64) (theta, dual []float64) {
	theta, dual = make([]float64, l.x.Cols), slices.Clone(l.y)
	support := l.columns.Gather(l.active)
	weights, step := tile.Gather(make([]float64, support.Rows), l.weights, l.active), make([]float64, support.Rows)
	floats.Sub(dual, tile.Combination(l.ctx, support, weights))
	correction := func() float64 {
		for at, i := range l.active {
			price := math.Copysign(l.penalty*l.scales[i], l.weights[i])
			if costs != nil {
				price *= costs[l.set[i]]
			}
			step[at] = -simd.Remainder(price, support.Row(at), dual)
		}
		l.factor.Forward(step)
		return floats.Norm(step, 2)
	}
	for range refine.Steps(6, 2, correction) {
		l.factor.Backward(step)
		floats.Add(weights, step)
		floats.Sub(dual, tile.MulVecT(l.ctx, make([]float64, l.x.Rows), support, step))
	}
	for at, i := range l.active {
		theta[l.set[i]] = weights[at] * l.scales[i]
	}
	return theta, vec.Map(dual, func(miss float64) float64 { return miss / l.penalty })
}

// Iterate returns the weights as the last descent left them, with y − Xθ and Xᵀ times that. The last two
// must not be changed.
func (l *Path) Iterate() (theta, rest, pull []float64) {
	theta = make([]float64, l.x.Cols)
	for _, i := range l.active {
		theta[l.set[i]] = l.weights[i] * l.scales[i]
	}
	return theta, l.rest, l.pull
}
