package program

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A lasso follows the solution as the penalty falls, in stages. Each stage works on the Gram
// matrix of a few columns, and one pass over X then shows which others it wants.
type lasso struct {
	Problem
	ctx, listener context.Context

	reached float64    // the penalty that the weights are for
	rest    []float64  // y − Xθ
	pull    []float64  // Xᵀ·rest
	columns tile.Dense // of the working set, as rows, each times its scale
	descent
}

// LassoPath solves an L1 problem with Equality for each of the penalties.
func LassoPath(ctx context.Context, p Problem, penalties []float64) ([]Solution, error) {
	path, inner := make([]Solution, len(penalties)), p
	if s, ok := p.trivial(); ok {
		return slices.Repeat([]Solution{s}, len(path)), nil
	}
	if err := p.grow(ctx, par.MatrixBytes(len(path), p.X.Rows+p.X.Cols)); err != nil {
		return nil, err
	}
	var err error
	if p.Intercept {
		inner, err = p.centred(ctx)
		if err != nil {
			return nil, err
		}
	}
	l := newLasso(ctx, inner)
	for _, at := range ranked(0, len(path), -1, func(i int) float64 { return penalties[i] }) {
		p.Penalty, l.Penalty = penalties[at], penalties[at]
		if p.Penalty == 0 {
			path[at], err = Solve(ctx, p)
		} else {
			path[at], err = l.solve()
		}
		if err == nil && p.Intercept && p.Penalty > 0 {
			path[at], err = p.uncentre(ctx, path[at])
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
	}
	return path, nil
}

func newLasso(ctx context.Context, p Problem) *lasso {
	l := &lasso{Problem: p, ctx: par.Quiet(ctx), listener: ctx, rest: slices.Clone(p.Y)}
	l.columns = tile.New[float64](0, p.X.Rows)
	l.pull = tile.MulVecT(l.ctx, make([]float64, p.X.Cols), p.X, p.Y)
	l.reached, l.most = floats.Norm(l.pull, math.Inf(1)), min(p.X.Rows, p.X.Cols)
	return l
}

// solve returns a checked solution at the Penalty, by the interior point if it must.
func (l *lasso) solve() (Solution, error) {
	l.steps = 0
	if err := l.descend(); err != nil {
		return Solution{}, err
	}
	s := l.solution(nil)
	err := l.certifySoft(l.ctx, &s)
	if errors.Is(err, errs.ErrNoConvergence) || s.Gap > l.Tol {
		s = l.solution(l.discounted(s.Dual, 1).costs)
		err = l.certifySoft(l.ctx, &s)
	}
	if errors.Is(err, errs.ErrNoConvergence) || errors.Is(err, errs.ErrNotFinite) {
		return l.solveSoft(l.listener)
	}
	return s, err
}

// descend lowers the penalty by stages, and stays at the last until no column is missing.
func (l *lasso) descend() error {
	const mostRounds, usual = 60, 0.5
	if l.reached <= l.Penalty && len(l.set) == 0 || !(l.reached <= math.MaxFloat64) {
		return nil
	}
	for rounds, ratio := 0, usual; rounds < mostRounds; {
		next, before := max(ratio*l.reached, l.Penalty), l.steps
		if err := l.choose(0.7 * next); err != nil {
			return err
		}
		l.minimise(l.ctx, next)
		par.Report(l.listener, "lasso", l.steps, 0)
		floats.SubTo(l.rest, l.Y, tile.MulVecT(l.ctx, l.rest, l.columns, l.weights))
		tile.MulVecT(l.ctx, l.pull, l.X, l.rest)
		if err := l.ctx.Err(); err != nil {
			return err
		}
		l.reached, ratio = next, max(ratio*ratio, 1e-3)
		if l.steps > before+len(l.active)/16 { // or else the support has nearly settled
			ratio = usual
		}
		if next == l.Penalty {
			rounds++
			if len(l.missing(next*(1+negligible))) == 0 {
				break
			}
		}
	}
	return nil
}

// missing returns the columns outside the working set that pull harder than so much.
func (l *lasso) missing(floor float64) []int {
	pull := slices.Clone(l.pull)
	for _, j := range l.set {
		pull[j] = 0
	}
	return ranked(0, len(pull), floor, func(j int) float64 { return math.Abs(pull[j]) })
}

// choose makes a working set of the support, and the columns that pull hardest.
func (l *lasso) choose(floor float64) error {
	const fewest = 128
	kept := len(l.active)
	support := make([]int, kept)
	for at, i := range l.active {
		support[at] = l.set[i]
	}
	l.set = support
	added := l.missing(floor)
	added = added[:min(len(added), max(kept, fewest))]
	slices.Sort(added)
	l.set = append(support, added...)
	size := len(l.set)
	bytes := 2*par.MatrixBytes(size, l.X.Rows+size) + 2*tile.LowerBytes(l.ctx, size)
	if err := l.grow(l.ctx, bytes); err != nil {
		return err
	}

	columns, scales := tile.New[float64](size, l.X.Rows), make([]float64, size)
	columns.RowRange(0, kept).CopyRows(l.columns, l.active)
	for i := 0; i < l.X.Rows && l.ctx.Err() == nil; i++ {
		row := l.X.Row(i)
		for at, j := range added {
			columns.Data[(kept+at)*columns.Stride+i] = row[j]
		}
	}
	for at := range scales {
		if at < kept {
			scales[at] = l.scales[l.active[at]]
		} else {
			scales[at] = 1 / simd.Normalise(columns.Row(at))
		}
	}
	l.columns = columns
	return l.restart(l.ctx, columns, scales, l.Y)
}

// solution refines the weights on the columns themselves, which their Gram matrix knows
// only to its condition. The residual moves by increments, and so is better than y − Xθ
// in the large columns. costs, if set, multiply the penalty of each column of X.
func (l *lasso) solution(costs []float64) Solution {
	s := Solution{Weights: make([]float64, l.X.Cols), Dual: slices.Clone(l.Y), Pivots: l.steps}
	support := l.columns.Gather(l.active)
	weights, step, change := make([]float64, support.Rows), make([]float64, support.Rows), make([]float64, l.X.Rows)
	for at, i := range l.active {
		weights[at] = l.weights[i]
	}
	floats.Sub(s.Dual, qr.Combination(l.ctx, support, weights))
	for pass, last := 0, math.Inf(1); pass < 6 && support.Rows > 0; pass++ {
		for at, i := range l.active {
			price := math.Copysign(l.Penalty*l.scales[i], l.weights[i])
			if costs != nil {
				price *= costs[l.set[i]]
			}
			step[at] = -simd.Remainder(price, support.Row(at), s.Dual)
		}
		l.factor.forward(step)
		size := floats.Norm(step, 2)
		if !(size < last/4) {
			break
		}
		l.factor.backward(step)
		floats.Add(weights, step)
		floats.Sub(s.Dual, tile.MulVecT(l.ctx, change, support, step))
		last = size
	}
	for at, i := range l.active {
		s.Weights[l.set[i]] = weights[at] * l.scales[i]
	}
	for i := range s.Dual {
		s.Dual[i] /= l.Penalty
	}
	return s
}
