package ridge

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// direct is Cholesky's factorisation in float64, with pivots if K is singular. Where
// that is not enough for a polynomial kernel, it is the QR factorisation of its features.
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
	if keepsGram(s.basis.Size(), s.basis.Cols) {
		if err := s.storeGram(ctx); err != nil {
			return nil, err
		}
	}
	return s.factoriseIn(ctx, tile.NewLower[float64](ctx, s.basis.Size()))
}

func (s System) factoriseIn(ctx context.Context, storage tile.Lower[float64]) (*Factor, error) {
	if err := s.gram.FillLower(ctx, "Gram matrix", storage); err != nil {
		return nil, err
	}
	return s.factoriseFilled(ctx, storage)
}

func (s System) factoriseFilled(ctx context.Context, storage tile.Lower[float64]) (*Factor, error) {
	diagonal := storage.Diagonal()
	cholesky, err := chol.Filled(ctx, storage, s.gram, s.options.Ridge, s.held)
	indefinite := errors.Is(err, errs.ErrNotPositiveSemidefinite)
	if err == nil || indefinite || errors.Is(err, errs.ErrNoConvergence) {
		if features := s.featuresIfNeeded(cholesky, diagonal); features != nil {
			return s.factoriseFeatures(ctx, features, cholesky)
		}
	}
	if indefinite {
		return nil, fmt.Errorf("%w, or a Ridge that outweighs its negative eigenvalues", err)
	}
	if err != nil {
		return nil, err
	}
	inverse := onGram{system: s, cholesky: cholesky, diagonal: diagonal}
	return &Factor{system: s, inverse: inverse, rank: cholesky.Rank, condition: cholesky.Condition}, nil
}

// onGram is the factor of the Gram matrix itself.
type onGram struct {
	system   System
	cholesky *chol.Factor
	diagonal []float64 // of K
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

// refine measures the part of a residual that is in the range of K, and so owed to
// rounding. At full rank that is all of it, and one more solve may remove some.
func (f onGram) refine(ctx context.Context, t targets, best solution) (solution, error) {
	if f.cholesky.Rank == t.scaled.Cols {
		refined, err := f.improve(ctx, t, best)
		if err != nil {
			return solution{}, err
		}
		if refined.residual < best.residual {
			best = refined
		}
	}
	reachable := best.rest.Clone()
	err := f.cholesky.Project(ctx, reachable)
	for i := range t.count() {
		best.missed = max(best.missed, share(floats.Norm(reachable.Row(i), 2), t.scaled.Row(i)))
	}
	return best, err
}

// improve solves for what a solution leaves of the targets, and measures the
// sum against the Gram matrix itself.
func (f onGram) improve(ctx context.Context, t targets, from solution) (solution, error) {
	coef, product := from.rest.Clone(), tile.New[float64](t.count(), t.scaled.Cols)
	if err := f.cholesky.Solve(ctx, coef); err != nil {
		return solution{}, err
	}
	coef.Add(1, from.coef)
	if err := f.system.gram.Apply(ctx, "residual", product, coef); err != nil {
		return solution{}, err
	}
	return f.system.measure(t, coef, product), nil
}

func (f onGram) noiseGain() (kern.Span, kern.Pass) {
	var weights tile.Dense
	fill := func(ctx context.Context, dst tile.Dense, values tile.Source) error {
		if err := values.Fill(ctx, "", weights.Reshape(values.Rows, values.Cols)); err != nil {
			return err
		}
		if err := f.cholesky.Solve(ctx, weights); err != nil {
			return err
		}
		for i := range weights.Rows {
			dst.Row(i)[0] = simd.Dot(weights.Row(i), weights.Row(i))
		}
		return nil
	}
	work := 3 * f.system.basis.Size() // the weights, and what projecting them takes
	return f.system.basis, kern.Pass{Work: work, Fill: fill}
}

func (f onGram) leaveOneOut(ctx context.Context, t targets) (coef tile.Dense, diagonal []float64, err error) {
	diagonal, err = f.cholesky.InverseDiagonal(ctx)
	if err != nil {
		return tile.Dense{}, nil, err
	}
	coef = t.scaled.Clone()
	return coef, diagonal, f.cholesky.Solve(ctx, coef)
}
