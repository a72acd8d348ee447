package program

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/vec"
)

// withAllWeights sets the weights that are nil to ones.
func (p Problem) withAllWeights() Problem {
	if p.RowWeights == nil {
		p.RowWeights = vec.Ones(p.X.Rows)
	}
	if p.ColumnWeights == nil {
		p.ColumnWeights = vec.Ones(p.X.Cols)
	}
	return p
}

// weightedPath is Path for a regression with weights.
func (p Problem) weightedPath(ctx context.Context, penalties []float64) (path []Solution, refusals []error, err error) {
	p, path, refusals = p.withAllWeights(), make([]Solution, len(penalties)), make([]error, len(penalties))
	hasHardRows := slices.ContainsFunc(p.RowWeights, vec.IsInfinite)
	var together []int // the positions of the penalties that can share one reduction
	for at, penalty := range penalties {
		switch p.Penalty = penalty; {
		case penalty == 0:
			path[at], refusals[at] = p.interpolate(ctx, func(weight float64) bool { return weight > 0 })
		case hasHardRows:
			path[at], refusals[at] = p.withHardRows(ctx)
		default:
			together = append(together, at)
		}
		if ctx.Err() != nil || errors.Is(refusals[at], errs.ErrTooLarge) {
			return nil, nil, cmp.Or(ctx.Err(), refusals[at])
		}
	}
	if together == nil {
		return path, refusals, nil
	}
	r, err := p.reduce(ctx, p.RowWeights)
	if err != nil {
		return nil, nil, err
	}
	solutions, reasons, err := Path(ctx, r.Problem, vec.Pick(penalties, together))
	for place, s := range solutions {
		at := together[place]
		if p.Penalty, refusals[at] = penalties[at], reasons[place]; refusals[at] == nil {
			path[at], refusals[at] = p.judged(ctx, r, s)
		}
	}
	return path, refusals, cmp.Or(err, ctx.Err())
}

// judged maps the solution of a reduction back to the weighted problem, and judges it there.
func (p Problem) judged(ctx context.Context, r reduction, s Solution) (Solution, error) {
	a, equivalent, err := r.restore(ctx, s, p.Penalty)
	if err != nil {
		return Solution{}, err
	}
	weighted := evidence.Weighted{Program: p.Program, Rows: p.RowWeights, Columns: p.ColumnWeights}
	report := weighted.Judge(ctx, a.weights, a.intercept, a.dual, equivalent)
	s, err = p.solution(outcome{Report: report, interior: a.interior, pivots: a.pivots})
	return s, cmp.Or(ctx.Err(), evidence.Advise(err, p.X))
}

// interpolate solves the hard program on the rows whose weights are chosen.
func (p Problem) interpolate(ctx context.Context, chosen func(weight float64) bool) (Solution, error) {
	ones := make([]float64, p.X.Rows)
	for _, i := range vec.Where(p.RowWeights, chosen) {
		ones[i] = 1
	}
	p.Penalty, p.RowWeights = 0, ones
	r, err := p.reduce(ctx, ones)
	if err != nil {
		return Solution{}, err
	}
	s, err := Solve(ctx, r.Problem)
	if err != nil || s.Infeasible {
		return s, err
	}
	return p.judged(ctx, r, s)
}

// withHardRows fits the rows of infinite weight exactly, by the method of multipliers. Each such row gets a
// large finite weight, and its target is shifted by its residual until the residual vanishes. A weight large
// enough to need no shifts would spoil the condition number.
func (p Problem) withHardRows(ctx context.Context) (Solution, error) {
	const mostRounds, heavy, leastGain = 16, 1e3, 30
	alone, err := p.interpolate(ctx, vec.IsInfinite)
	if err != nil || alone.Infeasible {
		return alone, err
	}
	hard, weights, moved := vec.Where(p.RowWeights, vec.IsInfinite), slices.Clone(p.RowWeights), p
	moved.Y = slices.Clone(p.Y)
	size := floats.Norm(vec.Pick(p.Y, vec.Support(weights)), 2)
	// To have the multiplier α, a row must miss its shifted target by α·Penalty/weight.
	needed := p.Penalty * math.Pow(alone.Norm, p.Q-1) * floats.Norm(alone.Dual, 2)
	weight := heavy * max(evidence.Heaviest(weights)*float64(len(weights)), evidence.Share(needed, size))
	for round, before := 1, size; ; round++ {
		for _, i := range hard {
			weights[i] = weight
		}
		r, err := moved.reduce(ctx, weights)
		if err != nil {
			return Solution{}, err
		}
		s, err := Solve(ctx, r.Problem)
		if err != nil {
			return s, err
		}
		a, _, err := r.restore(ctx, s, p.Penalty)
		if err != nil {
			return s, err
		}
		primal := p.MeasurePrimal(ctx, a.weights, a.intercept)
		misses := vec.Pick(primal.Misses, hard)
		missed := floats.Norm(misses, 2)
		if missed <= max(evidence.Negligible*size, 2*primal.Rounding()) || round == mostRounds {
			return p.judged(ctx, r, s)
		}
		growth := 1.0
		if missed > before/leastGain {
			growth = heavy
		}
		for at, i := range hard {
			moved.Y[i] = p.Y[i] + (moved.Y[i]-p.Y[i]+misses[at])/growth
		}
		weight, before = growth*weight, missed
	}
}
