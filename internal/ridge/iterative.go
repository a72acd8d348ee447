package ridge

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/krylov"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// iterative is preconditioned conjugate gradients, on a Gram matrix that is stored or
// recomputed in each pass. If the caller chose it, it stops at Tol and a stall is an
// error. Otherwise it stands in for Cholesky, and gives way to it at any difficulty.
type iterative struct{}

const (
	autoTol    = 1e-10
	mostPasses = 500
)

func newPlan(k kern.Kernel, n, d, targets int) krylov.Plan {
	plan := krylov.NewPlan(n, d, targets)
	if k.Kind == kern.Precomputed {
		plan.Cols = 0 // entries are picked where they lie
	}
	return plan
}

func storedBytes(ctx context.Context, solver Solver, n int) float64 {
	if solver == MatrixFree {
		return 0
	}
	return tile.LowerBytes(ctx, n)
}

// plan returns the quickest preconditioner that fits, and the bytes held beside it.
func (iterative) plan(ctx context.Context, p *problem) (krylov.Plan, float64) {
	held := p.shared + storedBytes(ctx, p.options.Solver, p.basis.Size())
	quickest := newPlan(p.basis.Kernel, p.basis.Size(), p.basis.Cols, p.targets.count())
	return quickest.Within(ctx, float64(par.MaxBytes(ctx))-held), held
}

func (r iterative) suits(ctx context.Context, p *problem) bool {
	if p.options.Solver != Auto {
		return p.options.Solver.Iterates()
	}
	plan, held := r.plan(ctx, p)
	fits := held+plan.Bytes(ctx) <= float64(par.MaxBytes(ctx))
	served := !p.basis.Kernel.IsSpline() && !p.isNarrow()
	return fits && served && newCosts(ctx, p, plan).breakEven() >= fewestPasses(p.basis.Cols)
}

func (r iterative) solve(ctx context.Context, p *problem) (solution, error) {
	best, err := r.attempt(ctx, p)
	var stall krylov.Stall
	switch {
	case !errors.As(err, &stall):
		return best, err
	case p.options.Solver == Auto:
		runtime.GC() // Cholesky may need the preconditioner's room
		return solution{}, errGaveWay
	}
	return solution{}, fmt.Errorf("%w: %s; the residual is %.3g, with Tol = %g and Ridge = %g; standardise the "+
		"columns of x, or set a larger Ridge or Tol, or DirectSolver",
		errs.ErrNoConvergence, stall, best.residual, p.options.Tol, p.options.Ridge)
}

// attempt returns the residual reached along with a stall.
func (r iterative) attempt(ctx context.Context, p *problem) (solution, error) {
	plan, held := r.plan(ctx, p)
	if err := p.claim(ctx, "an iterative fit", held+plan.Bytes(ctx)); err != nil {
		return solution{}, err
	}
	system, operator, err := r.operator(ctx, p)
	if err != nil {
		return solution{}, err
	}
	it := iteration{System: system, targets: p.targets, merging: p.merge(operator.Diagonal), tol: p.options.Tol}
	costs := newCosts(ctx, p, plan)
	it.budget = func(passes int) float64 { return float64(mostPasses - passes) }
	if p.options.Solver == Auto {
		it.budget = func(passes int) float64 { return min(costs.choleskyInPasses(), float64(mostPasses-passes)) }
		it.tol = min(it.tol, autoTol)
	}
	zeros := func() tile.Dense { return tile.New[float64](p.targets.count(), p.basis.Size()) }
	best, err := p.measure(ctx, p.targets, zeros(), zeros())
	best.rank, best.condition = it.merging.rank, float64(min(it.merging.rank, 1))
	if err == nil && it.merging.rank <= p.span.Size() && p.options.Solver == Auto {
		err = krylov.Stall("nothing is left to iterate on")
	}
	if err != nil || it.merging.rank <= p.span.Size() {
		return best, err
	}

	operator.Counts = it.merging.counts
	if p.options.Solver == Auto {
		err = rehearse(ctx, operator, plan, held, costs.breakEven())
	}
	if err == nil {
		it.solver, err = krylov.New(ctx, operator, plan, held)
	}
	if err == nil {
		best, err = it.run(ctx, best)
	}
	if err == nil {
		err = system.addRounding(ctx, p.targets, &best, operator.Diagonal)
	}
	if err == nil && p.options.Solver == Auto && !p.standsInForCholesky(best, operator.Diagonal) {
		err = krylov.Stall("only Cholesky decides refusals, and the use of features")
	}
	return best, err
}

