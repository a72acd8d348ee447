package ridge

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// onFeatures factorises a kernel's features in place of its Gram matrix,
// whose condition number is the square of theirs.
type onFeatures struct {
	system   System
	features kern.Features
	stable   *qr.Factor
}

// featuresIfNeeded returns the kernel's features, if it has any and the Gram matrix's
// factor, which may be nil, does not show that it suffices.
func (s System) featuresIfNeeded(cholesky *chol.Factor, diagonal []float64) kern.Features {
	if cholesky == nil {
		return s.whole.Features()
	}
	// Rows of different lengths cost digits that a unit diagonal does not show.
	spread := (slices.Max(diagonal) + s.options.Ridge) / (slices.Min(diagonal) + s.options.Ridge)
	accurate := 50*scalar.Epsilon*cholesky.Condition*spread <= min(s.options.Tol, 1e-6)
	if accurate && cholesky.Rank == s.basis.Size() {
		return nil
	}
	features := s.whole.Features()
	plain := s.options.Ridge == 0 && s.span == nil // and so of the features' own rank
	if features == nil || accurate && plain && cholesky.Rank == qr.Used(features.Weights()) {
		return nil
	}
	return features
}

// factoriseFeatures reports the Gram matrix's condition, from its factor if that was seen.
func (s System) factoriseFeatures(ctx context.Context, features kern.Features, seen *chol.Factor) (*Factor, error) {
	n, p := s.basis.Size(), len(features.Weights())+s.span.Size()
	bytes := s.held + features.Bytes(n) + qr.Bytes(ctx, n, p)
	var monomials tile.Dense
	if s.span != nil {
		monomials = s.span.At(s.basis.Rows())
	}
	if s.span != nil || s.roots != nil {
		bytes += par.MatrixBytes(n, p)
	}
	if err := par.Grow(ctx, fmt.Sprintf("a fit by QR to %d rows and %d features", n, p), bytes); err != nil {
		return nil, err
	}
	problem, err := features.Problem(ctx, s.basis)
	if err != nil {
		return nil, err
	}
	problem.Damping = math.Sqrt(s.options.Ridge)
	factor, err := qr.New(ctx, problem.Extended(monomials, s.roots))
	if err != nil {
		return nil, err
	}
	f := &Factor{system: s, inverse: onFeatures{system: s, features: features, stable: factor}, rank: n}
	if s.options.Ridge == 0 {
		f.rank = factor.Rank()
	}
	f.condition = 1 / chol.PivotFloor(n)
	if seen != nil && seen.Rank >= f.rank {
		f.condition = seen.Condition
	} else if s.isNarrow() {
		f.condition, err = factor.Condition(ctx)
	}
	return f, err
}

func (f onFeatures) solve(ctx context.Context, t targets) (solution, error) {
	s := solution{
		coef:     tile.New[float64](t.count(), t.scaled.Cols),
		features: f.features,
		weights:  tile.New[float64](t.count(), len(f.features.Weights())),
		trend:    t.trend.Clone(),
	}
	for i := range t.count() {
		y := t.scaled.Row(i)
		fit, err := f.stable.Fit(ctx, y, f.system.options.Tol)
		if err != nil {
			return solution{}, err
		}
		coef, err := f.stable.Dual(ctx, fit)
		if err != nil {
			return solution{}, err
		}
		copy(s.coef.Row(i), coef)
		copy(s.weights.Row(i), fit.Coef)
		floats.Add(s.trend.Row(i), fit.Coef[s.weights.Cols:])
		s.norms = append(s.norms, fit.Norm)
		simd.Axpy(fit.Rest, coef, -f.system.options.Ridge)
		s.residual = max(s.residual, t.share(i, floats.Norm(fit.Rest, 2)))
		s.rounding = max(s.rounding, t.share(i, fit.Error))
	}
	return s, nil
}

func (f onFeatures) leaveOneOut(ctx context.Context, t targets) (coef tile.Dense, diagonal []float64, err error) {
	s, err := f.solve(ctx, t)
	if err != nil {
		return tile.Dense{}, nil, err
	}
	diagonal, err = f.stable.InverseDiagonal(ctx)
	return s.coef, diagonal, err
}

func (f onFeatures) logDet() float64 {
	if f.system.span == nil {
		return f.stable.LogDet()
	}
	return f.stable.LogDet() - f.system.span.LogDet
}
