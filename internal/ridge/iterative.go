package ridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/krylov"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// iterative is the route that uses preconditioned conjugate gradients, on a Gram matrix that is either stored
// or recomputed in each pass (matrix-vector product). If the caller chose this solver, it stops at Tol.
// Otherwise it is a substitute for a Cholesky factorisation, and gives up as soon as that would be quicker.
type iterative struct{}

const (
	autoTol    = 1e-10
	mostPasses = 500
)

// An iterativeCost is the plan of the quickest preconditioner that fits in memory, with the resulting costs.
type iterativeCost struct {
	plan        krylov.Plan
	stored      float64 // the bytes of the Gram matrix
	setUp, pass float64 // in seconds
}

func newIterativeCost(ctx context.Context, s shape, room float64) (c iterativeCost) {
	c.plan = krylov.NewPlan(s.rows, s.cols, s.needs.Targets)
	if !s.kernel.HasCoordinates() {
		c.plan.Cols = 0 // precomputed entries are read in place, so no coordinates are copied
	}
	if s.options.Solver != MatrixFree {
		c.stored = tile.LowerBytes(ctx, s.rows)
	}
	n := float64(s.rows)
	c.plan = c.plan.Within(ctx, room-c.stored)
	c.setUp, c.pass = c.plan.SetUpFlops()/55e9, (n*n/2+c.plan.Entries())*(3.6e-10+3.3e-11*float64(s.needs.Targets))
	return c
}

// estimate is optimistic: it counts the passes that the easiest kernels take. It only has to ensure that the
// trial solve in krylov.Rehearse is run where it could pay. Conjugate gradients need a matrix that is
// positive definite without a trend.
func (iterative) estimate(ctx context.Context, s shape, room float64) (cost, bool) {
	c, fewestPasses := newIterativeCost(ctx, s, room), min(2+2*float64(s.cols), 25)
	return cost{bytes: c.stored + c.plan.Bytes(ctx), seconds: c.setUp + fewestPasses*c.pass},
		s.options.Solver != Direct && !s.needs.Factor && !s.kernel.NeedsTrend()
}

func (r iterative) solve(ctx context.Context, p *problem) (candidate, error) {
	best, err := r.iterate(ctx, p)
	var stall krylov.Stall
	if !errors.As(err, &stall) {
		return best, err
	}
	if p.rival > 0 {
		runtime.GC() // the next route may need the preconditioner's memory
	}
	best.gaveUp = fmt.Errorf("%w: %s; the residual is %.3g, with Tol = %g and Ridge = %g; set a larger Ridge or "+
		"Tol, or DirectSolver", errs.ErrNoConvergence, stall, best.Residual, p.options.Tol, p.options.Ridge)
	return best, nil
}

// iterate runs conjugate gradients. If the error is a krylov.Stall, the candidate still holds the residual
// that was reached.
func (iterative) iterate(ctx context.Context, p *problem) (best candidate, err error) {
	costs := newIterativeCost(ctx, p.shape, float64(par.MaxBytes(ctx))-p.held)
	matrix := krylov.Problem{Ridge: p.options.Ridge, Points: p.basis.Points()}
	if costs.stored == 0 {
		matrix.Entries = p.basis.Fused(p.targets.count()).Scaled(p.Roots)
		matrix.Diagonal, err = matrix.Entries.Diagonal(ctx)
	} else {
		err = p.fill(ctx, false)
		matrix.Entries, matrix.Diagonal = tile.Stored(p.storage), p.diagonal
	}
	if err != nil {
		return candidate{}, err
	}
	it := iteration{problem: p, merging: p.merge(p.options.Ridge > 0), tol: p.options.Tol, budget: mostPasses}
	if p.options.Ridge == 0 && p.span == nil {
		it.merging.dropVanishing(matrix.Diagonal)
	}
	matrix.Operator, matrix.Counts = p.operator(matrix.Entries, matrix.Diagonal), it.merging.counts
	if p.span != nil {
		matrix.Constraints = p.span.Q
	}
	zeros := func() tile.Dense { return tile.New[float64](p.targets.count(), p.rows) }
	best, err = p.measure(ctx, p.targets, zeros(), zeros())
	best.Rank, best.condition = it.merging.rank, float64(min(it.merging.rank, 1))
	if it.merging.rank <= p.span.Size() {
		if p.rival > 0 {
			err = cmp.Or(err, error(krylov.Stall("there are too few distinct rows to iterate on")))
		}
		return best, err
	}

	held := p.held + costs.stored
	if p.rival > 0 && err == nil {
		it.tol, it.budget = min(it.tol, autoTol), p.rival/costs.pass
		err = krylov.Rehearse(ctx, matrix, costs.plan, held, autoTol, (p.rival-costs.setUp)/costs.pass)
	}
	it.tol *= p.lightRowShare()
	if err == nil {
		it.solver, err = krylov.New(ctx, matrix, costs.plan, held)
	}
	if err == nil {
		best, err = it.run(ctx, best)
	}
	if best.diagonal = matrix.Diagonal; err == nil {
		best.Fit, err = p.demand().WithRounding(ctx, best.Fit, matrix.Operator, best.coef, p.targets.lengths)
	}
	return best, err
}