// rehearse returns a stall if a small copy of the problem foretells more than so many passes.
func rehearse(ctx context.Context, operator krylov.Problem, plan krylov.Plan, held, most float64) error {
	passes, err := krylov.Rehearse(ctx, operator, plan, held, autoTol, most)
	if err == nil && passes > most {
		return krylov.Stall("Cholesky is quicker")
	}
	return err
}

// operator returns the system and the matrix as the passes will read them.
func (iterative) operator(ctx context.Context, p *problem) (_ System, operator krylov.Problem, err error) {
	system := p.System
	if p.options.Solver == MatrixFree {
		system.gram = p.basis.Fused(p.targets.count()).Scaled(p.roots)
		operator.Diagonal, err = system.gram.Diagonal(ctx)
	} else {
		err = p.fill(ctx)
		system.gram, operator.Diagonal = tile.Stored(p.filled.Lower), p.filled.diagonal
	}
	operator.Gram, operator.Ridge, operator.Points = system.gram, p.options.Ridge, p.basis.Points()
	if p.span != nil {
		operator.Constraints = p.span.Q
	}
	return system, operator, err
}

// standsInForCholesky reports whether the direct route would have returned this fit.
func (s System) standsInForCholesky(best solution, diagonal []float64) bool {
	seen := &chol.Factor{Rank: best.rank, Condition: best.condition}
	return max(best.missed, best.rounding) <= s.options.Tol && s.featuresIfNeeded(seen, diagonal) == nil
}

// An iteration restarts conjugate gradients on the true residual.
type iteration struct {
	System
	merging merging
	targets targets
	solver  *krylov.Solver
	budget  krylov.Budget
	tol     float64
}

// run improves a solution until it meets tol, or rounding lets it come no nearer.
func (it iteration) run(ctx context.Context, best solution) (solution, error) {
	const leastGain = 8
	rest := it.merging.project(best.rest.Clone())
	goals, aims := make([]float64, rest.Rows), make([]float64, rest.Rows)
	for t := range goals {
		goals[t] = goal(it.tol*it.targets.lengths[t], floats.Distance(it.targets.scaled.Row(t), rest.Row(t), 2))
	}
	// The true residual follows the method's closely, until rounding stops it. So a restart
	// is most likely at that floor already, and need only show whether it is.
	for margin, gain := 0.9, 1e14; ; margin, gain = 0.5, leastGain*leastGain {
		before := lengths(rest)
		for t := range aims {
			aims[t] = max(margin*goals[t], before[t]/gain)
		}
		passes := it.solver.Passes
		stalled := it.solver.Solve(ctx, best.coef, rest, aims, it.budget)
		if stalled != nil && (it.options.Solver == Auto || passes == it.solver.Passes || !isStall(stalled)) {
			return best, stalled
		}
		var err error
		if best, err = it.check(ctx, best.coef); err != nil {
			return solution{}, err
		}

		improving := make([]bool, len(goals))
		for t, after := range lengths(it.merging.project(rest.Copy(best.rest))) {
			improving[t] = after > goals[t] && after < before[t]/leastGain
			best.missed = max(best.missed, it.targets.share(t, after))
		}
		if stalled != nil || !slices.Contains(improving, true) {
			return best, stalled
		}
	}
}

// check measures the true residual, in one more pass.
func (it iteration) check(ctx context.Context, coef tile.Dense) (solution, error) {
	if _, err := it.span.Remove(ctx, it.merging.project(coef)); err != nil {
		return solution{}, err
	}
	product, err := it.solver.Multiply(ctx, coef)
	if err != nil {
		return solution{}, err
	}
	best, err := it.measure(ctx, it.targets, coef, product)
	best.rank, best.condition, best.passes = it.merging.rank, it.solver.Condition, it.solver.Passes
	return best, err
}

func isStall(err error) bool { return errors.As(err, new(krylov.Stall)) }
