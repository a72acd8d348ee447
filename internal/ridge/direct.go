package ridge

import (
	"context"
	"errors"
	"fmt"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// direct is Cholesky's factorisation in float64, with pivots if K is singular. Where
// that is not enough or not needed, it is the QR factorisation of the kernel's features.
type direct struct{}

func (direct) suits(context.Context, *problem) bool { return true }

func (direct) solve(ctx context.Context, p *problem) (solution, error) {
	factorise := p.Factorise
	if p.filled.N > 0 {
		factorise = func(ctx context.Context) (*Factor, error) { return p.factoriseFilled(ctx, p.filled) }
	}
	f, err := factorise(ctx)
	if err != nil {
		return solution{}, err
	}
	return f.solve(ctx, p.targets)
}

// Factorise factorises K + Ridge·I, which may be singular.
func (s System) Factorise(ctx context.Context) (*Factor, error) {
	if s.isNarrow() {
		return s.factoriseFeatures(ctx, s.whole.Features(), nil)
	}
	if keepsGram(s.basis.Size(), s.basis.Cols) {
		if err := s.storeGram(ctx); err != nil {
			return nil, err
		}
	}
	return s.factoriseIn(ctx, tile.NewLower[float64](ctx, s.basis.Size()))
}

func (s System) factoriseIn(ctx context.Context, storage tile.Lower[float64]) (*Factor, error) {
	k, err := s.fillIn(ctx, storage)
	if err != nil {
		return nil, err
	}
	return s.factoriseFilled(ctx, k)
}

func (s System) factoriseFilled(ctx context.Context, k filled) (*Factor, error) {
	if err := s.deflate(ctx, &k); err != nil {
		return nil, err
	}
	cholesky, err := chol.Filled(ctx, k.Lower, k.deflation.Source(s.gram), s.options.Ridge, s.held)
	indefinite := errors.Is(err, errs.ErrNotPositiveSemidefinite)
	if err == nil || indefinite || errors.Is(err, errs.ErrNoConvergence) {
		if features := s.featuresIfNeeded(cholesky, k.diagonal); features != nil {
			return s.factoriseFeatures(ctx, features, cholesky)
		}
	}
	if indefinite {
		return nil, s.explainIndefinite(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	inverse := onGram{system: s, cholesky: cholesky, diagonal: k.diagonal, deflation: k.deflation}
	return &Factor{system: s, inverse: inverse, rank: cholesky.Rank, condition: cholesky.Condition}, nil
}

func (s System) explainIndefinite(ctx context.Context, err error) error {
	if s.basis.Kernel.IsSpline() {
		return errs.Imprecise("rounding hides how the rows differ under this spline; %s", s.splineRemedies())
	}
	if diagonal, _ := s.basis.Gram().Diagonal(ctx); simd.Largest(diagonal) == 0 {
		return fmt.Errorf("%w. This one is zero on its diagonal, as a thin plate is, and is definite only beside "+
			"a polynomial trend: use SplineKernel, or set Intercept or Degree", err)
	}
	return fmt.Errorf("%w, or a Ridge that outweighs its negative eigenvalues", err)
}