// lightRowShare returns a factor, at most 1, that tightens the tolerance when a few rows have very large
// weights. Those rows would otherwise dominate the norm and hide the residual of the others.
func (s System) lightRowShare() float64 {
	if s.Roots == nil {
		return 1
	}
	sorted := slices.Sorted(slices.Values(s.Roots))
	return min(max(30*sorted[len(sorted)/2]/sorted[len(sorted)-1], 1e-7), 1)
}

// An iteration restarts conjugate gradients on the true residual.
type iteration struct {
	*problem
	merging     merging
	solver      *krylov.Solver
	tol, budget float64 // budget is the number of further passes that are worth making
}

// run improves a solution until it meets tol, or until rounding prevents further progress.
func (it iteration) run(ctx context.Context, best candidate) (candidate, error) {
	const leastGain = 8
	rest := it.merging.project(best.rest.Clone())
	goals, aims := make([]float64, rest.Rows), make([]float64, rest.Rows)
	for t := range goals {
		goals[t] = goal(it.tol*it.targets.lengths[t], floats.Distance(it.targets.scaled.Row(t), rest.Row(t), 2))
	}
	budget := func(passes int) float64 { return min(it.budget, float64(mostPasses-passes)) }
	// The true residual tracks the one that conjugate gradients update, until it reaches the floor that
	// rounding sets. So a restart most likely begins at that floor, and needs to aim only for a small gain to
	// find out.
	for margin, gain := 0.9, 1e14; ; margin, gain = 0.5, leastGain*leastGain {
		before := lengths(rest)
		for t := range aims {
			aims[t] = max(margin*goals[t], before[t]/gain)
		}
		passes := it.solver.Passes
		stalled := it.solver.Solve(ctx, best.coef, rest, aims, budget)
		if stalled != nil && (it.rival > 0 || passes == it.solver.Passes || !errors.As(stalled, new(krylov.Stall))) {
			return best, stalled
		}
		var err error
		if best, err = it.check(ctx, best.coef); err != nil {
			return candidate{}, err
		}

		improving := false
		for t, after := range lengths(it.merging.project(rest.Copy(best.rest))) {
			improving = improving || after > goals[t] && after < before[t]/leastGain
		}
		if best.Reachable = evidence.Worst(rest, it.targets.lengths); stalled != nil || !improving {
			return best, stalled
		}
	}
}

// check measures the true residual, in one more pass.
func (it iteration) check(ctx context.Context, coef tile.Dense) (candidate, error) {
	if _, err := it.span.Remove(ctx, it.merging.project(coef)); err != nil {
		return candidate{}, err
	}
	product, err := it.solver.Check(ctx, coef)
	if err != nil {
		return candidate{}, err
	}
	best, err := it.measure(ctx, it.targets, coef, product)
	best.Rank, best.condition, best.passes = it.merging.rank, it.solver.Condition, it.solver.Passes
	return best, err
}
