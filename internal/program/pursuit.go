package program

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
)

// interpolate solves for y itself, or else for its nearest combination of the columns.
func (p Problem) interpolate(ctx context.Context) (Solution, error) {
	s, err := p.pursue(ctx, p, nil)
	if errors.Is(err, errs.ErrNotInterpolable) || !p.hasExactMethod() && errors.Is(err, errs.ErrNoConvergence) {
		return p.interpolateNearest(ctx)
	}
	return s, err
}

// pursue solves a stand-in for p, passes its dual through adapt if that is set, and
// checks the result on p.
func (p Problem) pursue(
	ctx context.Context, standIn Problem, adapt func(dual []float64) ([]float64, error),
) (Solution, error) {
	s, err := run(ctx, standIn)
	if err == nil && s.Infeasible {
		err = errs.Imprecise("the rows of x are too nearly dependent; standardise its columns")
	}
	if err == nil && adapt != nil && (p.hasExactMethod() || p.gapOf(ctx, s) > 4*standIn.gapOf(ctx, s)) {
		s.Dual, err = adapt(s.Dual)
	}
	if err == nil {
		err = p.checkResidual(ctx, &s)
	}
	if err != nil {
		return Solution{}, err
	}
	err = p.checkGap(ctx, &s)
	if err != nil && p.Norm == L1 && standIn.costs == nil {
		return p.pursue(ctx, standIn.discounted(s.Dual, 1), adapt)
	}
	return s, err
}

// interpolateNearest lets least squares decide whether anything is within Tol of y.
func (p Problem) interpolateNearest(ctx context.Context) (Solution, error) {
	qrBytes := qr.Bytes(ctx, p.X.Rows, p.X.Cols)
	if err := p.grow(ctx, qrBytes); err != nil {
		return Solution{}, err
	}
	factor, err := qr.New(ctx, qr.Problem{X: p.X, Origin: qr.Columns(p.X)})
	if err != nil {
		return Solution{}, err
	}
	var rounding float64  // of the last projection
	var weights []float64 // that make it
	project := func(v []float64) ([]float64, error) {
		fit, err := factor.Fit(ctx, v, p.Tol)
		if err != nil {
			return nil, err
		}
		rounding, weights = fit.Error, fit.Coef
		return floats.SubTo(fit.Rest, v, fit.Rest), nil
	}
	nearest := p
	nearest.Tol, nearest.Held = min(p.Tol, 1e-9), p.Held+qrBytes
	nearest.Y, err = project(p.Y)
	if err != nil {
		return Solution{}, err
	}
	if !p.hasExactMethod() {
		nearest.careful, nearest.guess = true, simd.Largest(weights)
	}
	if factor.Rank() < p.X.Rows && floats.Distance(nearest.Y, p.Y, 2) > p.Tol*floats.Norm(p.Y, 2)+4*rounding {
		return Solution{Infeasible: true}, nil
	}
	if simd.Largest(nearest.Y) == 0 {
		return Solution{Weights: make([]float64, p.X.Cols), Dual: make([]float64, p.X.Rows), Residual: 1}, nil
	}
	// Within the span of the columns, the dual proves the same of y as of its projection.
	if factor.Rank() == p.X.Rows {
		project = nil
	}
	if narrowed, ok := nearest.narrowed(ctx, weights); ok {
		if s, err := p.pursue(ctx, narrowed, project); !errors.Is(err, errs.ErrNoConvergence) {
			return s, err
		}
	}
	return p.pursue(ctx, nearest, project)
}

func (p Problem) checkResidual(ctx context.Context, s *Solution) error {
	if err := checkFinite(*s); err != nil {
		return err
	}
	rest := make([]float64, p.X.Rows)
	p.residual(ctx, rest, *s)
	s.Norm, s.Residual = p.norm(ctx, s.Weights), floats.Norm(rest, 2)/floats.Norm(p.Y, 2)
	if !(s.Residual <= p.Tol) {
		return errs.Imprecise("rounding leaves a residual of %.3g, above Tol = %g; "+
			"standardise the columns of x, or raise Tol", s.Residual, p.Tol)
	}
	return nil
}

func (p Problem) checkGap(ctx context.Context, s *Solution) error {
	floats.Scale(reciprocal(floats.Norm(s.Dual, math.Inf(1))), s.Dual)
	bound, _ := p.dualNorm(ctx, s.Dual)
	floats.Scale(1/bound, s.Dual)
	bound, noise := p.dualNorm(ctx, s.Dual) // again, since the scaling rounds
	s.Gap = math.Abs(1 + simd.Remainder(0, p.Y, s.Dual)/bound/s.Norm)
	if !p.Intercept {
		return p.acceptGap(s.Gap, noise)
	}
	leverage := math.Abs(s.Intercept) / bound / s.Norm
	s.Gap += leverage * math.Abs(simd.Remainder(0, s.Dual, filled(len(s.Dual), 1)))
	return p.acceptGap(s.Gap, func() float64 { return noise() + scalar.Epsilon*leverage*floats.Norm(s.Dual, 1) })
}
