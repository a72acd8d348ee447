package ridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// cholesky is the route that uses a Cholesky factorisation in float64, with pivoting if K is singular.
type cholesky struct{}

func choleskySeconds(n float64) float64 { return 3.6e-12 * n * n * n }

// keepsGram reports whether keeping a copy of the Gram matrix is cheaper than computing it again. That is so
// if the matrix is small, either absolutely or relative to x, or if it will be used for several ridges.
func (s shape) keepsGram() bool { return s.rows <= max(128, s.cols/2) || s.needs.Ridges > 0 }

// keepGram makes that copy, unless a route has already allocated the storage, when it is too late to help.
func (p *problem) keepGram(ctx context.Context) error {
	if !p.keepsGram() || p.storage.N > 0 {
		return nil
	}
	kept, gram := tile.NewLower[float64](ctx, p.rows), p.gram
	p.gram, p.storage = tile.Stored(kept), tile.NewLower[float64](ctx, p.rows)
	return gram.FillLower(ctx, "Gram matrix", kept)
}

func (cholesky) estimate(ctx context.Context, s shape, _ float64) (cost, bool) {
	c := cost{bytes: chol.Bytes(ctx, s.rows), seconds: choleskySeconds(float64(s.rows))}
	if s.keepsGram() {
		c.bytes += tile.LowerBytes(ctx, s.rows)
	}
	return c, !s.options.Solver.Iterates()
}

func (r cholesky) solve(ctx context.Context, p *problem) (candidate, error) {
	if err := p.keepGram(ctx); err != nil {
		return candidate{}, err
	}
	if err := p.fill(ctx, true); err != nil {
		return candidate{}, err
	}
	own, _ := r.estimate(ctx, p.shape, 0)
	factor, err := chol.Filled(ctx, p.storage, p.deflation.Source(p.gram), p.options.Ridge, p.held+own.bytes)
	switch p.filled = false; {
	case errors.Is(err, errs.ErrNotPositiveSemidefinite):
		return candidate{gaveUp: p.explainIndefinite(ctx, err)}, nil
	case errors.Is(err, errs.ErrNoConvergence):
		return candidate{gaveUp: err}, nil
	case err != nil:
		return candidate{}, err
	}
	inverse := onGram{system: p.System, cholesky: factor, diagonal: p.diagonal, deflation: p.deflation}
	p.gramFactor = &Factor{system: p.System, inverse: inverse, rank: factor.Rank, condition: factor.Condition}
	c, err := p.gramFactor.solve(ctx, p.targets)
	c.diagonal = p.diagonal
	return c, err
}

func (s System) explainIndefinite(ctx context.Context, err error) error {
	if s.kernel.NeedsTrend() {
		return s.splineRefusal(0)
	}
	if diagonal, _ := s.basis.Gram().Diagonal(ctx); simd.Largest(diagonal) == 0 {
		return fmt.Errorf("%w. This kernel is zero on its diagonal, like a thin plate spline, so it can be "+
			"positive definite only with a polynomial trend: use SplineKernel, or set Intercept or Degree", err)
	}
	return fmt.Errorf("%w, or a Ridge that outweighs its negative eigenvalues", err)
}

// onGram implements inverse with a Cholesky factor of the Gram matrix.
type onGram struct {
	system    System
	cholesky  *chol.Factor
	diagonal  []float64        // of K
	deflation *trend.Deflation // the deflated matrix that was factorised in place of K, if there is a trend
}

func (f onGram) solve(ctx context.Context, t targets) (best candidate, err error) {
	s, singular := f.system, f.cholesky.Rank < f.system.rows
	steps := 2
	if singular {
		steps = 1
		// Without a clear gap at the numerical rank, the part of K that the truncated factor omits is as
		// large as its last pivots, so least squares needs more refinement steps.
		if s.options.LeastSquares && !f.cholesky.HasClearRank() {
			steps = 4
		}
	}
	best = candidate{coef: tile.New[float64](t.count(), s.rows), rest: t.scaled}
	var next candidate
	correction := func() float64 {
		next, err = f.improve(ctx, t, best, singular && best.norms != nil)
		return next.Residual
	}
	for residual := range refine.Steps(steps, 1, correction) {
		if best = next; err != nil || residual <= s.options.Tol {
			break
		}
	}
	if err == nil && best.Residual > s.options.Tol {
		best.RankMayBeHigher = s.options.Ridge > 0 || !f.cholesky.HasClearRank() ||
			s.kernel.IsStrict() && f.cholesky.Rank < s.basis.Rows().DistinctRows()
		// If the numerical range of K depends on the pivot threshold, the projection of y onto that range is
		// arbitrary, and the fit is not compared with it.
		if !singular || !best.RankMayBeHigher {
			reachable := best.rest.Clone()
			err = f.cholesky.Project(ctx, reachable)
			best.Reachable = evidence.Worst(reachable, t.lengths)
		}
	}
	if best.diagonal = f.diagonal; err == nil {
		best.Fit, err = s.demand().WithRounding(ctx, best.Fit, s.operator(s.gram, f.diagonal), best.coef, t.lengths)
	}
	return best, err
}

