package ridge

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// onGram is the factor of the Gram matrix itself.
type onGram struct {
	system    System
	cholesky  *chol.Factor
	diagonal  []float64        // of K
	deflation *trend.Deflation // which is what was factorised, if there is a trend
}

func (f onGram) solve(ctx context.Context, t targets) (solution, error) {
	zero := solution{coef: tile.New[float64](t.count(), t.scaled.Cols), rest: t.scaled}
	best, err := f.improve(ctx, t, zero)
	if err != nil {
		return solution{}, err
	}
	if best.residual > f.system.options.Tol {
		best, err = f.refine(ctx, t, best)
		if err != nil {
			return solution{}, err
		}
	}
	return best, f.system.addRounding(ctx, t, &best, f.diagonal)
}

// refine tries to remove the part of a residual that is in the range of K, and
// measures what remains of it. At full rank, that is all of the residual.
func (f onGram) refine(ctx context.Context, t targets, best solution) (solution, error) {
	steps := 1
	if f.cholesky.Rank < t.scaled.Cols {
		steps = 0
		// What the factor left out of K matters where its last pivots are no larger.
		if f.system.options.LeastSquares && !f.cholesky.HasClearRank() {
			steps = 3
		}
	}
	for range steps {
		refined, err := f.descend(ctx, t, best)
		if err != nil {
			return solution{}, err
		}
		if !(refined.residual < best.residual) {
			break
		}
		best = refined
	}
	basis := f.system.basis
	best.cutShort = f.system.options.Ridge > 0 || !f.cholesky.HasClearRank() ||
		basis.Kernel.IsStrict() && f.cholesky.Rank < basis.Rows().DistinctRows()
	if best.cutShort && f.cholesky.Rank < t.scaled.Cols {
		return best, nil // the range is then the floor's choice, and no fit is owed its projection
	}
	reachable := best.rest.Clone()
	err := f.cholesky.Project(ctx, reachable)
	for i := range t.count() {
		best.missed = max(best.missed, t.share(i, floats.Norm(reachable.Row(i), 2)))
	}
	return best, err
}

// descend goes as far along improve's step as lowers each target's residual most.
func (f onGram) descend(ctx context.Context, t targets, from solution) (solution, error) {
	next, err := f.improve(ctx, t, from)
	if err != nil || f.cholesky.Rank == t.scaled.Cols {
		return next, err
	}
	for i := range t.count() {
		coef, change := next.coef.Row(i), next.rest.Row(i)
		floats.Sub(change, from.rest.Row(i))
		if square := simd.Dot(change, change); square > 0 {
			floats.Sub(coef, from.coef.Row(i))
			floats.AddScaledTo(coef, from.coef.Row(i), -simd.Dot(change, from.rest.Row(i))/square, coef)
		}
	}
	return f.measure(ctx, t, next.coef)
}

// improve adds the solution for what another leaves of the targets.
func (f onGram) improve(ctx context.Context, t targets, from solution) (solution, error) {
	coef := from.rest.Clone()
	if err := f.cholesky.Solve(ctx, coef); err != nil {
		return solution{}, err
	}
	coef.Add(1, from.coef)
	return f.measure(ctx, t, coef)
}

// measure multiplies by the Gram matrix itself.
func (f onGram) measure(ctx context.Context, t targets, coef tile.Dense) (solution, error) {
	if _, err := f.system.span.Remove(ctx, coef); err != nil {
		return solution{}, err
	}
	product := tile.New[float64](coef.Rows, coef.Cols)
	if err := f.system.gram.Apply(ctx, "residual", product, coef); err != nil {
		return solution{}, err
	}
	return f.system.measure(ctx, t, coef, product)
}

// solveInPlace replaces each row v by the coefficients that fit it.
func (f onGram) solveInPlace(ctx context.Context, v tile.Dense) error {
	if err := f.cholesky.Solve(ctx, v); err != nil {
		return err
	}
	_, err := f.system.span.Remove(ctx, v)
	return err
}

func (f onGram) leaveOneOut(ctx context.Context, t targets) (coef tile.Dense, diagonal []float64, err error) {
	diagonal, err = f.cholesky.InverseDiagonal(ctx)
	if err != nil {
		return tile.Dense{}, nil, err
	}
	f.deflation.TrimInverse(diagonal, f.system.options.Ridge)
	coef = t.scaled.Clone()
	return coef, diagonal, f.solveInPlace(ctx, coef)
}

func (f onGram) logDet() float64 {
	return f.cholesky.LogDet() - f.deflation.LogDetAdded(f.system.options.Ridge)
}