// improve takes one step of iterative refinement: it solves for the residual of from, and adds that
// correction. With lineSearch, it scales each target's correction to minimise that target's residual.
func (f onGram) improve(ctx context.Context, t targets, from candidate, lineSearch bool) (candidate, error) {
	coef := from.rest.Clone()
	if err := f.cholesky.Solve(ctx, coef); err != nil {
		return candidate{}, err
	}
	coef.Add(1, from.coef)
	next, err := f.measure(ctx, t, coef)
	if err != nil || !lineSearch {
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

// measure computes the true residual of coef, by multiplying by the Gram matrix and not by its factor.
func (f onGram) measure(ctx context.Context, t targets, coef tile.Dense) (candidate, error) {
	if _, err := f.system.span.Remove(ctx, coef); err != nil {
		return candidate{}, err
	}
	product := tile.New[float64](coef.Rows, coef.Cols)
	if err := f.system.gram.Apply(ctx, "residual", product, coef); err != nil {
		return candidate{}, err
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

func (f onGram) leaveOneOut(ctx context.Context, t targets) (tile.Dense, error) {
	s := f.system
	if f.cholesky.Rank < s.rows {
		return f.leaveOneOutOfLeastSquares(ctx, t)
	}
	diagonal, err := f.cholesky.InverseDiagonal(ctx)
	coef := t.scaled.Clone()
	if err := cmp.Or(err, f.solveInPlace(ctx, coef)); err != nil {
		return tile.Dense{}, err
	}
	f.deflation.TrimInverse(diagonal, s.options.Ridge)
	if s.ties.correctInverse(diagonal, s.options.Ridge); s.ties != nil {
		coef.Add(1/s.options.Ridge, t.contrasts)
	}
	if !evidence.IsClear(1, f.relativeError()) {
		return tile.Dense{}, evidence.ErrRoughLeaveOneOut
	}
	for i := range coef.Rows {
		floats.Div(coef.Row(i), diagonal)
	}
	return coef, nil
}

// relativeError estimates the relative error in a solution that is caused by rounding the matrix's entries.
func (f onGram) relativeError() float64 {
	return 4 * scalar.Epsilon * f.cholesky.Condition / math.Sqrt(float64(f.system.rows))
}

// leaveOneOutOfLeastSquares returns the leave-one-out residuals rᵢ/(1 − hᵢ), where rᵢ is the residual of row
// i and hᵢ its leverage. A row of leverage 1 has no residual. There the formula for interpolation,
// aᵢ/(A⁻¹)ᵢᵢ, holds with the pseudo-inverse in place of A⁻¹.
func (f onGram) leaveOneOutOfLeastSquares(ctx context.Context, t targets) (tile.Dense, error) {
	n := f.system.rows
	fit, err := f.solve(ctx, t)
	if err == nil && (!f.cholesky.HasClearRank() || fit.RankMayBeHigher) {
		err = evidence.ErrRoughLeaveOneOut
	}
	var units tile.Dense
	for first, edge := 0, tile.Edge(ctx, n); first < n && err == nil; first += edge {
		units.Reshape(min(edge, n-first), n).Zero()
		for r := range units.Rows {
			units.Row(r)[first+r] = 1
		}
		err = f.cholesky.Project(ctx, units)
		for r := 0; r < units.Rows && err == nil; r++ {
			i, source, divisor := first+r, fit.rest, 1-units.Row(r)[first+r]
			if divisor < 1e-9+100*f.relativeError() {
				err = f.solveInPlace(ctx, units.RowRange(r, 1))
				source, divisor = fit.coef, units.Row(r)[i]
			}
			for target := range t.count() {
				fit.rest.Row(target)[i] = source.Row(target)[i] / divisor
			}
		}
	}
	return fit.rest, err
}

func (f onGram) logDet() float64 {
	ridge := f.system.options.Ridge
	return f.cholesky.LogDet() - f.deflation.LogDetAdded(ridge) - f.system.ties.logDetAdded(ridge)
}
